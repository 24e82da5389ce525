"""The one shape that every kind of source is read through."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.files.validation.rules import Checks
from sojourn.models.core.arrays import Ints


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
    assumed: str = ""  # its encoding, or which sheet it is


@contextmanager
def naming(name: str, faults: tuple[type[Exception], ...] = (SojournError,)) -> Iterator[None]:
    """Puts the file's name before the message of each of these faults."""
    try:
        yield
    except MemoryError:
        raise SojournError(f"{name}: the file does not fit in memory once unpacked") from None
    except faults as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise SojournError(cause if cause.startswith(f"{name}:") else f"{name}: {cause}") from None
