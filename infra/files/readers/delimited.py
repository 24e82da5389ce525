"""CSV, TSV and psql's tables, with or without a header.

Polars splits the cells. One stray quote would make it refuse the file, so it is given well-formed records.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import count_known
from sojourn.infra.files.readers.table import Table
from sojourn.infra.files.validation.rules import MAX_RECORD_BYTES, Checks, RejectReason
from sojourn.models.core.arrays import Ints

CHUNK_CHARACTERS = 4_000_000
_HEAD_LINES = 60
_DELIMITERS = [",", ";", "\t", "|", " "]
# Empty rows, and the rule and footer that psql and mysql print.
_NOT_DATA = r'^(?:[-+=\s,;|"]*|\(\d+ rows?\)\s*)$'
_SPARE_COLUMNS = 4  # in which to look for cells that the header lacks


class CsvLayout(NamedTuple):
    names: list[str]
    delimiter: str
    header: str | None  # as written, since joined files repeat it
    skipped_lines: int


class TextChunk(NamedTuple):
    names: list[str]
    delimiter: str
    lines: Ints
    records: pl.Series
    is_cut: bool  # the last record has no line break after it

    def select(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        too_long = self.records.str.len_bytes() > MAX_RECORD_BYTES
        records = self.records.set(too_long, "") if too_long.any() else self.records
        spare = range(len(self.names), len(self.names) + _SPARE_COLUMNS)
        cells = _split(records, self.delimiter, sorted({*columns.values(), *spare}))
        filled = (cells[str(at)].str.contains(r"\S") for at in spare if cells[str(at)].count())
        extra = pl.DataFrame([too_long, *filled]).max_horizontal()
        selected = [_trimmed(cells[str(column)].alias(field)) for field, column in columns.items()]
        cut_short = np.zeros(len(cells), np.bool_)
        cut_short[-1:] = self.is_cut and len(_cells(records[-1], self.delimiter)) < len(self.names)
        failing = {
            RejectReason.TOO_LONG: too_long,
            RejectReason.EXTRA_CELLS: extra,
            RejectReason.CUT_SHORT: cut_short,
        }
        return pl.DataFrame(selected), [(reason, np.asarray(rows)) for reason, rows in failing.items()]

    def raw_rows(self, rows: Ints) -> tuple[Ints, pl.Series]:
        return self.lines[rows], self.records.gather(rows)


def delimited_table(name: str, text: Callable[[], TextIO]) -> Table:
    layout = _detect_layout(text())
    return Table(name, lambda: _chunks(text(), layout), layout.header is not None)


def _detect_layout(text: TextIO) -> CsvLayout:
    """Find the header under any title. Without one, the columns are numbered."""
    from clevercsv import Detector

    numbered = enumerate(line.rstrip("\n")[:MAX_RECORD_BYTES] for line in text)
    filled = ((number, line) for number, line in numbered if not re.match(_NOT_DATA, line))
    lines = dict(islice(filled, _HEAD_LINES))
    if not lines:
        return CsvLayout([], ",", None, 0)
    sample = "\n".join(line[:1000] for line in lines.values()).replace("\0", "")
    delimiter = getattr(Detector().detect(sample, delimiters=_DELIMITERS), "delimiter", "") or ","
    rows = {number: [cell.strip() for cell in _cells(line, delimiter)] for number, line in lines.items()}
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
    full = {number: row for number, row in rows.items() if len(row) == usual}

    # "#" starts a comment, or an id in a full row.
    body = [at for at, line in lines.items() if line[0] != "#" or (at in full and line[1:2].isalnum())] or [0]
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
        return CsvLayout(rows[header], delimiter, lines[header], min([header + 1, *data]))
    # Any two words may be a pair of friends, but wider data always has a time or a position.
    header = filled_rows[0]
    if usual > 2 and not _has_numbers(rows[header]):
        return CsvLayout(rows[header], delimiter, lines[header], header + 1)
    width = max((column + 1 for row in full.values() for column, cell in enumerate(row) if cell), default=1)
    # pandas writes 0, 1, 2 and so on above columns that have no names.
    is_numbering = usual > 3 and rows[header] == list(map(str, range(usual)))
    if usual > 2 and rows[header] == ["", *map(str, range(usual - 1))]:
        raise SojournError("it has pandas' row numbers and no column names: save it with index=False")
    names = [str(column + 1) for column in range(width)]
    return CsvLayout(names, delimiter, None, header + 1 if is_numbering else body[0])


def _has_numbers(row: list[str]) -> bool:
    return any(cell.lstrip("+-")[:1].isdigit() for cell in row)


def _chunks(text: TextIO, layout: CsvLayout) -> Iterator[TextChunk]:
    for _ in range(layout.skipped_lines):
        text.readline()
    line = layout.skipped_lines + 1
    while layout.names:
        records = _records(_read_chunk(text), layout.delimiter)
        heights = records.str.count_matches("\n", literal=True).to_numpy().astype(np.int64) + 1
        lines = line + np.cumsum(heights) - heights
        data = ~records.str.contains(_NOT_DATA) & (records != (layout.header or ""))
        # The last record is what follows the chunk's last line break. Alone, it is the file's end.
        yield TextChunk(*layout[:2], lines[data.to_numpy()], records.filter(data), data[-1])
        if len(records) == 1:
            return
        line = lines[-1]


def _read_chunk(text: TextIO) -> str:
    """Whole lines, read on while a quoted cell is open."""
    chunk = text.read(CHUNK_CHARACTERS) + text.readline()
    quotes, rest = chunk.count('"') if '"' in chunk else 0, ""
    while quotes % 2 and len(rest) < MAX_RECORD_BYTES and (line := text.readline()):
        quotes, rest = quotes + line.count('"'), rest + line
    # Joined files keep their byte-order marks.
    return (chunk + rest).replace("\N{BYTE ORDER MARK}", "")


def _records(chunk: str, delimiter: str) -> pl.Series:
    """A record is a line, unless a well-formed quoted cell holds a line break."""
    lines = pl.Series([chunk]).str.split("\n").explode()
    if '"' not in chunk or not (lines.str.count_matches('"', literal=True) % 2).sum():
        return lines
    # Many TSV files use no quoting, so a tab on a later line belongs to another row.
    later = r'[^"\t]' if delimiter == "\t" else '[^"]'
    quoted = f'"(?:[^"\\n]|"")*(?:\\n(?:{later}|"")*)?"'
    cell = f'(?: *{quoted} *|[^"\\n{delimiter}][^\\n{delimiter}]*|)'
    record = f"(?:{cell}[{delimiter}])*{cell}\\n|.*\\n"
    return pl.Series([chunk + "\n"]).str.extract_all(record).explode().str.strip_suffix("\n")


def _split(records: pl.Series, delimiter: str, keep: list[int]) -> pl.DataFrame:
    if delimiter == " ":
        records = records.str.strip_chars().str.replace_all("  +", " ")
    if records.str.contains('"', literal=True).any():
        cell = f'(?:"(?:[^"]|"")*"|[^"{delimiter}]*)'
        stray = (~records.str.contains(f"^(?:{cell}[{delimiter}])*{cell}$")).arg_true()
        rows = (_cells(record, delimiter) for record in records.gather(stray))
        quoted = [delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows]
        records = records.clone().scatter(stray, pl.Series(quoted, dtype=pl.String))
    header = pl.Series([delimiter.join(map(str, range(keep[-1] + 1)))])
    raw = header.append(records).extend_constant("", 1).str.join("\n").cast(pl.Binary).item()
    return pl.read_csv(raw, separator=delimiter, columns=keep, infer_schema=False, truncate_ragged_lines=True)


def _trimmed(cells: pl.Series) -> pl.Series:
    """pandas writes the id 104 as 104.0 in a column that has a blank."""
    cells = cells if cells.name in ("lat", "lon") else cells.str.strip_chars()  # numbers are trimmed as read
    if not cells.name.endswith("_id") or not cells.str.ends_with(".0").any():
        return cells
    return cells.str.strip_suffix(".0").zip_with(cells.str.contains(r"^(?:0|-?[1-9][0-9]*)\.0$"), cells)


def _cells(record: str, delimiter: str) -> list[str]:
    """In a record that is not well formed, such as one with an unclosed quote, quotes are plain text."""
    try:
        return next(csv.reader([record], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return record.split(delimiter)
