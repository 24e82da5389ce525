"""CSV, TSV and psql's tables, with or without a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from sojourn.infra.reading.columns import is_known
from sojourn.infra.reading.rules import MAX_RECORD_BYTES, Checks, Fault
from sojourn.infra.reading.table import Table
from sojourn.models.arrays import Ints

BLOCK_CHARACTERS = 4_000_000
_HEAD_LINES = 60
_DELIMITERS = [",", ";", "\t", "|", " "]
# Empty rows, and the rule and footer that psql and mysql print.
_FURNITURE = r'^(?:[-+=\s,;|"]*|\(\d+ rows?\)\s*)$'
_UNIT_SEPARATOR = "\x1f"


class Heading(NamedTuple):
    delimiter: str
    names: list[str]
    header: str | None  # as written, since joined files repeat it
    skipped_lines: int


class TextBlock(NamedTuple):
    names: list[str]
    delimiter: str
    lines: Ints
    records: pl.Series

    def pick(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        too_long = self.records.str.len_bytes() > MAX_RECORD_BYTES
        records = self.records.set(too_long, "") if too_long.any() else self.records
        cells = _split(records, self.delimiter)
        extra = cells.list.len() > len(self.names)
        if extra.any():
            extra = cells.list.slice(len(self.names)).list.join("").str.strip_chars() != ""
        cell = pl.first().list
        picked = {
            field: cell.get(column, null_on_oob=True).str.strip_chars() for field, column in columns.items()
        }
        checks = [(Fault.TOO_LONG, too_long.to_numpy()), (Fault.EXTRA_CELLS, extra.to_numpy())]
        return cells.to_frame().select(**picked), checks

    def quote(self, rows: Ints) -> tuple[Ints, pl.Series]:
        return self.lines[rows], self.records.gather(rows)


def delimited_table(name: str, text: Callable[[], TextIO]) -> Table:
    heading = _read_heading(text())
    return Table(name, lambda: _blocks(text(), heading), heading.header is not None)


def _read_heading(text: TextIO) -> Heading:
    """Find the header under any title. Without one, the columns are numbered."""
    numbered = enumerate(line.rstrip("\n")[:MAX_RECORD_BYTES] for line in text)
    filled = ((number, line) for number, line in numbered if not re.match(_FURNITURE, line))
    lines = dict(islice(filled, _HEAD_LINES))
    if not lines:
        return Heading(",", [], None, 0)
    delimiter = _sniff_delimiter("\n".join(line[:1000] for line in lines.values()))
    rows = {number: [cell.strip() for cell in _cells(line, delimiter)] for number, line in lines.items()}
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    full = {number: row for number, row in rows.items() if len(row) == usual}

    known = {number: sum(map(is_known, row)) for number, row in rows.items()}
    header = max(known, key=known.__getitem__)
    if known[header] >= 2:
        return Heading(delimiter, rows[header], lines[header], header + 1)
    # Any two words may be a pair of friends, but wider data always has a time or a position.
    header = next((number for number, row in full.items() if row.count("") < usual / 2), min(full))
    if usual > 2 and not any(cell.lstrip("+-")[:1].isdigit() for cell in rows[header]):
        return Heading(delimiter, rows[header], lines[header], header + 1)
    width = max((column + 1 for row in full.values() for column, cell in enumerate(row) if cell), default=1)
    comments = next((number for number, line in lines.items() if not line.startswith("#")), 0)
    return Heading(delimiter, [str(column + 1) for column in range(width)], None, comments)


def _sniff_delimiter(sample: str) -> str:
    from clevercsv import Detector

    dialect = Detector().detect(sample.replace("\0", ""), delimiters=_DELIMITERS)
    return (dialect and dialect.delimiter) or ","


def _blocks(text: TextIO, heading: Heading) -> Iterator[TextBlock]:
    for _ in range(heading.skipped_lines):
        text.readline()
    line = heading.skipped_lines + 1
    while heading.names:
        records = _records(_read_block(text), heading.delimiter)
        heights = records.str.count_matches("\n", literal=True).to_numpy().astype(np.int64) + 1
        lines = line + np.cumsum(heights) - heights
        data = ~records.str.contains(_FURNITURE) & (records != (heading.header or ""))
        yield TextBlock(heading.names, heading.delimiter, lines[data.to_numpy()], records.filter(data))
        # The last record is the empty one after the block's last line break. Alone, it is the file's end.
        if len(records) == 1:
            return
        line = lines[-1]


def _read_block(text: TextIO) -> str:
    """Whole lines, read on while a quoted cell is open."""
    block = text.read(BLOCK_CHARACTERS) + text.readline()
    quotes, rest = block.count('"'), ""
    while quotes % 2 and len(rest) < MAX_RECORD_BYTES and (line := text.readline()):
        quotes, rest = quotes + line.count('"'), rest + line
    return block + rest


def _records(block: str, delimiter: str) -> pl.Series:
    """A record is a line, unless a well-formed quoted cell holds a line break.

    So a stray quote spoils one row, where a CSV parser would swallow the rows after it.
    """
    if '"' not in block:
        return pl.Series([block]).str.split("\n").explode()
    separator = _escaped(delimiter)
    cell = f'(?: *"(?:[^"]|"")*" *|[^"\\n{separator}][^\\n{separator}]*|)'
    record = f"(?:{cell}{separator})*{cell}\\n|.*\\n"
    return pl.Series([block + "\n"]).str.extract_all(record).explode().str.strip_suffix("\n")


def _split(records: pl.Series, delimiter: str) -> pl.Series:
    """Polars splits the records whose quotes protect nothing, and the csv module the few others."""
    if delimiter == " ":
        records = records.str.strip_chars().str.replace_all("  +", " ")
    if not records.str.contains('"', literal=True).any():
        return records.str.split(delimiter)
    separator = _escaped(delimiter)
    cell = f'(?:"[^"{separator}]*"|[^"{separator}]*)'
    intricate = (~records.str.contains(f"^(?:{cell}{separator})*{cell}$")).arg_true()
    parsed = [_UNIT_SEPARATOR.join(_cells(record, delimiter)) for record in records.gather(intricate)]
    plain = records.str.replace_many(['"', delimiter], ["", _UNIT_SEPARATOR])
    return plain.scatter(intricate, pl.Series(parsed, dtype=pl.String)).str.split(_UNIT_SEPARATOR)


def _escaped(delimiter: str) -> str:
    return f"\\x{ord(delimiter):02x}"


def _cells(record: str, delimiter: str) -> list[str]:
    """In a record that is not well formed, such as one with an unclosed quote, quotes are plain text."""
    try:
        return next(csv.reader([record], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return record.split(delimiter)
