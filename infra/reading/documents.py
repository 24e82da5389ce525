"""JSON Lines, JSON arrays and GeoJSON."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, TextIO

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.reading.rules import MAX_RECORD_BYTES, Checks, Fault
from sojourn.infra.reading.table import Table
from sojourn.models.arrays import Ints

UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

# Fractions keep their spelling, because an id may look like one.
_decode_object = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode
_SCALARS = {str, int, type(None)}
_FAULTS = (Fault.NO_VALUE, Fault.TOO_LONG, Fault.NOT_JSON)
_BLOCK_ROWS = 30_000


class _FeatureCollection(msgspec.Struct):
    features: list[msgspec.Raw]


class JsonBlock:
    """JSON objects, whose keys are the columns. `names` are the keys of earlier blocks."""

    def __init__(self, values: Sequence[bytes | None], lines: Ints, names: Sequence[str] = ()) -> None:
        self.values = values
        self.lines = lines
        self.objects: list[dict[str, Any]] = []
        self.faults = {fault: np.zeros(len(values), np.bool_) for fault in _FAULTS}
        for row, fields in enumerate(map(_fields, values)):
            if type(fields) is Fault:
                self.faults[fields][row] = True
            self.objects.append(fields if type(fields) is dict else {})
        self.names = list(dict.fromkeys(chain(names, chain.from_iterable(self.objects))))

    def pick(self, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        picked, checks = [], list(self.faults.items())
        for field, column in columns.items():
            name = self.names[column]
            cells = [fields.get(name) for fields in self.objects]
            if not {*map(type, cells)} <= _SCALARS:
                checks.append((Fault.WRONG_TYPE, np.array([type(cell) not in _SCALARS for cell in cells])))
            picked.append(
                pl.Series(field, [None if cell is None else str(cell) for cell in cells], pl.String)
            )
        return pl.DataFrame(picked), checks

    def quote(self, rows: Ints) -> tuple[Ints, pl.Series]:
        return self.lines[rows], pl.Series([as_text(self.values[row]) for row in rows], dtype=pl.String)


def as_text(value: bytes | None) -> str:
    return (value or b"")[:MAX_RECORD_BYTES].decode(errors="replace")


def is_json(text: Callable[[], TextIO]) -> bool:
    return re.search(r'(?m)^\s*\{\s*"[^"]|\A\s*\[\s*(?:[{\]\["]|\d+,)', text().read(1000)) is not None


def json_table(name: str, text: Callable[[], TextIO]) -> Table:
    head = text().read(MAX_RECORD_BYTES).lstrip()
    if not head.startswith("[") and not re.search(r'"FeatureCollection"|"features"\s*:\s*\[\s*\{', head):
        return Table(name, lambda: _blocks(line.strip().encode() for line in text()))
    try:
        document = msgspec.json.decode(text().read(), type=list[msgspec.Raw] | _FeatureCollection)
    except UNDECODABLE as error:
        raise SojournError(f"{name}: {error}") from None
    items = document if isinstance(document, list) else document.features
    return Table(name, lambda: _blocks(map(bytes, items)))


def _blocks(values: Iterable[bytes]) -> Iterator[JsonBlock]:
    numbered = ((line, value) for line, value in enumerate(values, 1) if value)
    names: Sequence[str] = ()
    while some := list(islice(numbered, _BLOCK_ROWS)):
        lines, texts = zip(*some, strict=True)
        block = JsonBlock(texts, np.array(lines), names)
        names = block.names
        yield block


def _fields(value: bytes | None) -> dict[str, Any] | Fault:
    if not value:
        return Fault.NO_VALUE
    if len(value) > MAX_RECORD_BYTES:
        return Fault.TOO_LONG
    try:
        fields = _decode_object(value)
    except UNDECODABLE:
        return Fault.NOT_JSON
    return _with_inner_fields(_feature_fields(fields) if fields.get("type") == "Feature" else fields)


def _with_inner_fields(fields: dict[str, Any], depth: int = 2) -> dict[str, Any]:
    """Names the fields of inner objects too, as in `venue.location.lat`."""
    if not depth or dict not in map(type, fields.values()):
        return fields
    objects = {
        key: _with_inner_fields(value, depth - 1) for key, value in fields.items() if type(value) is dict
    }
    return {
        f"{key[:100]}.{name}": cell for key, inner in objects.items() for name, cell in inner.items()
    } | fields


def _feature_fields(feature: dict[str, Any]) -> dict[str, Any]:
    """A feature's properties, and its point, which wins over any position among them."""
    properties = feature.get("properties")
    fields = properties if isinstance(properties, dict) else {}
    match feature.get("geometry"):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            return fields | {"geometry.lat": lat, "geometry.lon": lon}
        case _:
            return fields
