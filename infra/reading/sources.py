"""Opens a file, standard input or a frame. The content tells the format, not the name."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TextIO

import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.reading.delimited import delimited_table
from sojourn.infra.reading.documents import is_json, json_table
from sojourn.infra.reading.frames import frame_table, parquet_table
from sojourn.infra.reading.table import Table

Source = str | PathLike[str] | pl.DataFrame

MAX_LINE_BYTES = 4 * 1024 * 1024
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_NOT_READ = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive: save it as CSV, or unpack it",
    (b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "compressed, but not by gzip: unpack it first",
}


def open_table(source: Source) -> Table:
    if isinstance(source, pl.DataFrame):
        return frame_table("frame", source)
    name = "standard input" if source == "-" else str(source).encode(errors="replace").decode()
    try:
        data = _load(sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes(), name)
    except (OSError, EOFError, zlib.error) as error:
        raise SojournError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
    if data.startswith(_PARQUET):
        return parquet_table(name, data)
    text = _decoder(data, name)
    return json_table(name, text) if is_json(text) else delimited_table(name, text)


def _load(stored: bytes, name: str) -> bytes:
    """The unpacked bytes. An endless line is refused before the rest is unpacked."""
    stream = gzip.GzipFile(fileobj=io.BytesIO(stored)) if stored.startswith(_GZIP) else io.BytesIO(stored)
    data = io.BytesIO()
    while piece := stream.read(MAX_LINE_BYTES):
        # A JSON document may be one line, but its objects end.
        endless = len(piece) == MAX_LINE_BYTES and not any(end in piece for end in b"\n\r}")
        if endless and not stored.startswith(_PARQUET):
            raise SojournError(f"{name}: a line is longer than 4 MiB, so this is not a table of check-ins")
        data.write(piece)
    return data.getvalue()


def _decoder(data: bytes, name: str) -> Callable[[], TextIO]:
    """Opens the bytes as text, from the start each time."""
    from charset_normalizer import from_bytes

    for signatures, advice in _NOT_READ.items():
        if data.startswith(signatures):
            raise SojournError(f"{name} is {advice}")
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise SojournError(f"{name} is not text")
    encoding = match.encoding.replace("utf_8", "utf_8_sig")
    return lambda: io.TextIOWrapper(io.BytesIO(data), encoding)
