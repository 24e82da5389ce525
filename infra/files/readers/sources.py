"""Opens a file, standard input or a frame. The content tells the format, not the name."""

import gzip
import io
import os
import re
import sys
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import IO
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import numpy as np
import polars as pl
from fastexcel import FastExcelError, read_excel

from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.delimited import delimited_table
from sojourn.infra.files.readers.frames import frame_table, gpx_points, parquet_frame
from sojourn.infra.files.readers.json_text import UNDECODABLE, is_json, json_table
from sojourn.infra.files.readers.table import Table, prefix_errors

Source = str | os.PathLike[str] | pl.DataFrame

_PIECE_BYTES, _UTF_8_MARK = 4 * 1024 * 1024, b"\xef\xbb\xbf"
_GZIP, _ZIP, _PARQUET, _XLS = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
_SYSTEM_ERRORS = (OSError, EOFError, UnicodeError, RuntimeError)
_FORMAT_ERRORS = (zlib.error, BadZipFile, ElementTree.ParseError, FastExcelError, pl.exceptions.PolarsError)
_UTF_8 = rb"\xc3[\xa0-\xbf]|[\xe2-\xe8][\x80-\x9f]{2}"  # in a file that also has other bytes
# UTF-8, three accents in a row, or a byte that is rare in the West. Other signs take five words.
_NOT_WESTERN = _UTF_8 + rb"|[\x80-\xff]{3}|[\x81-\x83\x8d\x8f\x9d\x9f\xaf\xb3\xb9\xdd\xde\xf0\xfd\xfe]|\w\xbf"
_WESTERN = ["cp1252", "iso8859-1"]
_CODE_PAGES = "cp1250 cp1251 cp1253 cp1254 cp1255 cp1256 cp874 cp932 cp949 gb18030 big5 euc-jp utf-8"


def open_table(source: Source, encoding: str | None) -> Table:
    if isinstance(source, pl.DataFrame):
        return frame_table("frame", source)
    name = "standard input" if source == "-" else str(source).encode(errors="replace").decode()
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (pathlib's raises on a name like ~$trace.csv)
    with prefix_errors(name, (SojournError, *_SYSTEM_ERRORS, *_FORMAT_ERRORS, *UNDECODABLE)):
        if source != "-" and path.is_dir():
            raise SojournError("this is a folder: name the files in it")
        with nullcontext(sys.stdin.buffer) if source == "-" else path.open("rb") as stream:
            data = _unpack(stream)
        if data.startswith(_PARQUET):
            return frame_table(name, parquet_frame(data))
        if data.startswith((_ZIP, _XLS)):
            return _sheet_table(name, data)
        if re.match(rb"(?s)\W*<(?:.{0,2000}<)?gpx[\s>]", data):
            return frame_table(name, gpx_points(data))
        return _text_table(name, data.removeprefix(_UTF_8_MARK), encoding or _detect_encoding(data))


def _unpack(stream: IO[bytes] | gzip.GzipFile, may_be_packed: bool = True) -> bytes:
    """Endless lines are refused before the rest is read."""
    data, piece = io.BytesIO(), stream.read(_PIECE_BYTES)
    if may_be_packed and piece.startswith((_GZIP, _ZIP)):
        packed = io.BytesIO(piece + stream.read())
        return _unpack(gzip.GzipFile(fileobj=packed) if piece.startswith(_GZIP) else _member(packed), False)
    is_text = not piece.startswith((_PARQUET, _ZIP, _XLS))
    while piece:
        # A JSON or GPX document may be one line, but its records end.
        if is_text and len(piece) == _PIECE_BYTES and not re.match(rb"(?:[^\n\r}>]*+.){64}", piece, re.S):
            raise SojournError("a line is longer than 4 MiB, or many are over 64 KiB: this is no table")
        data.write(piece)
        piece = stream.read(_PIECE_BYTES)
    return data.getvalue()


def _member(packed: io.BytesIO) -> IO[bytes]:
    """The one table in a zip archive. A workbook is such an archive itself."""
    archive = ZipFile(packed)
    if "[Content_Types].xml" in archive.namelist():
        return io.BytesIO(packed.getvalue())
    names = [name for name in archive.namelist() if not re.search(r"(?i)/$|(^|/)\.\w|\._|readme|licen", name)]
    if len(names) != 1:
        raise SojournError(f"the archive holds {len(names)} files, not one table: unpack it, and name them")
    return archive.open(names[0])


def _sheet_table(name: str, data: bytes) -> Table:
    """The longest sheet is read as its CSV would be. A time of day loses the date that Excel gives it."""
    book = read_excel(data)
    sheets = (book.load_sheet(sheet, header_row=None, dtypes="string") for sheet in book.sheet_names)
    sheet = max(sheets, key=lambda sheet: sheet.height)
    text = sheet.to_polars().select(pl.all().str.strip_prefix("1899-12-31 ")).write_csv(include_header=False)
    return _text_table(name, text.encode(), "utf-8")._replace(assumed=f"sheet {sheet.name!r}")


def _text_table(name: str, data: bytes, encoding: str) -> Table:
    def text() -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(data), encoding, errors="backslashreplace")

    if data.startswith((b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml")):
        raise SojournError("this is a web page, or XML that is not GPX: check what was downloaded")
    if data.startswith(b"version https://git-lfs"):
        raise SojournError("this is a Git LFS pointer: fetch the file with git lfs pull")
    table = json_table(name, text) if is_json(text()) else delimited_table(name, text)
    return table._replace(assumed=f"encoding {encoding}")


def _detect_encoding(data: bytes) -> str:
    """Unicode or Western. chardet can tell that text is neither, but not surely which code page it is in."""
    from chardet import detect

    # Only accents tell encodings apart, and the first may be in the last row.
    first = int(np.argmax(np.frombuffer(data or b" ", np.int8) < 0))
    usual = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", *_WESTERN]
    found = detect(data, max_bytes=first + 2**20, include_encodings=usual, compat_names=False)["encoding"]
    if found is None:
        raise SojournError("this is neither text nor Parquet, a workbook, a zip archive or a gzipped file")
    if found in _WESTERN and data.isascii():
        return "utf-8"
    if found in _WESTERN:
        cells = re.findall(rb"[A-Za-z]*+[\x80-\xff][^,;\t\r\n]*", data[max(first - 20, 0) : first + 2**18])
        words = b" ".join(sorted({*cells})) + b" "
        guess = detect(words, include_encodings=[*_WESTERN, *_CODE_PAGES.split()], compat_names=False)
        page = "utf-8" if re.search(_UTF_8, words) else guess["encoding"]
        is_sign = re.search(_NOT_WESTERN, words) or (len({*cells}) >= 5 and guess["confidence"] >= 0.05)
        if is_sign and words.decode(page or found, "replace") != words.decode(found, "replace"):
            raise SojournError(f"the text's encoding is unclear: name it, perhaps with --encoding {page}")
    return found
