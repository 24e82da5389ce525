"""Cells as times.

dateutil reads every date and zone. It is slow, so each time of day is first set to midnight, and
added back afterwards: that leaves one spelling to parse for each day, not one for each row.
"""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.values import ROUNDED, indices_in, read_numbers
from sojourn.infra.settings import DateOrder
from sojourn.models.core.arrays import Bools, Floats
from sojourn.models.core.keys import number

_HOUR = r"(?:^|[\sTt_])(?<hour>[0-9]?[0-9])"
_HALF = r"(?:\s?(?<half>[AaPp])\.?[Mm]\.?)?"
_PAST_THE_HOUR = r"(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9]|60)(?:[.,][0-9]+)?)?" + _HALF
CLOCK = f"{_HOUR}:{_PAST_THE_HOUR}"
_SHORT_DATE = r"(?:^|[\s,'])([0-9][0-9]?)[-/.] ?([0-9][0-9]?)[-/.] ?([0-9][0-9])"
_DATELESS = r"^[0-9][0-9]?:|^[0-9]{1,6}(?:[.,][0-9]+)?$"
_UNPUNCTUATED = r"[0-9]{6} |[0-9][0-9]? [0-9][0-9]? [0-9]{2,4} "  # dateutil would guess their order
_LONGEST_SPELLING = 80
_FILLS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class Times(NamedTuple):
    seconds: Floats  # since 1970; NaN where the cell cannot be read
    zoneless: Bools  # the rows whose clock has been read as if it were in UTC


def read_times(cells: pl.Series, ask_order: Callable[[], DateOrder]) -> Times:
    """`ask_order` is called only for dates such as 03/04/2012, which "auto" leaves unread."""
    if isinstance(cells.dtype, pl.Datetime):
        seconds = cells.dt.epoch("s").cast(pl.Float64).to_numpy()
        return Times(seconds, np.full(len(cells), cells.dtype.time_zone is None))
    if cells.dtype.is_numeric():
        return Times(epoch_seconds(read_numbers(cells)), np.zeros(len(cells), np.bool_))
    text = cells.cast(pl.String).fill_null("")
    if text.str.contains(":", literal=True).all():
        return _read_spelled(text, ask_order)
    numbers = np.where(text.str.contains(ROUNDED), np.nan, epoch_seconds(read_numbers(text)))
    times = Times(numbers, np.zeros(len(cells), np.bool_))
    rest = np.flatnonzero(np.isnan(numbers))
    with_colons = text.gather(rest).str.replace("T([0-9]{2})([0-9]{2})([0-9]{2})", "T$1:$2:$3")
    times.seconds[rest], times.zoneless[rest] = _read_spelled(with_colons, ask_order)
    return times


def epoch_seconds(numbers: Floats) -> Floats:
    """Seconds, or milli-, micro- or nanoseconds: their sizes tell them apart from 1973 on."""
    per_second: Floats = np.array([1, 1e3, 1e6, 1e9])[np.searchsorted([1e11, 1e14, 1e17], numbers)]
    return np.floor(numbers / per_second + 3e-7)  # a float holds nanoseconds only roughly


def join_dates(dates: pl.Series, times: pl.Series) -> pl.Series:
    """Put its date before each time of day. A time that has a date of its own stays as it is."""
    if times.dtype == pl.Datetime:
        return times
    text = times.cast(pl.String)
    joined = dates.cast(pl.String).str.replace(CLOCK + "Z?$", "") + " " + text
    return joined.zip_with(is_dateless(text), text)


def is_dateless(times: pl.Series) -> pl.Series:
    return times.cast(pl.String).str.contains(_DATELESS).fill_null(False)


