"""Venues: their counts, and the way back from keys to ids. A partition knows those of its own users."""

import asyncio
import struct
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdLookup, IdTable
from sojourn.infra.redis.connection import BUCKETS, Store
from sojourn.models.core.arrays import Keys, distinct
from sojourn.models.core.keys import ABSENT, find_all, number

TOTALS = struct.Struct("<II")  # a venue's check-ins and visitors, which its id follows
_BUCKET_BITS = BUCKETS.bit_length() - 1
_BUCKET_NAMES = np.array([(b"visits:%d" % n, b"venues:%d" % n) for n in range(BUCKETS)], object)  # for speed


class GroupedVisits(NamedTuple):
    """What `count_visits` in `layout.lua` takes."""

    packed: bytes
    venues: list[int]  # each once, in the same order
    keys: list[bytes]


def group_visits(store: Store, partition: int, visits: Keys) -> GroupedVisits:
    """Order (venue, user) rows by bucket and venue, so that a script opens each of those once."""
    venues = visits[:, 0]
    visits = visits.take(np.argsort(venues << (64 - _BUCKET_BITS) | venues >> _BUCKET_BITS), axis=0)
    venues = _once_each(visits[:, 0])
    start, names = store.key(partition, "").encode(), _BUCKET_NAMES[_once_each(venues % BUCKETS)]
    keys = [start + name for name in names.ravel().tolist()]
    return GroupedVisits(visits.tobytes(), venues.tolist(), keys)


def _once_each(grouped: Keys) -> Keys:
    first = np.ones(len(grouped), np.bool_)
    first[1:] = grouped[1:] != grouped[:-1]
    return grouped[first]


@cache
def empty_id_table() -> IdTable:
    return IdTable(number(np.empty(0, np.uint64))[0], pl.Series(dtype=pl.String))


def unknown_to(names: IdTable, keys: Keys) -> Keys:
    return distinct(keys[find_all(names.table, np.ascontiguousarray(keys)) == ABSENT])


async def read_venue_ids(store: Store, wanted: Mapping[int, Collection[int]]) -> dict[int, str]:
    """The ids of the venues that are wanted from each partition."""

    async def read(partition: int, venues: Collection[int]) -> dict[int, str]:
        keys = store.bucket_keys(partition, ["venues"], venues)
        packed = await store.run("venue_ids", partition, np.fromiter(venues, np.uint64).tobytes(), keys=keys)
        return dict(zip(venues, msgspec.msgpack.decode(packed), strict=True))

    found = await asyncio.gather(*(read(partition, venues) for partition, venues in wanted.items() if venues))
    return {venue: venue_id for ids in found for venue, venue_id in ids.items()}


def id_lookup(names: IdTable, others: Mapping[int, str]) -> IdLookup:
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
