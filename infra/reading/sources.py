"""Opens a file, standard input or a frame. The content tells the format, not the name."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.reading.delimited import delimited_table
from sojourn.infra.reading.documents import is_json, json_table
from sojourn.infra.reading.frames import frame_table, parquet_table
from sojourn.infra.reading.table import Table

Source = str | PathLike[str] | pl.DataFrame

MAX_LINE_BYTES = 4 * 1024 * 1024
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252", "iso-8859-1"]
_TELLING_BYTES = 1024 * 1024
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1"
_NOT_READ = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a workbook or a zip archive: save it as CSV, or unpack it",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML: check what was downloaded",
    (b"version https://git-lfs",): "a Git LFS pointer: fetch the file with git lfs pull",
}


def open_table(source: Source) -> Table:
    if isinstance(source, pl.DataFrame):
        return frame_table("frame", source)
    name = "standard input" if source == "-" else str(source).encode(errors="replace").decode()
    path = Path(expanduser(source))  # noqa: PTH111 (pathlib's raises on a name such as ~$trace.csv)
    try:
        with nullcontext(sys.stdin.buffer) if source == "-" else path.open("rb") as stream:
            data = _load(stream, name)
    except IsADirectoryError:
        raise SojournError(f"{name} is a folder: name the files in it") from None
    except (OSError, EOFError, zlib.error) as error:
        raise SojournError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
    if data.startswith(_PARQUET):
        return parquet_table(name, data)
    text = _decoder(data, name)
    return json_table(name, text) if is_json(text) else delimited_table(name, text)


def _load(stream: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    """The unpacked bytes. An endless line is refused before the rest is read."""
    first = stream.read(MAX_LINE_BYTES)
    if first.startswith(_GZIP):
        with gzip.GzipFile(fileobj=io.BytesIO(first + stream.read())) as unpacked:
            return _gather(unpacked.read(MAX_LINE_BYTES), unpacked, name)
    return _gather(first, stream, name)


def _gather(piece: bytes, rest: BinaryIO | gzip.GzipFile, name: str) -> bytes:
    data, has_lines = io.BytesIO(), not piece.startswith(_PARQUET)
    while piece:
        # A JSON document may be one line, but its objects end.
        if has_lines and len(piece) == MAX_LINE_BYTES and not any(end in piece for end in b"\n\r}"):
            raise SojournError(f"{name}: a line is longer than 4 MiB, so this is not a table of check-ins")
        data.write(piece)
        piece = rest.read(MAX_LINE_BYTES)
    return data.getvalue()


def _decoder(data: bytes, name: str) -> Callable[[], TextIO]:
    """Opens the bytes as text, from the start each time."""
    import chardet

    for signatures, advice in _NOT_READ.items():
        if data.startswith(signatures):
            raise SojournError(f"{name} is {advice}")
    # Only accents tell encodings apart, and the first may be in the last row.
    telling = int(np.argmax(np.frombuffer(data or b" ", np.int8) < 0)) + _TELLING_BYTES
    encoding = chardet.detect(data, max_bytes=telling, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise SojournError(f"{name} is neither text nor Parquet: unpack it, unless it is one gzipped file")
    return lambda: io.TextIOWrapper(io.BytesIO(data), encoding, errors="backslashreplace")
