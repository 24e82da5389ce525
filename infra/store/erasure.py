"""Erasing check-ins: a user's on request, and everybody's as they age."""

import math
from collections.abc import Sequence

import numpy as np

from sojourn.infra.store.connection import Store
from sojourn.models.trajectories import DAY

ERASURE = np.dtype([("user", "<u8"), ("through", "<i8")])
_USERS_AT_ONCE = 100  # Redis serves nobody else while a script runs


async def erase(store: Store, partition: int, erasures: Sequence[tuple[int, int]], *, forget: bool) -> int:
    """Erase each user's check-ins through a time, and count them. `forget` takes home and friends too."""
    erased, topic_seconds = 0, math.ceil(max(store.settings.topic_days, 1) * DAY)
    for start in range(0, len(erasures), _USERS_AT_ONCE):
        packed = np.array(erasures[start : start + _USERS_AT_ONCE], ERASURE).tobytes()
        erased += await store.run("erase", partition, packed, int(forget), topic_seconds)
    return erased


async def expire(store: Store, partition: int, through: int) -> int:
    users = np.frombuffer(b"".join(await store.call("HKEYS", store.key(partition, "users"))), np.uint64)
    return await erase(store, partition, [(user, through) for user in users.tolist()], forget=False)


async def forgotten_offset(store: Store, partition: int) -> int:
    """How much of the forgotten topic this partition has obeyed."""
    return int(await store.call("HGET", store.key(partition, "state"), "forgotten_offset") or 0)


async def set_forgotten_offset(store: Store, partition: int, offset: int) -> None:
    await store.call("HSET", store.key(partition, "state"), "forgotten_offset", offset)
