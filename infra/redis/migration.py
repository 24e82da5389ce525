"""Brings the state of release 0.1.0, format 1, to format 2. No other code knows format 1.

Each step is a short script that is safe to repeat and does nothing once its partition is done. So any
number of workers may migrate at once, and the next one carries on from one that was killed.

Processes of 0.1.0 may still be running. They stop when they see the new format. Until then their commits
are refused, since `offset` no longer holds a number; and their erasures fail before the first write,
since `archive:USER` is no longer a hash. What is derived from trajectories is made after both.
"""

import logging
from collections import Counter, defaultdict

import numpy as np

from sojourn.infra.redis.connection import BUCKETS, SHARED, Store
from sojourn.infra.redis.pages import PAGE_NAME, page_names
from sojourn.infra.redis.scan import read_hashes, scan
from sojourn.infra.redis.venues import TOTALS

log = logging.getLogger(__name__)

_USERS_AT_ONCE = 500
_BUCKETS_AT_ONCE = 32


async def migrate(store: Store) -> None:
    """Does nothing to a store that is empty, or in a later format."""
    shared = [store.key(SHARED, name) for name in ("layout", "snapshot", "lease")]
    stored, partitions, migrating = await store.call("HMGET", shared[0], "format", "partitions", "migrating")
    if stored not in (b"1", b"2"):
        return
    if whole := stored == b"1" or migrating:
        await store.run("migrate", SHARED, "begin", keys=shared)
    due = [each for each in range(int(partitions)) if await _fence(store, each, bool(whole))]
    for done, partition in enumerate(due):
        log.info("migrating Redis to format 2: %d of %d partitions are done", done, len(due))
        await _migrate_partition(store, partition)
    if whole:
        await store.call("HDEL", shared[0], "migrating")


async def _fence(store: Store, partition: int, whole: bool) -> bool:
    """Whether the partition is due. One alone may be, if a node of a cluster was restored."""
    stored, offset = await store.call("HMGET", store.key(partition, "state"), "format", "offset")
    return bool(not stored and (whole or offset) and await store.run("migrate", partition, "fence"))


async def _migrate_partition(store: Store, partition: int) -> None:
    named, _ = await read_hashes(store, partition, [store.key(partition, "users")])
    for start in range(0, len(named), _USERS_AT_ONCE):
        users = named[start : start + _USERS_AT_ONCE].tolist()
        await _move_pages(store, partition, users)
        await _index_alerts(store, partition, users)
    while (first := await _buckets_done(store, partition)) < BUCKETS:
        await _total_venues(store, partition, range(first, first + _BUCKETS_AT_ONCE))
    await store.run("migrate", partition, "finish", keys=[store.key(partition, "latest")])


async def _move_pages(store: Store, partition: int, users: list[int]) -> None:
    keys = store.user_keys(partition, ("recent", "archive", "pages"), users)
    for index in await store.run("migrate", partition, "move_pages", keys=keys) or ():
        archived = sum(PAGE_NAME.unpack(name)[2] for name in await page_names(store, partition, users[index]))
        archive = store.user_key(partition, "archive", users[index])
        await store.run("migrate", partition, "count_archived", archived, keys=[archive])


async def _index_alerts(store: Store, partition: int, users: list[int]) -> None:
    async for gaps in scan(store, partition, store.user_keys(partition, ["gaps"], users)):
        alerts = np.flatnonzero([detection[0] for detection in gaps.values])
        owners = np.array(users, np.uint64)[gaps.hashes[alerts]]
        names = np.column_stack([owners, gaps.fields.reshape(-1, 2)[alerts]])
        keys = store.user_keys(partition, ["alerts"], owners.tolist())
        await store.run("migrate", partition, "index_alerts", names.tobytes(), keys=keys)


async def _buckets_done(store: Store, partition: int) -> int:
    return int(await store.call("HGET", store.key(partition, "state"), "buckets_done") or BUCKETS)


async def _total_venues(store: Store, partition: int, buckets: range) -> None:
    """Puts each venue's totals before its id, and drops the counts of transitions, which nothing read."""
    fields, counts = await read_hashes(store, partition, store.bucket_keys(partition, ["visits"], buckets))
    checkins, visitors = Counter[int](), Counter[int]()
    for (venue, _), count in dict(
        zip(map(tuple, fields.reshape(-1, 2).tolist()), counts, strict=True)
    ).items():
        checkins[venue] += int(count)
        visitors[venue] += 1
    totals = defaultdict[int, bytes](bytes)
    for venue, total in checkins.items():
        totals[venue % BUCKETS] += venue.to_bytes(8, "little") + TOTALS.pack(total, visitors[venue])
    await store.run(
        "migrate",
        partition,
        "total_venues",
        buckets.start,
        *(totals[bucket] for bucket in buckets),
        keys=store.bucket_keys(partition, ("venues", "transitions"), buckets),
    )
