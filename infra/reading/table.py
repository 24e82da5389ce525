"""The one shape that every kind of source is read through."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import polars as pl

from sojourn.infra.reading.rules import Checks
from sojourn.models.arrays import Ints


class Block(Protocol):
    """Some consecutive rows. Reading block by block keeps little raw text in memory."""

    @property
    def names(self) -> Sequence[str]:
        """The name of each column; without a header, its number from 1."""

    def pick(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        """These columns under the given names, and the faults that the format itself shows."""

    def quote(self, rows: Ints) -> tuple[Ints, pl.Series]:
        """The line number and the text of these rows."""


class Table(NamedTuple):
    name: str
    blocks: Callable[[], Iterator[Block]]
    has_header: bool = True
