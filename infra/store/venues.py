"""The way back from venue keys to ids. A partition knows the venues that its users have visited."""

import asyncio
from collections.abc import Collection, Mapping
from functools import cache

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.ids import Names, Naming
from sojourn.infra.store.connection import Store
from sojourn.models.arrays import Keys, distinct
from sojourn.models.keys import ABSENT, find_all, number


@cache
def no_names() -> Names:
    return Names(number(np.empty(0, np.uint64))[0], pl.Series(dtype=pl.String))


def unknown_to(names: Names, keys: Keys) -> Keys:
    return distinct(keys[find_all(names.table, np.ascontiguousarray(keys)) == ABSENT])


async def read_venue_ids(store: Store, wanted: Mapping[int, Collection[int]]) -> dict[int, str]:
    """The ids of the venues that are wanted from each partition."""

    async def read(partition: int, venues: Collection[int]) -> dict[int, str]:
        packed = await store.run("venue_ids", partition, np.fromiter(venues, np.uint64).tobytes())
        return dict(zip(venues, msgspec.msgpack.decode(packed), strict=True))

    found = await asyncio.gather(*(read(partition, venues) for partition, venues in wanted.items() if venues))
    return {venue: venue_id for ids in found for venue, venue_id in ids.items()}


def naming(names: Names, others: Mapping[int, str]) -> Naming:
    """Takes each id from `names` where it can, since that is quicker."""

    def ids_of(keys: Keys) -> pl.Series:
        numbers = find_all(names.table, np.ascontiguousarray(keys))
        absent = np.flatnonzero(numbers == ABSENT)
        rest = pl.Series([others[key] for key in keys[absent].tolist()], dtype=pl.String)
        if len(absent) == len(keys):
            return rest
        ids = names.ids.gather(np.maximum(numbers, 0).view(np.uint32))
        return ids.scatter(absent, rest) if len(absent) else ids

    return ids_of
