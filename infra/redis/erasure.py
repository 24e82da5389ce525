"""Erasing check-ins: a user's on request, and everybody's as they age.

Redis serves nobody else while a script runs, so each one takes at most a page off the old end of some
trajectories. The state is whole after each, so an erasure that stops midway is simply run again.
"""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sojourn.infra.redis.connection import BUCKETS, Store
from sojourn.infra.redis.pages import (
    IDENTITY,
    PAGE_NAME,
    ROW,
    Head,
    page_names,
    read_heads,
    read_pages,
    rows_through,
)
from sojourn.infra.redis.partitions import GAP_KEYS, Progress, progress
from sojourn.infra.redis.scan import scan
from sojourn.infra.redis.venues import group_visits
from sojourn.models.core.trajectories import CHECKIN, DAY

_USERS_AT_ONCE = 100
_ROWS_AT_ONCE = 1000
_USER_KEYS = ("recent", "archive", "pages", *GAP_KEYS, "webhook", "erased")  # as `erase.lua` takes them
_CUT = struct.Struct(f"<QI{PAGE_NAME.size}s{IDENTITY.size}sI")


class _Cut(NamedTuple):
    """The oldest rows of a trajectory, all from one page or all recent."""

    user: int
    archived: int  # the user's rows in pages, as we saw them
    page: bytes  # its name, if there are pages
    following: bytes  # the identity of the first row after that page
    rows: bytes


async def erase(store: Store, partition: int, erasures: Sequence[tuple[int, int]], *, forget: bool) -> None:
    """Erase each user's check-ins through a time. `forget` takes home and friendships too."""
    await progress(store, partition)  # which refuses another format
    for start in range(0, len(erasures), _USERS_AT_ONCE):
        pending = dict(erasures[start : start + _USERS_AT_ONCE])
        while cuts := await _next_cuts(store, partition, pending):
            await _apply(store, partition, cuts, forget)
    if forget:
        await _unfriend(store, partition, [user for user, _ in erasures])


async def expire(store: Store, partition: int, through: int) -> None:
    async for users in scan(store, partition, [store.key(partition, "users")]):
        await erase(store, partition, [(user, through) for user in users.fields.tolist()], forget=False)


async def forgotten_offset(store: Store, partition: int) -> int:
    """The offset in the forgotten topic up to which this partition has applied the erasures."""
    return int(await store.call("HGET", store.key(partition, "state"), "forgotten_offset") or 0)


async def set_forgotten_offset(store: Store, partition: int, seen: Progress, offset: int) -> None:
    """Does nothing if a batch has been committed since `seen`: it may hold what was to be erased."""
    await store.run("erasures_applied", partition, seen.offset, offset)


async def reset_forgotten_offset(store: Store, partition: int) -> None:
    await store.call("HDEL", store.key(partition, "state"), "forgotten_offset")


async def _next_cuts(store: Store, partition: int, pending: dict[int, int]) -> list[_Cut]:
    """One script's worth. Users who have nothing left to erase are taken out of `pending`."""
    users, cuts, rows = list(pending), [], 0
    for user, head in zip(users, await read_heads(store, partition, users), strict=True):
        if rows >= _ROWS_AT_ONCE:
            break
        oldest = await _oldest(store, partition, user, head)
        if due := rows_through(oldest.rows, (pending[user], math.inf)):
            cuts.append(oldest._replace(rows=oldest.rows[: due * ROW]))
            rows += due
        else:
            del pending[user]
    return cuts


async def _oldest(store: Store, partition: int, user: int, head: Head) -> _Cut:
    while head.archived:
        names = (await page_names(store, partition, user))[:2]
        if pages := await read_pages(store, partition, user, names[:1]):
            following = IDENTITY.pack(*PAGE_NAME.unpack(names[1])[:2]) if names[1:] else head.recent
            return _Cut(user, head.archived, names[0], following[: IDENTITY.size], pages[0])
        [head] = await read_heads(store, partition, [user])  # another writer has replaced the page
    return _Cut(user, 0, b"", b"", head.recent)


async def _apply(store: Store, partition: int, cuts: list[_Cut], forget: bool) -> None:
    """Does nothing if any of the trajectories has changed since it was read."""
    venues = np.frombuffer(b"".join(cut.rows for cut in cuts), CHECKIN)["venue"]
    users = np.repeat(np.array([cut.user for cut in cuts], np.uint64), [len(cut.rows) // ROW for cut in cuts])
    visits = group_visits(store, partition, np.column_stack([venues, users]))
    await store.run(
        "erase",
        partition,
        b"".join(_CUT.pack(*cut[:-1], len(cut.rows)) + cut.rows for cut in cuts),
        visits.packed,
        int(forget),
        math.ceil(max(store.settings.topic_days, 1) * DAY),
        keys=store.user_keys(partition, _USER_KEYS, [cut.user for cut in cuts]) + visits.keys,
    )


async def _unfriend(store: Store, partition: int, users: list[int]) -> None:
    buckets = store.bucket_keys(partition, ["friends"], {user % BUCKETS for user in users})
    async for entries in scan(store, partition, buckets):
        friendships = entries.fields.reshape(-1, 2)
        ended = friendships[np.isin(friendships[:, 0], np.array(users, np.uint64))]
        if len(ended):
            keys = store.bucket_keys(partition, ["friends"], ended.ravel().tolist())
            await store.run("unfriend", partition, ended.tobytes(), keys=keys)
