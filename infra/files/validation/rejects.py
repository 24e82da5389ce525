"""Sorts a table's rows into the valid and the rejected, and accounts for every one."""

import re
from collections.abc import Callable, Mapping
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.threads import overlapped
from sojourn.infra.core.wording import counted
from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import Columns, Kind, find_columns, is_other_header
from sojourn.infra.files.readers.table import Block, Table
from sojourn.infra.files.validation.rules import MAX_RECORD_BYTES, Checks, Fault, judge
from sojourn.infra.records import REJECTED_SCHEMA

# Turns the cells of a block's fields into typed rows and their checks.
Convert = Callable[[pl.DataFrame, Columns], tuple[pl.DataFrame, Checks]]
# The journeys in an export of visits, say. They are counted, but are no fault of the file.
IS_SKIPPED = pl.col("reason") == Fault.NOT_A_VISIT.value
_MOST_THREADS = 4
# A table that starts with this many rejects, and hardly anything else, is not read to its end.
_HOPELESS_ROWS = 10_000
_HEADERS_SOUGHT = 100
_ADVICE = {
    Fault.SWAPPED: "name both with --column lat=NAME --column lon=NAME",
    Fault.BAD_TIME: "a time needs a date and a time of day, or seconds since 1970;"
    " if the dates stand apart, give --column date=NAME",
    Fault.TIME_RANGE: "a number is read as seconds since 1970, so write other times as dates",
    Fault.NO_VENUE: "to let positions name the venues, give --column venue_id=-",
    Fault.ROUNDED_ID: "read ids as text, as dtype=str does in pandas",
    Fault.UNLISTED_VENUE: "check that --venues belongs to this data set",
    Fault.POSITION_RANGE: "positions must be in degrees (WGS 84)",
    Fault.EXTRA_CELLS: "a cell that holds the delimiter must be quoted",
}


class Sorted(NamedTuple):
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


def sort_rows(
    table: Table, kind: Kind, chosen: Mapping[str, str], convert: Convert, empty: pl.DataFrame
) -> Sorted:
    """Read the table, or refuse it if most rows are rejected. `empty` is what no rows give."""

    def sort(block: Block) -> Sorted:
        columns = find_columns(kind, block.names, table.has_header, chosen)
        cells, checks = block.pick(columns.places)
        rows, more = convert(cells.with_columns(columns.tidy), columns)
        failed, faults = judge(checks + more)
        if not faults:
            return Sorted(rows, REJECTED_SCHEMA.to_frame())
        lines, raw = block.quote(np.flatnonzero(failed))
        sources = f"{table.name}:" + pl.Series(lines).cast(pl.String)
        fields = [[fault.value for fault in faults], sources, raw.str.head(MAX_RECORD_BYTES)]
        rejected = pl.DataFrame(dict(zip(REJECTED_SCHEMA, fields, strict=True)))
        _refuse_if_header_changes(rejected, kind, columns)
        return Sorted(rows.filter(~failed), rejected)

    # Bad rows are slow to read, so the first block is judged before work starts on the others.
    unread, threads = table.blocks(), min(pl.thread_pool_size(), _MOST_THREADS)
    blocks, valid, rejected = [Sorted(empty, REJECTED_SCHEMA.to_frame())], 0, 0
    for block in chain(map(sort, islice(unread, 1)), overlapped(sort, unread, threads)):
        blocks.append(block)
        valid, rejected = valid + len(block.valid), rejected + len(block.rejected.remove(IS_SKIPPED))
        if rejected > max(_HOPELESS_ROWS, 100 * valid):
            break
    rows = Sorted(*map(pl.concat, zip(*blocks, strict=True)))
    if rejected > valid:
        raise refusal(table, rows, Fault(next(iter(count_reasons(rows.rejected.remove(IS_SKIPPED))))))
    return rows


def _refuse_if_header_changes(rejected: pl.DataFrame, kind: Kind, columns: Columns) -> None:
    """Joined tables may each have their own order of columns. The later headers are among the rejects."""
    wordy = rejected.filter(~pl.col("raw").str.contains("[0-9]{2}|[{]")).head(_HEADERS_SOUGHT)
    for source, raw in wordy["source", "raw"].iter_rows():
        if is_other_header(kind, re.split(r"[,;|\t]", raw[:1000]), columns):
            raise SojournError(f"{source}: a header with other columns; give each table as a file of its own")


def refusal(table: Table, rows: Sorted, fault: Fault) -> SojournError:
    """Names the first row with this fault, but quotes nothing, since rows hold positions."""
    sources = rows.rejected.filter(pl.col("reason") == fault.value)["source"]
    advice = _ADVICE.get(fault, "")
    if not table.has_header:
        advice = "the file has no header, so check the order of its columns, or give --column FIELD=NUMBER"
    share = f"{len(sources):,} of {counted(len(rows.valid) + len(rows.rejected), 'row')}"
    return SojournError(f"{sources[0]}: {fault} (in {share}){'; ' if advice else ''}{advice}")
