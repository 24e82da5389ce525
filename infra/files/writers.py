"""Writes records as JSON Lines, and as CSV, Parquet or GeoJSON for other tools, a batch at a time."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import polars as pl
import polars.selectors as cs

from sojourn.infra.files.output_folder import create

Write = Callable[[pl.DataFrame], None]


def open_writer(path: Path) -> AbstractContextManager[Write]:
    """The file's suffix gives the format. It must be written to at least once, if only with no rows."""
    writers = {".jsonl": _json_lines, ".csv": _csv, ".parquet": _parquet, ".geojson": _geojson}
    return writers[path.suffix](path)


def flatten(records: pl.DataFrame) -> pl.DataFrame:
    """Records as a plain table: a gap's ends become columns, and each suggested venue a row."""
    if "from" in records.columns:
        return records.unnest("from", "to", separator="_")
    if "unseen" not in records.columns:
        return records
    lists = [
        records.select(
            "gap_id",
            "user_id",
            pl.lit(name).alias("list"),
            pl.int_ranges(1, pl.col(name).list.len() + 1).alias("rank"),
            pl.col(name).alias("entry"),
            pl.exclude("gap_id", "user_id", "venues", "unseen"),
        )
        .with_row_index()
        .filter(pl.col("rank").list.len() > 0)
        .explode("rank", "entry")
        for name in ("venues", "unseen")
    ]
    return pl.concat(lists).sort("index", maintain_order=True).drop("index").unnest("entry")


def typed_table(records: pl.DataFrame) -> pl.DataFrame:
    """The plain table, with its times as times."""
    stamps = cs.ends_with("_timestamp")
    return flatten(records).with_columns(stamps.str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_zone="UTC"))


@contextmanager
def _json_lines(path: Path) -> Iterator[Write]:
    with create(path) as file:
        yield lambda records: records.write_ndjson(file)


@contextmanager
def _csv(path: Path) -> Iterator[Write]:
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    text = cs.string()
    is_formula = text.str.contains(r"^(?:\s*[=+\-@]|[\t\r])") & ~text.str.contains(r"^-[0-9.]+$")
    inert = pl.when(is_formula).then("'" + text).otherwise(text).name.keep()

    def write(records: pl.DataFrame) -> None:
        first = file.tell() == 0
        flatten(records).with_columns(inert).write_csv(file, include_header=first, include_bom=first)

    with create(path) as file:
        yield write


@contextmanager
def _parquet(path: Path) -> Iterator[Write]:
    """Polars cannot append to a Parquet file, so batches wait on disk."""
    parts: list[Path] = []

    def write(records: pl.DataFrame) -> None:
        parts.append(path.with_suffix(f".{len(parts)}.part"))
        typed_table(records).write_parquet(parts[-1], compression="lz4")

    yield write
    with create(path) as file:
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(file)


@contextmanager
def _geojson(path: Path) -> Iterator[Write]:
    def write(records: pl.DataFrame) -> None:
        if len(features := _features(flatten(records))):
            file.write(b",\n" if file.tell() > len(opening) else b"")
            file.write(features.str.join(",\n").item().encode())

    opening = b'{"type":"FeatureCollection","features":[\n'
    with create(path) as file:
        file.write(opening)
        yield write
        file.write(b"\n]}\n")


def _features(table: pl.DataFrame) -> pl.Series:
    """A gap is a line between its ends; a home or a suggested venue is a point."""
    geometry = _line() if "from_lat" in table.columns else _geometry("Point", _position("lon", "lat"))
    properties = pl.struct(pl.all()).struct.json_encode()
    parts = (
        pl.lit('{"type":"Feature","geometry":'),
        geometry,
        pl.lit(',"properties":'),
        properties,
        pl.lit("}"),
    )
    return table.select(pl.concat_str(parts)).to_series()


def _line() -> pl.Expr:
    """The short way between a gap's ends. RFC 7946 has a line that crosses 180 degrees cut in two there."""
    from_lon, from_lat, to_lon, to_lat = map(pl.col, ("from_lon", "from_lat", "to_lon", "to_lat"))
    start, end = _position(from_lon, from_lat), _position(to_lon, to_lat)
    edge = 180 * from_lon.sign()
    share = ((edge - from_lon) / (to_lon + 2 * edge - from_lon)).fill_nan(0)  # both ends may be on the edge
    cut_lat = (from_lat + share * (to_lat - from_lat)).round(7)
    halves = pl.format("[[{},{}],[{},{}]]", start, _position(edge, cut_lat), _position(-edge, cut_lat), end)
    return (
        pl.when((to_lon - from_lon).abs() > 180)
        .then(_geometry("MultiLineString", halves))
        .otherwise(_geometry("LineString", pl.format("[{},{}]", start, end)))
    )


def _position(lon: pl.Expr | str, lat: pl.Expr | str) -> pl.Expr:
    return pl.format("[{},{}]", lon, lat)


def _geometry(shape: str, coordinates: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit(f'{{"type":"{shape}","coordinates":'), coordinates, pl.lit("}"))
