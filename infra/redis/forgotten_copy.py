"""A copy of the forgotten topic, from which it is filled again if it is cut or replaced."""

import struct
from collections.abc import Collection

from sojourn.infra.redis.connection import SHARED, Store

_REQUEST = struct.Struct("<Qq")  # the user's key, and the time to erase through


async def add(store: Store, requests: Collection[tuple[int, int]]) -> None:
    if requests:
        packed = [_REQUEST.pack(*request) for request in requests]
        await store.run("copy_forgotten", SHARED, *packed, keys=[store.key(SHARED, "forgotten")])


async def count(store: Store) -> int:
    return int(await store.call("SCARD", store.key(SHARED, "forgotten")))


async def read(store: Store) -> set[tuple[int, int]]:
    return set(_REQUEST.iter_unpack(b"".join(await store.call("SMEMBERS", store.key(SHARED, "forgotten")))))
