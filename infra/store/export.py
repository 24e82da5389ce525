"""What a refit reads from Redis, and the homes that it writes back."""

from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.ids import Names
from sojourn.infra.partitioning import partition_of
from sojourn.infra.records import json_lines
from sojourn.infra.store.connection import BUCKETS, Store
from sojourn.infra.store.pages import ROW
from sojourn.infra.store.partitions import Progress, progress
from sojourn.infra.trace import Trace
from sojourn.models.arrays import Keys, starts_of
from sojourn.models.keys import number
from sojourn.models.trajectories import CHECKIN, Trajectories

# Redis serves nobody else while a script runs, so each one does a few milliseconds of work.
_USERS_AT_ONCE = 200
_BUCKETS_AT_ONCE = 32


class _Share(NamedTuple):
    """What one partition holds."""

    progress: Progress
    users: Keys
    user_ids: pl.Series
    trajectories: list[bytes]
    venues: Keys
    venue_ids: pl.Series
    friendships: Keys


async def read_trace(store: Store) -> tuple[Trace, list[Progress]]:
    """Everything stored, and the progress that each partition had made at the least."""
    shares = [await _read_share(store, partition) for partition in await store.partitions()]
    users = np.concatenate([share.users for share in shares])
    packed = [rows for share in shares for rows in share.trajectories]
    sizes = np.array([len(rows) // ROW for rows in packed], np.int64)
    venue_table, numbers = number(np.concatenate([share.venues for share in shares]))
    source = np.empty(len(venue_table.keys), np.uint32)
    source[numbers] = np.arange(len(numbers))
    trace = Trace(
        Trajectories(users, starts_of(sizes), np.frombuffer(bytearray().join(packed), CHECKIN)),
        np.concatenate([share.friendships for share in shares]).reshape(-1, 2),
        Names(number(users)[0], pl.concat([share.user_ids for share in shares], rechunk=True)),
        Names(venue_table, pl.concat([share.venue_ids for share in shares], rechunk=True).gather(source)),
    )
    return trace, [share.progress for share in shares]


async def write_homes(store: Store, seen: list[Progress], users: Keys, records: pl.DataFrame) -> int:
    """Store the homes that changed, put them in the outboxes, and count them. `users` ascend."""
    lines, changed = json_lines(records), 0
    bounds = np.searchsorted(partition_of(users, len(seen)), range(len(seen) + 1)).tolist()
    for partition, read_at in enumerate(seen):
        for start in range(bounds[partition], bounds[partition + 1], _USERS_AT_ONCE):
            part = slice(start, min(start + _USERS_AT_ONCE, bounds[partition + 1]))
            changed += await store.run(
                "homes", partition, *read_at, users[part].tobytes(), b"\n".join(lines[part])
            )
    return changed


async def _read_share(store: Store, partition: int) -> _Share:
    """Commits only add, so ids that are read last cover the rest. After an erasure, read again."""
    while True:
        before = await progress(store, partition)
        named = await store.call("HGETALL", store.key(partition, "users"))
        users = np.frombuffer(b"".join(named), np.uint64)
        order = np.argsort(users)
        user_ids = pl.Series(list(named.values()), dtype=pl.Binary).cast(pl.String).gather(order)
        trajectories = await _read_trajectories(store, partition, users[order])
        friendships, _ = await _read_table(store, partition, "friends")
        venues, venue_ids = await _read_table(store, partition, "venues")
        after = await progress(store, partition)
        if after.epoch == before.epoch and after.offset >= before.offset:
            return _Share(before, users[order], user_ids, trajectories, venues, venue_ids, friendships)


async def _read_trajectories(store: Store, partition: int, users: Keys) -> list[bytes]:
    return [
        b"".join(pages)
        for start in range(0, len(users), _USERS_AT_ONCE)
        for pages in await store.run(
            "trajectories", partition, users[start : start + _USERS_AT_ONCE].tobytes()
        )
    ]


async def _read_table(store: Store, partition: int, table: str) -> tuple[Keys, pl.Series]:
    fields, values = [], []
    for first in range(0, BUCKETS, _BUCKETS_AT_ONCE):
        packed, texts = await store.run("scan", partition, table, first, first + _BUCKETS_AT_ONCE - 1)
        fields.append(packed)
        values += msgspec.msgpack.decode(texts)
    return np.frombuffer(b"".join(fields), np.uint64), pl.Series(values, dtype=pl.String)
