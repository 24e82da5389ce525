"""The one shape that every kind of source is read through."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.files.validation.rules import Checks
from sojourn.models.core.arrays import Ints


class Chunk(Protocol):
    """Some consecutive rows. Reading chunk by chunk keeps little raw text in memory."""

    @property
    def names(self) -> Sequence[str]:
        """The name of each column; without a header, its number from 1."""

    def select(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        """These columns under the given names, and the checks of the format itself."""

    def raw_rows(self, rows: Ints) -> tuple[Ints, pl.Series]:
        """The line number and the text of these rows."""


class Table(NamedTuple):
    name: str
    chunks: Callable[[], Iterator[Chunk]]
    has_header: bool = True
    assumed: str = ""  # its encoding, or which sheet it is


@contextmanager
def prefix_errors(name: str, errors: tuple[type[Exception], ...] = (SojournError,)) -> Iterator[None]:
    """Puts the file's name before the message of each of these errors."""
    try:
        yield
    except MemoryError:
        raise SojournError(f"{name}: the file does not fit in memory once unpacked") from None
    except errors as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise SojournError(cause if cause.startswith(f"{name}:") else f"{name}: {cause}") from None
