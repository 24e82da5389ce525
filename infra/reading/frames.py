"""Frames and Parquet files, whose columns already have types."""

import io
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.reading.rules import Checks, Fault
from sojourn.infra.reading.table import Table
from sojourn.models.arrays import Bools, Floats, Ints

_BLOCK_ROWS = 1_000_000


class FrameBlock(NamedTuple):
    rows: pl.DataFrame
    start: int

    @property
    def names(self) -> list[str]:
        return self.rows.columns

    def pick(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        picked = {field: _unwrapped(self.rows.to_series(column)) for field, column in columns.items()}
        for field, cells in picked.items():
            if not _is_plain(cells.dtype) and not (field == "point" and cells.dtype == pl.Binary):
                kind = cells.dtype.ext_name() if isinstance(cells.dtype, pl.BaseExtension) else cells.dtype
                raise SojournError(f"the column {cells.name!r} holds {kind}, not text, numbers or times")
        ids = [cells for field, cells in picked.items() if field.endswith("_id") and cells.dtype.is_float()]
        return pl.DataFrame(picked), [(Fault.ROUNDED_ID, _is_rounded(cells.to_numpy())) for cells in ids]

    def quote(self, rows: Ints) -> tuple[Ints, pl.Series]:
        plain = self.rows[rows, [name for name, kind in self.rows.schema.items() if _is_plain(kind)]]
        return self.start + rows + 1, plain.to_struct().struct.json_encode()


def frame_table(name: str, frame: pl.DataFrame) -> Table:
    def blocks() -> Iterator[FrameBlock]:
        for start in range(0, max(len(frame), 1), _BLOCK_ROWS):
            yield FrameBlock(frame.slice(start, _BLOCK_ROWS), start)

    return Table(name, blocks)


def parquet_table(name: str, data: bytes) -> Table:
    try:
        return frame_table(name, pl.read_parquet(io.BytesIO(data)))
    except pl.exceptions.PolarsError as error:
        raise SojournError(f"{name}: {str(error).splitlines()[0]}") from None
    except pl.exceptions.PanicException as error:
        if "time zone" not in str(error):
            raise
        raise SojournError(f"{name}: a zone such as +05:30 cannot be read: save the times in UTC") from None


def _unwrapped(cells: pl.Series) -> pl.Series:
    """GeoPandas gives well-known binary a type of its own."""
    is_wrapped = isinstance(cells.dtype, pl.BaseExtension) and cells.dtype.ext_name() == "geoarrow.wkb"
    return cells.ext.storage() if is_wrapped else cells


def _is_rounded(ids: Floats) -> Bools:
    """Past this size a float has lost digits, and two ids may have become one."""
    return np.greater_equal(np.abs(ids), 2.0 ** (np.finfo(ids.dtype).nmant + 1))


def _is_plain(kind: pl.DataType) -> bool:
    return not (
        kind.is_nested() or isinstance(kind, pl.BaseExtension) or kind in (pl.Binary, pl.Object, pl.Duration)
    )
