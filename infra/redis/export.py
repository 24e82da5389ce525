"""What a refit reads from Redis, and the homes that it writes back."""

from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdTable
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.core.trace import Trace
from sojourn.infra.records import json_lines
from sojourn.infra.redis.connection import BUCKETS, Store
from sojourn.infra.redis.pages import ROW, read_heads, read_whole
from sojourn.infra.redis.partitions import Progress, progress
from sojourn.infra.redis.scan import read_hashes
from sojourn.infra.redis.venues import TOTALS
from sojourn.models.core.arrays import Keys, starts_of
from sojourn.models.core.keys import number
from sojourn.models.core.trajectories import CHECKIN, Trajectories

_USERS_AT_ONCE = 200  # Redis serves nobody else while a command runs


class _PartitionContents(NamedTuple):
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
    shares = [await _read_partition(store, partition) for partition in await store.partitions()]
    users = np.concatenate([share.users for share in shares])
    packed = [rows for share in shares for rows in share.trajectories]
    sizes = np.array([len(rows) // ROW for rows in packed], np.int64)
    venue_table, numbers = number(np.concatenate([share.venues for share in shares]))
    source = np.empty(len(venue_table.keys), np.uint32)
    source[numbers] = np.arange(len(numbers))
    trace = Trace(
        Trajectories(users, starts_of(sizes), np.frombuffer(bytearray().join(packed), CHECKIN)),
        np.concatenate([share.friendships for share in shares]).reshape(-1, 2),
        IdTable(number(users)[0], pl.concat([share.user_ids for share in shares], rechunk=True)),
        IdTable(venue_table, pl.concat([share.venue_ids for share in shares], rechunk=True).gather(source)),
    )
    return trace, [share.progress for share in shares]


async def write_homes(store: Store, seen: list[Progress], users: Keys, records: pl.DataFrame) -> int:
    """Store the homes that changed, put them in the outboxes, and count them. `users` ascend."""
    lines, changed = json_lines(records), 0
    bounds = np.searchsorted(partition_of(users, len(seen)), range(len(seen) + 1)).tolist()
    for partition, read_at in enumerate(seen):
        for start in range(bounds[partition], bounds[partition + 1], _USERS_AT_ONCE):
            part = slice(start, min(start + _USERS_AT_ONCE, bounds[partition + 1]))
            keys = store.user_keys(partition, ["erased"], users[part].tolist())
            changed += await store.run(
                "homes", partition, *read_at, users[part].tobytes(), b"\n".join(lines[part]), keys=keys
            )
    return changed


async def _read_partition(store: Store, partition: int) -> _PartitionContents:
    """Commits only add, so ids that are read last cover the rest. After an erasure, read again."""
    friend_buckets, venue_buckets = (
        store.bucket_keys(partition, [table], range(BUCKETS)) for table in ("friends", "venues")
    )
    while True:
        before = await progress(store, partition)
        named, user_ids = await read_hashes(store, partition, [store.key(partition, "users")])
        users, order = np.unique(named, return_index=True)
        trajectories = await _read_trajectories(store, partition, users.tolist())
        friendships, _ = await read_hashes(store, partition, friend_buckets)
        venues, stored = await read_hashes(store, partition, venue_buckets)
        after = await progress(store, partition)
        if after.epoch == before.epoch and after.offset >= before.offset:
            venue_ids = _texts([venue[TOTALS.size :] for venue in stored])
            return _PartitionContents(
                before, users, _texts(user_ids).gather(order), trajectories, venues, venue_ids, friendships
            )


async def _read_trajectories(store: Store, partition: int, users: list[int]) -> list[bytes]:
    trajectories = []
    for start in range(0, len(users), _USERS_AT_ONCE):
        some = users[start : start + _USERS_AT_ONCE]
        for user, (recent, archived) in zip(some, await read_heads(store, partition, some), strict=True):
            trajectories.append(await read_whole(store, partition, user, recent) if archived else recent)
    return trajectories


def _texts(values: list[bytes]) -> pl.Series:
    return pl.Series(values, dtype=pl.Binary).cast(pl.String)
