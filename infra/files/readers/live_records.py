"""Decodes live records.

A record that is spelled as documented is decoded straight to typed fields. Any other is read as a line
of a JSON Lines file would be. Both then meet the same rules.
"""

from collections.abc import Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.files.readers.json_text import UNDECODABLE, JsonChunk, as_text
from sojourn.infra.files.readers.lists import friendship_checks
from sojourn.infra.files.readers.times import epoch_seconds, read_times
from sojourn.infra.files.readers.values import read_labels, read_offsets, read_positions
from sojourn.infra.files.validation.rules import MAX_RECORD_BYTES, Checks, ParsedCheckins, apply_checks
from sojourn.infra.records.schemas import CheckIn, Friendship
from sojourn.models.core.arrays import Floats


class Reject(NamedTuple):
    index: int  # type: ignore[assignment]  # among the values given
    reason: str
    raw: str


class Decoded(NamedTuple):
    valid: pl.DataFrame  # in the order given
    rejects: list[Reject]


_decode_checkin = msgspec.json.Decoder(CheckIn).decode
_NO_LABEL = pl.Series([None], dtype=pl.String)


def decode_checkins(values: Sequence[bytes | None], now: float) -> Decoded:
    """`now`, in seconds since 1970, is what a time may be at most a day ahead of."""
    records = [_regular(value) for value in values]
    rows = _typed([record for record in records if record])
    if len(rows.time) == len(records):
        return _validate(rows.frame(), rows.checks(now), values)

    irregular = np.array([record is None for record in records])
    others, format_checks = _loosely_typed(list(compress(values, irregular)))
    order = np.argsort(np.argsort(irregular, kind="stable"))
    passing = np.zeros(len(rows.time), np.bool_)
    checks = [(reason, np.append(passing, failing)[order]) for reason, failing in format_checks]
    for (reason, first), (_, second) in zip(rows.checks(now), others.checks(now), strict=True):
        checks.append((reason, np.append(first, second)[order]))
    return _validate(pl.concat([rows.frame(), others.frame()])[order], checks, values)


def decode_friendships(values: Sequence[bytes | None]) -> Decoded:
    cells, checks = _cells(values, Friendship.__struct_fields__)
    return _validate(cells, checks + friendship_checks(cells), values)


def _regular(value: bytes | None) -> CheckIn | None:
    try:
        return _decode_checkin(value) if value and len(value) <= MAX_RECORD_BYTES else None
    except UNDECODABLE:
        return None


def _typed(records: list[CheckIn]) -> ParsedCheckins:
    return ParsedCheckins(
        pl.Series([str(record.user_id) for record in records], dtype=pl.String),
        _seconds([record.timestamp for record in records]),
        np.array([record.lat for record in records], np.float64),
        np.array([record.lon for record in records], np.float64),
        pl.Series([str(record.venue_id) for record in records], dtype=pl.String),
        _labels([record.category for record in records]),
        np.array([record.utc_offset_minutes for record in records], np.float64),
        _seconds([record.left_at for record in records]),
        _labels([record.venue_name for record in records]),
    )


def _labels(labels: list[str | None]) -> pl.Series:
    if not any(labels):
        return _NO_LABEL.new_from_index(0, len(labels))
    return pl.Series([label or None for label in labels], dtype=pl.String)


def _seconds(stamps: list[datetime | float | None]) -> Floats:
    if not any(stamps) and stamps.count(None) == len(stamps):
        return np.full(len(stamps), np.nan)
    times = np.array([at.timestamp() if isinstance(at, datetime) else at for at in stamps], np.float64)
    if (times >= 1e11).any():
        times = np.where([isinstance(stamp, float) for stamp in stamps], epoch_seconds(times), times)
    return np.floor(times)


def _loosely_typed(values: Sequence[bytes | None]) -> tuple[ParsedCheckins, Checks]:
    cells, checks = _cells(values, CheckIn.__struct_fields__)
    time, left_at = (read_times(cells[field], lambda: "auto").seconds for field in ("timestamp", "left_at"))
    place = *read_positions(cells), cells["venue_id"], read_labels(cells, "category")
    offsets, names = read_offsets(cells["utc_offset_minutes"]), read_labels(cells, "venue_name")
    return ParsedCheckins(cells["user_id"], time, *place, offsets, left_at, names), checks


def _cells(values: Sequence[bytes | None], fields: Sequence[str]) -> tuple[pl.DataFrame, Checks]:
    return JsonChunk(values, np.arange(len(values)), fields).select(
        {name: n for n, name in enumerate(fields)}
    )


def _validate(rows: pl.DataFrame, checks: Checks, values: Sequence[bytes | None]) -> Decoded:
    failed, reasons = apply_checks(checks)
    failures = zip(np.flatnonzero(failed).tolist(), reasons, strict=True)
    rejects = [Reject(position, reason.value, as_text(values[position])) for position, reason in failures]
    return Decoded(rows.filter(~failed) if rejects else rows, rejects)
