"""Cells as ids, numbers, positions and offsets. A cell that cannot be read is null or NaN."""

import re

import numpy as np
import polars as pl

from sojourn.models.core.arrays import Floats, Ints

# How a spreadsheet saves a long number: 1.33348E+12.
ROUNDED = r"^[0-9][.,][0-9]{1,5}E\+[0-9]{2}$"
_POINT = r"(?i)POINT\s*Z?\s*\(\s*(?<lon>[^\s)]+)\s+(?<lat>[^\s)]+)"
# What precedes the coordinates in little-endian WKB, and in PostGIS' EWKB in WGS 84, with a height or not.
_BINARY_POINTS = "0101000000 01e9030000 0101000080 0101000020e6100000 01010000a0e6100000"
_DURATION = r"^(?:(\d+) days?,? )?(\d+):(\d+):(\d+)"
_SECONDS = {"ms": 0.001, "s|secs?|seconds": 1, "mins?|minutes": 60, "h|hrs?|hours": 3600}
_HOURS_AND_MINUTES = r"^(?:UTC|GMT)?(?<hours>[+-][01]\d|[+-]?\d?\d:):?(?<minutes>[0-5]\d)$"
_BLANKS = ["", "na", "n/a", "nan", "null", "none", "\\n", "-"]


def read_ids(cells: pl.Series) -> pl.Series:
    """Ids as text. pandas turns a column of whole numbers with a blank into floats: 7.0 is "7"."""
    is_float = cells.dtype.is_float()
    return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if is_float else cells.cast(pl.String)


def read_labels(cells: pl.DataFrame, field: str) -> pl.Series:
    """Categories or names, which may be absent."""
    if field not in cells:
        return pl.Series(field, dtype=pl.String).clear(len(cells))
    labels = read_ids(cells[field])
    is_blank = labels == ""
    return labels.set(is_blank, None) if is_blank.any() else labels


def read_durations(cells: pl.Series, name: str) -> Floats:
    """Seconds, from 1:30:00 or from a number whose unit ends the column's name."""
    unit = "".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", name)[-1:]).lower()
    sizes = (size for words, size in _SECONDS.items() if re.fullmatch(words, unit))
    parts = cells.cast(pl.String).str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64, strict=False)
    spelled = parts.with_columns(pl.first().fill_null(0)).to_numpy() @ [86_400, 3600, 60, 1]
    return np.where(np.isnan(spelled), read_numbers(cells) * next(sizes, np.nan), spelled)


def read_numbers(cells: pl.Series) -> Floats:
    """No field is large enough to group its thousands, so a comma is a decimal comma."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).to_numpy()
    text = cells.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        plain = text.str.replace_many([",", "\N{MINUS SIGN}", "\N{DEGREE SIGN}"], [".", "-", ""])
        numbers = plain.str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.to_numpy()


def read_positions(cells: pl.DataFrame) -> tuple[Floats, Floats]:
    """Latitudes and longitudes, from their own columns or from points."""
    cells = _coordinates(cells["point"]) if "point" in cells else cells
    return read_numbers(cells["lat"]), read_numbers(cells["lon"])


def read_offsets(cells: pl.Series, name: str = "minutes") -> Floats:
    """Minutes from UTC: NaN for a blank, and infinity for a cell that cannot be read."""
    spellings = cells.cast(pl.String).fill_null("")
    distinct = spellings.unique()
    parts = distinct.str.extract_groups(_HOURS_AND_MINUTES).struct.unnest()
    hours = read_numbers(parts["hours"].str.strip_suffix(":"))
    spelled = hours * 60 + np.copysign(read_numbers(parts["minutes"]), hours)
    minutes: Floats = np.where(np.isnan(spelled), read_numbers(distinct), spelled)
    minutes[np.isnan(minutes) & ~distinct.str.to_lowercase().is_in(_BLANKS).to_numpy()] = np.inf
    if "min" not in name.casefold():  # then they may be hours or seconds; no zone is 15 hours from UTC
        size = np.abs(minutes)
        minutes = minutes * np.where(size < 15, 60, 1) / np.where((size >= 1800) & (size <= 50_400), 60, 1)
    return minutes[indices_in(distinct, spellings)]


def indices_in(distinct: pl.Series, cells: pl.Series) -> Ints:
    """Where each cell is among the distinct ones, so that each spelling is read once."""
    return cells.cast(pl.Enum(distinct)).to_physical().to_numpy()


def _coordinates(points: pl.Series) -> pl.DataFrame:
    """Points are well-known text, or well-known binary as in GeoParquet, which PostGIS prints in hex."""
    if points.dtype != pl.Binary and not points.cast(pl.String).str.starts_with("01").any():
        return points.cast(pl.String).str.extract_groups(_POINT).struct.unnest()
    data = points if points.dtype == pl.Binary else points.str.decode("hex", strict=False)
    heads, point = map(bytes.fromhex, _BINARY_POINTS.split()), pl.first().bin
    pairs = pl.coalesce(pl.when(point.starts_with(head)).then(point.slice(len(head), 16)) for head in heads)
    lon, lat = (pairs.bin.slice(at, 8).bin.reinterpret(dtype=pl.Float64) for at in (0, 8))
    return data.to_frame().select(lon=lon, lat=lat)
