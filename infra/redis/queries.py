"""Questions about what is stored, for the HTTP API and `sojourn status`."""

import asyncio
from bisect import bisect_left
from collections import ChainMap, Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdLookup, IdTable, key_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.records import json_lines
from sojourn.infra.redis.alerts import newest_alerts, pairs_closed_by
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.gaps import OpenGaps, open_among
from sojourn.infra.redis.pages import PAGE_NAME, ROW, page_names, read_pages, read_recent
from sojourn.infra.redis.partitions import outbox_depth
from sojourn.infra.redis.venues import TOTALS, empty_id_table, id_lookup, read_venue_ids, unknown_to
from sojourn.models.core.arrays import Keys, Rows, joined
from sojourn.models.core.results import Pairs
from sojourn.models.core.trajectories import CHECKIN


class TrajectorySlice(NamedTuple):
    checkins: Rows  # oldest first
    total: int  # in the whole trajectory


class VenueCounts(NamedTuple):
    checkins: int
    visitors: int


class Totals(NamedTuple):
    checkins: int
    users: int
    alerts: int
    homes: int
    outbox: int  # entries that Kafka has yet to acknowledge


async def trajectory(
    store: Store, user_id: str, limit: int, before: tuple[int, int] | None = None
) -> TrajectorySlice:
    """The user's last `limit` check-ins that precede `before`, which is a time and a venue key."""
    user = key_of(user_id)
    partition = await store.partition_of(user)
    while True:
        names = await page_names(store, partition, user)
        [recent] = await read_recent(store, partition, [user])
        earlier = [name for name in names if before is None or PAGE_NAME.unpack(name)[:2] < before]
        wanted = _last_pages(earlier, limit)
        pages = await read_pages(store, partition, user, wanted)
        if names == await page_names(store, partition, user):  # else a worker has moved rows meanwhile
            break
    rows = np.frombuffer(bytearray().join([*pages, recent]), CHECKIN)
    end = len(rows) if before is None else bisect_left(rows, before, key=lambda row: row.item()[:2])
    total = len(recent) // ROW + sum(PAGE_NAME.unpack(name)[2] for name in names)
    return TrajectorySlice(rows[max(end - limit, 0) : end], total)


async def open_gaps(store: Store, user_id: str, checkins: Rows) -> OpenGaps:
    """The open gaps within a slice of the user's trajectory."""
    user = key_of(user_id)
    pairs = Pairs(np.full(len(checkins[1:]), user, np.uint64), checkins[:-1], checkins[1:])
    return await open_among(store, await store.partition_of(user), pairs)


async def home(store: Store, user_id: str) -> bytes | None:
    """The user's home record, as JSON."""
    user = key_of(user_id)
    homes = store.key(await store.partition_of(user), "homes")
    record: bytes | None = await store.call("HGET", homes, user.to_bytes(8, "little"))
    return record


async def user_ids(store: Store, users: Keys) -> list[str | None]:
    """None for a user who is unknown or forgotten."""

    user_partitions = partition_of(users, len(await store.partitions()))

    async def read(partition: int) -> dict[int, bytes | None]:
        own = users[user_partitions == partition].tolist()
        fields = (user.to_bytes(8, "little") for user in own)
        return dict(zip(own, await store.call("HMGET", store.key(partition, "users"), *fields), strict=True))

    stored = ChainMap(*await asyncio.gather(*map(read, {*user_partitions.tolist()})))
    return [name.decode() if name else None for name in map(stored.get, users.tolist())]


async def venue_lookup(store: Store, user_id: str, venues: Keys, known: IdTable) -> IdLookup:
    """Names these venues, each of which is either in `known` or one of the user's own."""
    partition = await store.partition_of(key_of(user_id))
    return id_lookup(known, await read_venue_ids(store, {partition: unknown_to(known, venues).tolist()}))


async def venue_counts(store: Store, venue_id: str) -> VenueCounts:
    venue = key_of(venue_id)

    async def share(partition: int) -> tuple[int, ...]:
        [bucket] = store.bucket_keys(partition, ["venues"], [venue])
        stored = await store.call("HGET", bucket, venue.to_bytes(8, "little"))
        return TOTALS.unpack_from(stored) if stored else (0, 0)

    shares = await asyncio.gather(*map(share, await store.partitions()))
    return VenueCounts(*map(sum, zip((0, 0), *shares, strict=True)))


async def totals(store: Store) -> Totals:
    async def share(partition: int) -> Totals:
        checkins = await store.call("HGET", store.key(partition, "state"), "checkins")
        users, homes = [await store.call("HLEN", store.key(partition, name)) for name in ("users", "homes")]
        alerts = await store.call("ZCARD", store.key(partition, "alerts"))
        return Totals(int(checkins or 0), users, alerts, homes, await outbox_depth(store, partition))

    shares = await asyncio.gather(*map(share, await store.partitions()))
    return Totals(*map(sum, zip((0, 0, 0, 0, 0), *shares, strict=True)))


async def alerts_per_hour(store: Store) -> dict[int, int]:
    """Open alerts by the hour of their closing check-in, in seconds since 1970."""
    hours: Counter[int] = Counter()
    for partition in await store.partitions():
        stored = await store.call("HGETALL", store.key(partition, "hours"))
        hours.update({int(hour): int(alerts) for hour, alerts in stored.items()})
    return dict(sorted(hours.items()))


async def latest_alerts(store: Store, limit: int, user_id: str | None = None) -> list[bytes]:
    """The open alerts that closed last, of all users or of one: gap records as JSON, newest first."""
    alerts = await newest_alerts(store, limit, None if user_id is None else key_of(user_id))
    user_partitions = partition_of(alerts["user"], len(await store.partitions()))

    async def share(partition: int) -> OpenGaps:
        pairs = await pairs_closed_by(store, partition, alerts[user_partitions == partition])
        return await open_among(store, partition, pairs)

    partitions = sorted({*user_partitions.tolist()})
    shares = await asyncio.gather(*map(share, partitions))
    if not shares:
        return []
    pairs, detections = joined([each.pairs for each in shares]), joined([each.detections for each in shares])
    ends = [{*each.pairs.opening["venue"].tolist(), *each.pairs.closing["venue"].tolist()} for each in shares]
    venues = id_lookup(
        empty_id_table(), await read_venue_ids(store, dict(zip(partitions, ends, strict=True)))
    )
    users = pl.Series(await user_ids(store, pairs.user), dtype=pl.String)
    gaps = OpenGaps(pairs, detections, [model for each in shares for model in each.models])
    records = gaps.records(lambda _: users, venues)[np.argsort(-pairs.closing["time"], kind="stable")]
    return json_lines(records.filter("alert", pl.col("user_id").is_not_null()))  # unless changed meanwhile


def _last_pages(names: list[bytes], rows: int) -> list[bytes]:
    """Enough pages for this many rows, even if only one row of the last page counts."""
    first = max(len(names) - 1, 0)
    while first > 0 and rows > 0:
        first -= 1
        rows -= PAGE_NAME.unpack(names[first])[2]
    return names[first:]
