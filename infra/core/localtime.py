"""Local time: the record's offset, else the time zone of its position, with daylight saving."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from sojourn.models.core.arrays import Bools, Floats, Ints
from sojourn.models.core.keys import number
from sojourn.models.core.trajectories import DAY

# A zone is looked up at the nearest point of a grid of about 1 km, which neighbouring venues share.
_POINTS_PER_DEGREE = 100
_EPOCH = datetime(1970, 1, 1)


class Zones(NamedTuple):
    """Row `r` lies in the zone `names[numbers[r]]`."""

    names: list[str]
    numbers: Ints


def utc_offsets(checkins: pl.DataFrame) -> Ints:
    """Minutes from UTC to local time, for each check-in."""
    given = checkins["utc_offset_minutes"]
    if not given.has_nulls():
        return given.to_numpy()
    zones = zones_at(checkins["lat"].to_numpy(), checkins["lon"].to_numpy())
    offsets = _offsets(zones, checkins["time"].to_numpy(), _offset_at_instant)
    if given.null_count() == len(given):
        return offsets
    return given.fill_null(pl.Series(offsets)).to_numpy()


def to_utc(readings: Floats, chosen: Bools, zone: str, lat: Floats, lon: Floats, stated: Floats) -> Floats:
    """The times, with each chosen one taken as a reading of the clock in this zone.

    The zone "local" is a row's `stated` offset, else that of its position.
    """
    clock, times = readings[chosen].astype(np.int64), readings.copy()
    if zone.casefold() == "local":
        found = wall_clock_offsets(zones_at(lat[chosen], lon[chosen]), clock)
        times[chosen] -= 60.0 * np.where(np.isfinite(stated[chosen]), stated[chosen], found)
    else:
        times[chosen] -= 60.0 * wall_clock_offsets(Zones([zone], np.zeros_like(clock)), clock)
    return times


def wall_clock_offsets(zones: Zones, readings: Ints) -> Ints:
    """Minutes from UTC at each reading of a local clock. An hour that repeats is taken as its first."""
    return _offsets(zones, readings, _offset_at_reading)


def zones_at(lat: Floats, lon: Floats) -> Zones:
    from tzfpy import get_tz

    north = np.rint((lat + 90) * _POINTS_PER_DEGREE).astype(np.int64)
    east = np.rint((lon + 180) * _POINTS_PER_DEGREE).astype(np.int64)
    rows, columns, point_of = _distinct_pairs(north, east)
    lats, lons = rows / _POINTS_PER_DEGREE - 90, columns / _POINTS_PER_DEGREE - 180
    numbers: dict[str, int] = {}
    zone_of = [numbers.setdefault(name or "UTC", len(numbers)) for name in map(get_tz, lons, lats)]
    return Zones(list(numbers), np.array(zone_of, np.int64)[point_of])


def _offsets(zones: Zones, times: Ints, offset_at: Callable[[ZoneInfo, int], timedelta | None]) -> Ints:
    """Ask once for each zone and day, and row by row only on the days when clocks change."""
    rules = [ZoneInfo(name) for name in zones.names]

    def ask(numbers: Ints, moments: Ints) -> Ints:
        found = map(offset_at, [rules[zone] for zone in numbers.tolist()], moments.tolist())
        return np.array([offset.total_seconds() // 60 if offset else 0 for offset in found], np.int16)

    numbers, days, day_of = _distinct_pairs(zones.numbers, times // DAY)
    first, last = ask(numbers, days * DAY), ask(numbers, days * DAY + DAY - 1)
    offsets = first[day_of]
    changing = np.flatnonzero((first != last)[day_of])
    offsets[changing] = ask(zones.numbers[changing], times[changing])
    return offsets


def _offset_at_instant(zone: ZoneInfo, time: int) -> timedelta | None:
    return datetime.fromtimestamp(time, zone).utcoffset()


def _offset_at_reading(zone: ZoneInfo, reading: int) -> timedelta | None:
    return zone.utcoffset(_EPOCH + timedelta(seconds=reading))


def _distinct_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """Both halves of each distinct pair, and which pair each row is."""
    table, pair_of = number((first << 32 | second).view(np.uint64))
    pairs = table.keys.view(np.int64)
    return pairs >> 32, pairs & 0xFFFF_FFFF, pair_of
