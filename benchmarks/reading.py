"""How fast check-ins are read: files in each layout, then live records in batches."""

import argparse
import gzip
import struct
import tempfile
import time
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import polars as pl

from benchmarks.harness import print_table
from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.files import decode_checkins, read_checkins
from sojourn.infra.records import json_lines
from sojourn.simulation import simulate

ISO = "%Y-%m-%dT%H:%M:%SZ"
SNAP = ["user_id", "timestamp", "lat", "lon", "venue_id"]


def spelled(checkins, spelling=ISO):
    stamps = pl.from_epoch("time").dt.to_string(spelling)
    return checkins.drop("left_at", "venue_name").with_columns(stamps).rename({"time": "timestamp"})


def gzipped(checkins, path):
    path.write_bytes(gzip.compress(spelled(checkins).write_csv().encode(), compresslevel=1))


def zipped(checkins, path):
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("checkins.csv", spelled(checkins).write_csv())


def postgis(checkins, path):
    points = [struct.pack("<bIIdd", 1, 0x2000_0001, 4326, *at).hex() for at in checkins["lon", "lat"].rows()]
    spelled(checkins).drop("lat", "lon").with_columns(geom=pl.Series(points)).write_csv(path)


LAYOUTS = {
    "SNAP": lambda rows, path: spelled(rows)[SNAP].write_csv(path, separator="\t", include_header=False),
    "CSV": lambda rows, path: spelled(rows).write_csv(path),
    "CSV, gzipped": gzipped,
    "CSV, zipped": zipped,
    "CSV, PostGIS points": postgis,
    "CSV, every cell quoted": lambda rows, path: spelled(rows).write_csv(path, quote_style="always"),
    "CSV, Foursquare times": lambda rows, path: spelled(rows, "%a %b %d %T +0000 %Y").write_csv(path),
    "CSV, semicolons and day-first dates": lambda rows, path: spelled(rows, "%d.%m.%Y %T").write_csv(
        path, separator=";", decimal_comma=True
    ),
    "JSON Lines": lambda rows, path: spelled(rows).write_ndjson(path),
    "Parquet": lambda rows, path: rows.with_columns(pl.from_epoch("time")).write_parquet(path),
}


def timed(work):
    """The result, and the seconds on the clock and of CPU."""
    start, cpu_start = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - start, time.process_time() - cpu_start


def time_file(checkins, write, path):
    write(checkins.gather_every(100), path)
    read_checkins([path])
    write(checkins, path)
    reading, seconds, cpu_seconds = timed(lambda: read_checkins([path]))
    compared = list(CHECKIN_SCHEMA)[:5]
    if not reading.checkins[compared].equals(checkins[compared]):
        raise SystemExit("the rows that were read are not those that were written")
    return len(checkins) / seconds, cpu_seconds / len(checkins) * 1e6


def time_live(values, size):
    batches = [values[start : start + size] for start in range(0, len(values), size)]
    valid, seconds, cpu_seconds = timed(lambda: sum(len(decode_checkins(b, 2**33).valid) for b in batches))
    return valid / seconds, cpu_seconds / valid * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=1_000_000)
    checkins = simulate(parser.parse_args().checkins).checkins()
    with tempfile.TemporaryDirectory() as folder:
        rows = [(name, *time_file(checkins, write, Path(folder, "trace"))) for name, write in LAYOUTS.items()]
    values = json_lines(spelled(checkins.head(200_000)))
    rows += [(f"Live records, {size:,} at a time", *time_live(values, size)) for size in (100, 10_000)]
    print_table(f"Reading {len(checkins):,} check-ins", ["Input", "Rows a second", "CPU µs a row"], rows)


if __name__ == "__main__":
    main()
