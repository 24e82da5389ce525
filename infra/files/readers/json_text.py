"""JSON Lines, JSON documents that hold an array of records, and GeoJSON."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from operator import methodcaller
from typing import Any, TextIO

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.files.readers.columns import EXTRA_FIELDS, add_paths
from sojourn.infra.files.readers.known_exports import RECORD_KEYS, known_export
from sojourn.infra.files.readers.table import Table
from sojourn.infra.files.validation.rules import MAX_RECORD_BYTES, Checks, RejectReason
from sojourn.models.core.arrays import Ints

UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# Fractions keep their spelling, because an id may look like one. But pandas writes 7 as 7.0 beside a blank.
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=methodcaller("removesuffix", ".0")).decode
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN')
_TEXTS = {str, type(None)}
_SCALARS = {int, *_TEXTS}
_REASONS = (RejectReason.NO_VALUE, RejectReason.TOO_LONG, RejectReason.NOT_JSON)
_CHUNK_ROWS = 30_000
_RECORDS = rf'\A\[|"FeatureCollection"|"(?:{RECORD_KEYS.replace(" ", "|")})"\s*:\s*\[\s*(?:\{{|\]\s*\}}\s*\Z)'
_decode_document = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw]).decode


class JsonChunk:
    """JSON objects, whose keys are the columns. `names` are the keys of earlier chunks."""

    def __init__(self, values: Sequence[bytes | None], lines: Ints, names: Sequence[str] = ()) -> None:
        self.values, self.lines = values, lines
        self.objects: list[dict[str, Any]] = []
        self.failing = {reason: np.zeros(len(values), np.bool_) for reason in _REASONS}
        for row, fields in enumerate(map(_fields, values)):
            if type(fields) is RejectReason:
                self.failing[fields][row] = True
            self.objects.append(fields if type(fields) is dict else {})
        self.names = list(dict.fromkeys(chain(names, chain.from_iterable(self.objects))))

    def select(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        selected, checks = [], list(self.failing.items())
        for field, column in columns.items():
            cells = list(map(dict.get, self.objects, repeat(self.names[column])))
            types = {*map(type, cells)}
            if not types <= _SCALARS and field in EXTRA_FIELDS:
                cells = [cell if type(cell) in _SCALARS else None for cell in cells]
            elif not types <= _SCALARS:
                checks.append(
                    (RejectReason.WRONG_TYPE, np.array([type(cell) not in _SCALARS for cell in cells]))
                )
            if not types <= _TEXTS:
                cells = [None if cell is None else str(cell) for cell in cells]
            selected.append(pl.Series(field, cells, pl.String))
        return pl.DataFrame(selected), checks

    def raw_rows(self, rows: Ints) -> tuple[Ints, pl.Series]:
        return self.lines[rows], pl.Series([as_text(self.values[row]) for row in rows], dtype=pl.String)


def as_text(value: bytes | None) -> str:
    return (value or b"")[:MAX_RECORD_BYTES].decode(errors="replace")


def is_json(text: TextIO) -> bool:
    return re.search(r'(?m)^\s*\{\s*"[^"]|\A\s*\[\s*(?:[{\]\["]|\d+,)', text.read(1000)) is not None


def json_table(name: str, text: Callable[[], TextIO]) -> Table:
    head = text().read(MAX_RECORD_BYTES).lstrip()
    if not re.search(_RECORDS, head) or re.search(r"\}\s*\n\s*\{", head):
        return Table(name, lambda: _chunks(map(str.encode, map(str.strip, text()))))
    records = _records(with_nulls(text().read().encode()))
    return Table(name, lambda: _chunks(map(bytes, records)))


def _records(document: bytes | msgspec.Raw) -> Sequence[bytes | msgspec.Raw]:
    if isinstance(found := _decode_document(document), list):
        return found
    return next((_records(found[key]) for key in RECORD_KEYS.split() if key in found), [document])


def _chunks(values: Iterator[bytes]) -> Iterator[JsonChunk]:
    names: Sequence[str] = ()
    first_line = 1
    while some := list(islice(values, _CHUNK_ROWS)):
        if len(filled := np.flatnonzero(list(map(bool, some)))):
            chunk = JsonChunk(list(filter(None, some)), first_line + filled, names)
            names = chunk.names
            if keeps := known_export(names).keeps:
                chunk.failing[RejectReason.NOT_A_VISIT] = ~np.array([*map(keeps, chunk.objects)])
            yield chunk
        first_line += len(some)


def _fields(value: bytes | None) -> dict[str, Any] | RejectReason:
    if not value:
        return RejectReason.NO_VALUE
    if len(value) > MAX_RECORD_BYTES:
        return RejectReason.TOO_LONG
    try:
        fields = _decode_object(with_nulls(value))
    except UNDECODABLE:
        return RejectReason.NOT_JSON
    if value.count(b"{") == 1 and value.find(b"[") < 0:  # flat, as nearly every record is
        return fields
    fields = _feature_fields(fields) if fields.get("type") == "Feature" else fields
    return add_paths(fields, [*fields.items()])


def with_nulls(document: bytes) -> bytes:
    """Python's `json` writes a value that pandas lacks, such as a category, as `NaN`."""
    has_nan = document.find(b"NaN") >= 0
    return _STRING_OR_NAN.sub(lambda match: match[1] or b"null", document) if has_nan else document


def _feature_fields(feature: dict[str, Any]) -> dict[str, Any]:
    """A feature's properties, and its point, which wins over any position among them."""
    properties = feature.get("properties")
    fields = properties if isinstance(properties, dict) else {}
    match feature.get("geometry"):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            return fields | {"geometry.lat": lat, "geometry.lon": lon}
    return fields
