"""Ids are text outside the engine and 64-bit keys inside it."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from sojourn.models.core.arrays import Keys
from sojourn.models.core.keys import KeyTable, find_all, number

# Gives the id of each key.
IdLookup = Callable[[Keys], pl.Series]


def key_of(text: str) -> int:
    """XXH3 of the UTF-8 bytes. Stored state depends on it."""
    return xxh3_64_intdigest(text.encode())


def keys_of(ids: Collection[str]) -> Keys:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, ids)), np.uint64, len(ids))


class IdTable(NamedTuple):
    """The way back from keys to ids."""

    table: KeyTable
    ids: pl.Series

    def of(self, keys: Keys) -> pl.Series:
        """The id of each key, all of which must be in the table."""
        return self.ids.gather(find_all(self.table, np.ascontiguousarray(keys)).view(np.uint32))


def encode(ids: pl.Series) -> tuple[Keys, IdTable]:
    """The key of each id, and the way back."""
    distinct = ids.unique()
    keys = keys_of(distinct.to_list())
    # Polars' own hash is fast but changes between versions, so it only finds each row's distinct id.
    lookup, _ = number(distinct.hash().to_numpy(writable=True))
    return keys[find_all(lookup, ids.hash().to_numpy(writable=True))], IdTable(number(keys)[0], distinct)
