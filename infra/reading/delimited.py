"""CSV, TSV and psql's tables, with or without a header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.reading.columns import count_known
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
    is_cut: bool  # the last record has no line break after it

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
        cut_short = np.zeros(len(cells), np.bool_)
        cut_short[-1:] = self.is_cut and len(cells[-1]) < len(self.names)
        checks = [
            (Fault.TOO_LONG, too_long.to_numpy()),
            (Fault.EXTRA_CELLS, extra.to_numpy()),
            (Fault.CUT_SHORT, cut_short),
        ]
        return cells.to_frame().select(**picked), checks

    def quote(self, rows: Ints) -> tuple[Ints, pl.Series]:
        return self.lines[rows], self.records.gather(rows)


def delimited_table(name: str, text: Callable[[], TextIO]) -> Table:
    heading = _read_heading(name, text())
    return Table(name, lambda: _blocks(text(), heading), heading.header is not None)


def _read_heading(name: str, text: TextIO) -> Heading:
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

    body = [number for number, line in lines.items() if not _is_comment(line, number in full)] or [0]
    filled_rows = [number for number, row in full.items() if row.count("") < usual / 2] or [min(full)]

    # A row of data may hold two words such as "user" and "place".
    known = {number: count_known(row) - _has_numbers(row) for number, row in rows.items()}
    header = max(known, key=known.__getitem__)
    if known[header] >= 2:
        # In "# user time", as numpy writes it, the mark of a comment is no column.
        if delimiter == " " and rows[header][0] == "#" and len(rows[header]) > usual:
            del rows[header][0]
        # Sorting a file moves its header down, and the rows above it are no title.
        data = [number for number in filled_rows if number in body and _has_numbers(rows[number])]
        return Heading(delimiter, rows[header], lines[header], min([header + 1, *data]))
    # Any two words may be a pair of friends, but wider data always has a time or a position.
    header = filled_rows[0]
    if usual > 2 and not _has_numbers(rows[header]):
        return Heading(delimiter, rows[header], lines[header], header + 1)
    width = max((column + 1 for row in full.values() for column, cell in enumerate(row) if cell), default=1)
    # pandas writes 0, 1, 2 and so on above columns that have no names.
    is_numbering = usual > 3 and rows[header] == list(map(str, range(usual)))
    if usual > 2 and rows[header] == ["", *map(str, range(usual - 1))]:
        raise SojournError(f"{name} has pandas' row numbers and no column names: save it with index=False")
    names = [str(column + 1) for column in range(width)]
    return Heading(delimiter, names, None, header + 1 if is_numbering else body[0])


def _is_comment(line: str, is_full_row: bool) -> bool:
    """An id may start with "#" too."""
    return line.startswith("#") and not (is_full_row and line[1:2].isalnum())


def _has_numbers(row: list[str]) -> bool:
    return any(cell.lstrip("+-")[:1].isdigit() for cell in row)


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
        # The last record is what follows the block's last line break. Alone, it is the file's end.
        yield TextBlock(
            heading.names, heading.delimiter, lines[data.to_numpy()], records.filter(data), data[-1]
        )
        if len(records) == 1:
            return
        line = lines[-1]


def _read_block(text: TextIO) -> str:
    """Whole lines, read on while a quoted cell is open."""
    block = text.read(BLOCK_CHARACTERS) + text.readline()
    quotes, rest = block.count('"'), ""
    while quotes % 2 and len(rest) < MAX_RECORD_BYTES and (line := text.readline()):
        quotes, rest = quotes + line.count('"'), rest + line
    # Joined files keep their byte-order marks.
    return (block + rest).replace("\N{BYTE ORDER MARK}", "")


def _records(block: str, delimiter: str) -> pl.Series:
    """A record is a line, unless a well-formed quoted cell holds a line break.

    So a stray quote spoils one row, where a CSV parser would swallow the rows after it.
    """
    if '"' not in block:
        return pl.Series([block]).str.split("\n").explode()
    separator = _escaped(delimiter)
    # Many TSV files use no quoting, so a tab on a later line belongs to another row.
    later = r'[^"\t]' if delimiter == "\t" else '[^"]'
    quoted = f'"(?:[^"\\n]|"")*(?:\\n(?:{later}|"")*)?"'
    cell = f'(?: *{quoted} *|[^"\\n{separator}][^\\n{separator}]*|)'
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
