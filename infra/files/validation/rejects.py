"""Splits a table's rows into the valid and the rejected, and accounts for every one."""

import re
from collections.abc import Callable, Mapping
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.threads import threaded_map
from sojourn.infra.core.wording import counted
from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import Columns, TableSpec, find_columns, is_other_header
from sojourn.infra.files.readers.table import Chunk, Table
from sojourn.infra.files.validation.rules import MAX_RECORD_BYTES, Checks, RejectReason, apply_checks
from sojourn.infra.records import REJECTED_SCHEMA

# Turns the cells of a chunk's fields into typed rows and their checks.
Convert = Callable[[pl.DataFrame, Columns], tuple[pl.DataFrame, Checks]]
# The journeys in an export of visits, say. They are counted, but are not rejects.
IS_SKIPPED = pl.col("reason") == RejectReason.NOT_A_VISIT.value
_MOST_THREADS = 4
# A table that starts with this many rejects, and hardly anything else, is not read to its end.
_GIVE_UP_AFTER = 10_000
_HEADERS_SOUGHT = 100
_ADVICE = {
    RejectReason.SWAPPED: "name both with --column lat=NAME --column lon=NAME",
    RejectReason.BAD_TIME: "a time needs a date and a time of day, or seconds since 1970;"
    " if the dates stand apart, give --column date=NAME",
    RejectReason.TIME_RANGE: "a number is read as seconds since 1970, so write other times as dates",
    RejectReason.NO_VENUE: "to let positions name the venues, give --column venue_id=-",
    RejectReason.ROUNDED_ID: "read ids as text, as dtype=str does in pandas",
    RejectReason.UNLISTED_VENUE: "check that --venues belongs to this data set",
    RejectReason.POSITION_RANGE: "positions must be in degrees (WGS 84)",
    RejectReason.EXTRA_CELLS: "a cell that holds the delimiter must be quoted",
}


class Validated(NamedTuple):
    valid: pl.DataFrame
    rejected: pl.DataFrame


class Counts(NamedTuple):
    """Each row that was read is used, or repeats another, or is rejected."""

    read: int
    rejected: dict[str, int]  # by reason, the commonest first
    duplicates: int = 0  # known once the trace is built

    @property
    def used(self) -> int:
        return self.read - self.duplicates - sum(self.rejected.values())

    def __str__(self) -> str:
        read, duplicates = counted(self.read, "row"), counted(self.duplicates, "duplicate")
        return f"{read} read: {self.used:,} used, {duplicates}, {sum(self.rejected.values()):,} rejected"


def count_reasons(rejected: pl.DataFrame) -> dict[str, int]:
    return dict(rejected["reason"].value_counts().sort("count", "reason", descending=True).iter_rows())


def validate_rows(
    table: Table, spec: TableSpec, chosen: Mapping[str, str], convert: Convert, empty: pl.DataFrame
) -> Validated:
    """Read the table, or refuse it if most rows are rejected. `empty` is what no rows give."""

    def validate(chunk: Chunk) -> Validated:
        columns = find_columns(spec, chunk.names, table.has_header, chosen)
        cells, checks = chunk.select(columns.indices)
        rows, more = convert(cells.with_columns(columns.cleanup), columns)
        failed, reasons = apply_checks(checks + more)
        if not reasons:
            return Validated(rows, REJECTED_SCHEMA.to_frame())
        lines, raw = chunk.raw_rows(np.flatnonzero(failed))
        sources = f"{table.name}:" + pl.Series(lines).cast(pl.String)
        fields = [[reason.value for reason in reasons], sources, raw.str.head(MAX_RECORD_BYTES)]
        rejected = pl.DataFrame(dict(zip(REJECTED_SCHEMA, fields, strict=True)))
        _refuse_if_header_changes(rejected, spec, columns)
        return Validated(rows.filter(~failed), rejected)

    # Bad rows are slow to read, so the first chunk is validated before work starts on the others.
    unread, threads = table.chunks(), min(pl.thread_pool_size(), _MOST_THREADS)
    chunks, valid, rejected = [Validated(empty, REJECTED_SCHEMA.to_frame())], 0, 0
    for chunk in chain(map(validate, islice(unread, 1)), threaded_map(validate, unread, threads)):
        chunks.append(chunk)
        valid, rejected = valid + len(chunk.valid), rejected + len(chunk.rejected.remove(IS_SKIPPED))
        if rejected > max(_GIVE_UP_AFTER, 100 * valid):
            break
    rows = Validated(*map(pl.concat, zip(*chunks, strict=True)))
    if rejected > valid:
        raise refusal(table, rows, RejectReason(next(iter(count_reasons(rows.rejected.remove(IS_SKIPPED))))))
    return rows


def _refuse_if_header_changes(rejected: pl.DataFrame, spec: TableSpec, columns: Columns) -> None:
    """Joined tables may each have their own order of columns. The later headers are among the rejects."""
    wordy = rejected.filter(~pl.col("raw").str.contains("[0-9]{2}|[{]")).head(_HEADERS_SOUGHT)
    for source, raw in wordy["source", "raw"].iter_rows():
        if is_other_header(spec, re.split(r"[,;|\t]", raw[:1000]), columns):
            raise SojournError(f"{source}: a header with other columns; give each table as a file of its own")


def refusal(table: Table, rows: Validated, reason: RejectReason) -> SojournError:
    """Names the first row rejected for this reason, but quotes nothing, since rows hold positions."""
    sources = rows.rejected.filter(pl.col("reason") == reason.value)["source"]
    advice = _ADVICE.get(reason, "")
    if not table.has_header:
        advice = "the file has no header, so check the order of its columns, or give --column FIELD=NUMBER"
    share = f"{len(sources):,} of {counted(len(rows.valid) + len(rows.rejected), 'row')}"
    return SojournError(f"{sources[0]}: {reason} (in {share}){'; ' if advice else ''}{advice}")
