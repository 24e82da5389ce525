"""The stored check-ins that the engine needs for a batch, and the way back into Redis."""

from typing import NamedTuple, cast

import numpy as np

from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.pages import ROW, pages_around, read_recent, rewrite
from sojourn.infra.redis.partitions import Edit, EditKind
from sojourn.models.core.arrays import Ints, starts_of
from sojourn.models.core.trajectories import CHECKIN, HISTORY, Trajectories
from sojourn.streams.engine import Step
from sojourn.streams.state.cache import Cache
from sojourn.streams.waiting import gather_all


class StoredTrajectories(NamedTuple):
    """Users are numbered as in the arrivals."""

    trajectories: Trajectories
    recent: list[bytes]
    pages: dict[int, list[bytes]]  # for the few users whose arrivals reach further back


async def load_stored(store: Store, cache: Cache, arrivals: Trajectories) -> StoredTrajectories:
    users = arrivals.users.tolist()
    user_partitions = partition_of(arrivals.users, len(await store.partitions())).tolist()
    recent = await _load_recent(store, cache, users, user_partitions)
    trajectories = _join(arrivals, recent)

    async def load_pages(user: int) -> tuple[int, list[bytes]]:
        rows = arrivals.checkins[arrivals.starts[user] : arrivals.starts[user + 1]]
        return user, await pages_around(store, user_partitions[user], users[user], rows, recent[user])

    loaded = await gather_all(map(load_pages, _reaching_back(trajectories, arrivals).tolist()))
    pages = {user: found for user, found in loaded if found}
    if pages:
        whole = [b"".join([*pages.get(user, ()), rows]) for user, rows in enumerate(recent)]
        trajectories = _join(arrivals, whole)
    return StoredTrajectories(trajectories, recent, pages)


def edit_trajectories(
    stored: StoredTrajectories, step: Step, user_ids: dict[int, str]
) -> tuple[list[list[Edit]], list[bytes]]:
    """For each user, the edits that store their new check-ins, and their recent ones afterwards."""
    merged, added = step.trajectories, step.added
    bounds = np.searchsorted(added, merged.starts)
    appended = np.searchsorted(added, merged.starts[1:] - np.diff(bounds)) == bounds[:-1]
    appended &= np.diff(merged.starts) <= 2 * HISTORY
    appended[list(stored.pages)] = False

    new_rows, cuts = merged.checkins.take(added).tobytes(), (bounds * ROW).tolist()
    edits, recents = [], []
    for user, (key, recent, simple) in enumerate(
        zip(merged.users.tolist(), stored.recent, appended.tolist(), strict=True)
    ):
        edit: list[Edit] = [] if recent else [(EditKind.ADD_USER, key, user_ids[key].encode())]
        if simple:
            if rows := new_rows[cuts[user] : cuts[user + 1]]:
                edit.append((EditKind.APPEND, key, rows))
                recent += rows
        else:
            start, end = merged.starts[user : user + 2]
            pages = [*stored.pages.get(user, ()), recent]
            changes, recent = rewrite(
                key, pages, merged.checkins[start:end], added[bounds[user] : bounds[user + 1]] - start
            )
            edit += changes
        edits.append(edit)
        recents.append(recent)
    return edits, recents


async def _load_recent(
    store: Store, cache: Cache, users: list[int], user_partitions: list[int]
) -> list[bytes]:
    recent = cache.get(users)
    misses: dict[int, list[int]] = {}
    for user in [user for user, rows in enumerate(recent) if rows is None]:
        misses.setdefault(user_partitions[user], []).append(user)

    async def load(partition: int, missed: list[int]) -> None:
        found = await read_recent(store, partition, [users[user] for user in missed])
        for user, rows in zip(missed, found, strict=True):
            recent[user] = rows

    await gather_all(load(*miss) for miss in misses.items())
    return cast(list[bytes], recent)


def _join(arrivals: Trajectories, packed: list[bytes]) -> Trajectories:
    sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // ROW
    return Trajectories(arrivals.users, starts_of(sizes), np.frombuffer(bytearray().join(packed), CHECKIN))


def _reaching_back(recent: Trajectories, arrivals: Trajectories) -> Ints:
    """The users who may have pages, and an arrival with less than `HISTORY` recent check-ins before it."""
    users = np.flatnonzero(np.diff(recent.starts) >= HISTORY)
    enough = recent.checkins["time"][recent.starts[users] + HISTORY - 1]
    return users[arrivals.checkins["time"][arrivals.starts[users]] <= enough]