def infer_date_order(column: Iterable[pl.Series]) -> DateOrder:
    """Whether the day or the month comes first, by the numbers in the whole column that exceed 12."""
    parts = pl.concat(cells.str.extract_groups(_SHORT_DATE) for cells in column).struct.unnest()
    first, second, year = parts.cast(pl.UInt8).drop_nulls().get_columns()
    # In 24-04-13, 24 may be the year. A trace has more days of the month than years.
    if year.n_unique() > max(first.n_unique(), second.n_unique(), 2):
        raise SojournError("dates seem to start with a two-digit year: use four, or give --date-order")
    day_first, month_first = ((first > 12) & (second <= 12)).sum(), ((second > 12) & (first <= 12)).sum()
    # A few mistyped dates do not overturn the rest; they are rejected.
    if day_first > 20 * month_first or (first == second).all():
        return "day-first"
    if month_first > 20 * day_first:
        return "month-first"
    cause = "dates put the day both first and second" if day_first else "no date shows which is the day"
    raise SojournError(f"{cause}: give --date-order day-first or --date-order month-first")


def _read_spelled(text: pl.Series, ask_order: Callable[[], DateOrder]) -> Times:
    """Stamps seldom repeat, but what stands before and after their first colon does."""
    heads, tails = text.str.splitn(":", 2).struct.unnest().fill_null("")
    head, before = _read_half(heads, _HOUR + "$")
    tail, after = _read_half(tails, "^" + _PAST_THE_HOUR)
    hour, half = head["hour"], tail["half"]
    hour = np.select([np.isnan(half) & (hour <= 24), hour <= 12], [hour, hour % 12 + half], np.nan)
    since_midnight = hour * 3600 + tail["minute"] * 60 + np.nan_to_num(tail["second"])

    table, day_of = number(head["rest"].astype(np.uint64) << 32 | tail["rest"].astype(np.uint64))
    days = (before[table.keys >> 32] + " 00:00 " + after[table.keys.astype(np.uint32)]).fill_null("")
    order = ask_order() if days.str.contains(_SHORT_DATE).any() else "auto"
    midnights = np.array([_read_midnight(day[:_LONGEST_SPELLING], order) for day in days]).reshape(-1, 2)
    seconds, zoneless = midnights.T.take(day_of, axis=1)
    return Times(seconds + since_midnight, zoneless > 0)


def _read_half(cells: pl.Series, clock: str) -> tuple[dict[str, Floats], pl.Series]:
    """Each cell's part of the clock, and its place among the `rest`s: what is left, or null with no clock."""
    distinct = cells.unique()
    parts = distinct.str.extract_groups(clock).struct.unnest()
    rest = distinct.str.replace(clock, "").set(parts.to_series().is_null(), None)
    numbers = parts.select(pl.all().replace(["A", "a", "P", "p"], ["0", "0", "12", "12"]).cast(pl.Float64))
    numbers = numbers.with_columns(rest=rest.rank("dense").fill_null(0))
    indices, rests = indices_in(distinct, cells), rest.extend_constant(None, 1).unique().sort()
    return {column.name: column.to_numpy()[indices] for column in numbers}, rests


@lru_cache(maxsize=2**16)
def _read_midnight(day: str, order: DateOrder) -> tuple[float, bool]:
    from dateutil.parser import parse

    short = re.search(_SHORT_DATE, day)
    unordered = re.match(_UNPUNCTUATED, day) or (short and order == "auto")
    if not day or len(day) == _LONGEST_SPELLING or unordered:
        return np.nan, False
    day_first = bool(short) and order == "day-first"
    # dateutil reads "GMT+2" as POSIX does, two hours behind. Exports mean two hours ahead.
    day = re.sub(r"(?:GMT|UTC) *(?=[+-])|[(\[](?:GMT|UTC)[)\]]$", "", day)
    day, has_note = re.subn(r"\(.*\)$|\[.*\]$", "", day)
    try:
        moment, again = (parse(day, default=at, dayfirst=day_first, tzinfos=_stated_offset) for at in _FILLS)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, ArithmeticError):
        return np.nan, False
    # In silence, dateutil fills in what is missing, and swaps day and month when only that gives a date.
    is_guess = moment != again or (short and moment.day != int(short[1 if day_first else 2]))
    # A zone in brackets adds nothing to an offset. With no offset, it says that the time is not UTC.
    if is_guess or (has_note and moment.tzinfo is None):
        return np.nan, False
    return seconds, moment.tzinfo is None


def _stated_offset(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError("abbreviations such as CST name several zones")
    return offset
