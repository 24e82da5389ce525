"""Reading hashes of any size and number, in steps that each take Redis a few milliseconds."""

from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import numpy as np

from sojourn.infra.redis.connection import Key, Store
from sojourn.models.core.arrays import Ints, Keys

_HASHES_AT_ONCE = 256


class Entries(NamedTuple):
    hashes: Ints  # for each entry, the index of its hash among those that were asked for
    fields: Keys  # end to end: a field is one or two keys
    values: list[bytes]


async def scan(store: Store, partition: int, hashes: Sequence[Key]) -> AsyncIterator[Entries]:
    """Every entry that is there throughout, at least once."""
    done, cursor = 0, b"0"
    while done < len(hashes):
        keys = hashes[done : done + _HASHES_AT_ONCE]
        cursor, sizes, fields, values = await store.run("scan", partition, cursor, keys=keys)
        if values:
            yield Entries(
                done + np.repeat(range(len(sizes)), sizes), np.frombuffer(fields, np.uint64), values
            )
        done += len(sizes) - (cursor != b"0")


async def read_hashes(store: Store, partition: int, hashes: Sequence[Key]) -> tuple[Keys, list[bytes]]:
    """All their fields and values. An entry may come twice."""
    parts = [entries async for entries in scan(store, partition, hashes)]
    fields = np.concatenate([np.empty(0, np.uint64), *(part.fields for part in parts)])
    return fields, [value for part in parts for value in part.values]
