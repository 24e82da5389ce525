"""Frames, and the files that are read whole into one: Parquet and GPX."""

import io
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import EXTRA_FIELDS
from sojourn.infra.files.readers.table import Table
from sojourn.infra.files.validation.rules import Checks, RejectReason
from sojourn.models.core.arrays import Ints

_CHUNK_ROWS = 1_000_000


class FrameChunk(NamedTuple):
    names: list[str]
    rows: pl.DataFrame
    start: int

    def select(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        selected = {field: _plain_cells(field, self.rows.to_series(at)) for field, at in columns.items()}
        ids = [cells for field, cells in selected.items() if field.endswith("_id") and cells.dtype.is_float()]
        # Past this size a float has lost digits, and two ids may have become one.
        rounded = [abs(at) >= 2.0 ** (np.finfo(at.dtype).nmant + 1) for at in map(pl.Series.to_numpy, ids)]
        return pl.DataFrame(selected), [(RejectReason.ROUNDED_ID, rows) for rows in rounded]

    def raw_rows(self, rows: Ints) -> tuple[Ints, pl.Series]:
        plain = self.rows[rows, [name for name, dtype in self.rows.schema.items() if _is_plain(dtype)]]
        return self.start + rows + 1, plain.to_struct().struct.json_encode()


def frame_table(name: str, frame: pl.DataFrame) -> Table:
    starts = range(0, max(len(frame), 1), _CHUNK_ROWS)
    return Table(name, lambda: (FrameChunk(frame.columns, frame.slice(at, _CHUNK_ROWS), at) for at in starts))


def parquet_frame(data: bytes) -> pl.DataFrame:
    try:
        return pl.read_parquet(io.BytesIO(data))
    except pl.exceptions.PanicException as error:
        zone = "a zone such as +05:30 cannot be read: save the times in UTC"
        raise SojournError(zone if "time zone" in str(error) else str(error)) from None


def gpx_points(data: bytes) -> pl.DataFrame:
    """The points of the tracks or, with none, the waypoints. GPX keeps its times in UTC."""
    root = ElementTree.fromstring(data.lstrip())
    points = root.findall(".//{*}trkpt") or root.findall("{*}wpt")
    rows = [(at.get("lat"), at.get("lon"), at.findtext("{*}time"), at.findtext("{*}name")) for at in points]
    return pl.DataFrame(rows, dict.fromkeys(["lat", "lon", "UTC", "place name"], pl.String), orient="row")


def _plain_cells(field: str, cells: pl.Series) -> pl.Series:
    dtype = cells.dtype.ext_name() if isinstance(cells.dtype, pl.BaseExtension) else cells.dtype
    if _is_plain(cells.dtype) or (field == "point" and cells.dtype == pl.Binary):
        return cells
    if field == "point" and dtype == "geoarrow.wkb":  # GeoPandas gives well-known binary a type of its own
        return cells.ext.storage()
    if field not in EXTRA_FIELDS:
        raise SojournError(f"the column {cells.name!r} holds {dtype}, not text, numbers or times")
    if dtype == pl.Duration:
        return "0:0:" + cells.dt.total_seconds().cast(str)
    return pl.Series([""] * len(cells))


def _is_plain(dtype: pl.DataType) -> bool:
    return not (
        dtype.is_nested() or isinstance(dtype, pl.BaseExtension | pl.Binary | pl.Object | pl.Duration)
    )
