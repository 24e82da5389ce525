"""Signs that valid rows have been misread. Each stops the run and names the flag that puts it right."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.localtime import utc_offsets, zones_at
from sojourn.infra.reading.columns import PLACE_FIELDS, unused_times, zone_word
from sojourn.infra.reading.rules import Fault
from sojourn.infra.reading.sorting import Sorted, refusal
from sojourn.infra.reading.table import Block, Table
from sojourn.infra.reading.times import count_days, is_dateless
from sojourn.infra.reading.values import ROUNDED
from sojourn.models.arrays import Floats
from sojourn.models.trajectories import DAY, HOUR

RHYTHM_COLUMNS = ["user_id", "time", "lat", "lon", "utc_offset_minutes"]

_SAMPLE_ROWS = 20_000
_PLACES_LOOKED_UP = 500
_ASTRAY_DEGREES = 0.05  # a few kilometres: more than any error of GPS
_TIME = pl.col("time")
_LOOKALIKES = {
    "hours of the day": _TIME <= 24,
    "a spreadsheet's day numbers": _TIME.is_between(30_000, 60_000),
    "YYYYMMDD": _TIME.is_between(19_700_101, 21_000_101),
    "YYYYMMDDhh": _TIME.is_between(1_990_010_100, 2_100_010_100)
    & (_TIME % 100 < 24)
    & (_TIME % 10**4 < 3200),
    "YYYYMMDDhhmm": _TIME.is_between(199_001_010, 210_001_010),  # read as milliseconds
}
_NIGHT = 2  # check-ins are rarest in the four hours from this one


def refuse_if_not_utc(zoneless: pl.DataFrame) -> None:
    """People sleep at night. If these times are UTC, local night must be a quiet part of the day."""
    # Each user counts once an hour, so a burst does not pass for a rhythm.
    sample = zoneless.filter(pl.struct("user_id", pl.col("time") // HOUR).is_first_distinct())
    if len(sample) < 300 or (sample["time"] // DAY).n_unique() < 3:
        return
    local = sample["time"].to_numpy() + 60 * utc_offsets(sample).astype(np.int64)
    hourly = np.bincount(local % DAY // HOUR, minlength=24) / len(sample)
    windows = np.sum([np.roll(hourly, -hour) for hour in range(4)], axis=0)
    quietest = int(np.argmin(windows))
    if windows[_NIGHT] > 0.08 and windows[_NIGHT] > 3 * windows[quietest]:
        raise SojournError(
            f"the times have no zone, and do not look like UTC: {windows[_NIGHT]:.0%} of check-ins would fall"
            f" between 02:00 and 06:00 local time, and the quietest hours would start at {quietest:02}:00;"
            " give --timezone local, a zone such as --timezone Europe/Paris, or --timezone UTC"
        )


def refuse_if_only_dates(zoneless: pl.DataFrame) -> None:
    """pandas and spreadsheets give a date with no time of day the time 00:00."""
    if len(zoneless) >= 20 and (zoneless["time"] % DAY == 0).all():
        raise SojournError(
            "every time is midnight, so the column seems to hold only dates; choose one with times of day"
            " with --column timestamp=NAME, or give --timezone UTC to use it"
        )


def refuse_if_dates_do_not_fit(
    cells: pl.DataFrame, seconds: Floats, block: Block, columns: Mapping[str, int]
) -> None:
    time, date = (block.names[columns[field]] for field in ("timestamp", "date"))
    # pandas gives today's date to a time of day that has none.
    read = seconds[np.isfinite(seconds)]
    if len(read) > len(seconds) / 2 and np.ptp(read) < DAY and count_days(cells["date"]) > 3:
        raise SojournError(
            f"{time!r} falls on one day, but {date!r} on many: leave the date out of {time!r},"
            " or ignore the dates with --column date=-"
        )
    others = unused_times(block.names, columns)
    if others and zone_word(time) == "utc" != zone_word(date) and is_dateless(cells["timestamp"]).any():
        raise SojournError(
            f"{date!r} may go with {others[0]!r}, not {time!r}:"
            " choose with --column timestamp=NAME --column date=NAME"
        )


def refuse_if_swapped(table: Table, rows: Sorted) -> None:
    """Swapped columns give valid positions within 90 degrees of Greenwich, and rejects beyond."""
    swapped = (rows.rejected["reason"] == Fault.SWAPPED.value).sum()
    if swapped >= max(10, len(rows.valid) / 20) and not (rows.valid["lon"].abs() > 90).any():
        raise refusal(table, rows, Fault.SWAPPED)


def refuse_if_swapped_into_the_sea(table: Table, rows: pl.DataFrame, chosen: Mapping[str, str]) -> None:
    """Swapped, New York lies in Antarctica and Paris in the Indian Ocean. Chosen columns are trusted."""
    if not chosen.keys().isdisjoint(PLACE_FIELDS):
        return
    places = _spread(rows.select("lat", "lon"), _PLACES_LOOKED_UP).unique()
    lat, lon = (degrees.to_numpy() for degrees in places)
    if len(places) < 10 or np.abs(lon).max() > 90:
        return
    # Ships stay at sea, but then so do most of their mirror images.
    if _share_on_land(lat, lon) < 0.5 and _share_on_land(lon, lat) > 0.9:
        raise SojournError(
            f"{table.name}: most positions are at sea or in Antarctica, so latitude and longitude seem"
            " swapped; name or number both with --column lat=COLUMN --column lon=COLUMN"
        )


def refuse_if_offsets_are_not_minutes_east(table: Table, checkins: pl.DataFrame) -> None:
    """JavaScript's getTimezoneOffset counts from local time to UTC, and a spreadsheet saves -0400 as -400."""
    sample = _spread(checkins.select(RHYTHM_COLUMNS), _PLACES_LOOKED_UP).filter(
        pl.col("utc_offset_minutes") != 0
    )
    if len(sample) < 10:
        return
    found = utc_offsets(sample.with_columns(utc_offset_minutes=None))
    as_hhmm = found + (100 - 60) * np.trunc(found / 60)
    lookalikes = {
        "have the opposite sign to the time zones of the positions": -found,
        "look like hours and minutes that have lost a leading zero": as_hhmm,
    }
    for fault, offsets in lookalikes.items():
        if np.mean(sample["utc_offset_minutes"].to_numpy() == offsets) > 0.5:
            raise SojournError(
                f"{table.name}: the UTC offsets {fault}; ignore them with --column utc_offset_minutes=-"
            )


def refuse_if_ids_are_rounded(table: Table, checkins: pl.DataFrame) -> None:
    for field in ("user_id", "venue_id"):
        ids = _spread(checkins.select(field), _SAMPLE_ROWS)[field]
        if ids.str.contains(ROUNDED).sum() > len(ids) / 2:
            raise SojournError(
                f"{table.name}: a spreadsheet has rounded {field} to numbers such as 1.23457E+18, which"
                " merges different ids; export the file again with that column as text"
            )


def refuse_if_not_epochs(table: Table, checkins: pl.DataFrame) -> None:
    """41002.75 and 20120403 are dates, which as seconds would all fall in 1970."""
    lookalikes = _LOOKALIKES if table.has_header else _LOOKALIKES | {"ids": _TIME <= 10**8}
    times = _spread(checkins.select("time"), _SAMPLE_ROWS)
    for what, looks_so in lookalikes.items():
        if len(times.filter(looks_so)) > 0.9 * len(times):
            raise SojournError(
                f"{table.name}: the times look like {what}, not seconds since 1970; save them as a date and"
                " a time of day, or choose another column with --column"
            )


def refuse_if_users_stand_still(table: Table, checkins: pl.DataFrame) -> None:
    """Some exports, such as UMN's Foursquare data, give the position of the user's profile in each row."""
    position = pl.struct("lat", "lon")
    users = (
        checkins.head(_SAMPLE_ROWS)
        .group_by("user_id")
        .agg(venues=pl.col("venue_id").n_unique(), positions=position.n_unique(), first=position.first())
        .filter(pl.col("venues") > 1)
    )
    if (
        len(users) >= 5
        and (users["positions"] == 1).sum() > 0.9 * len(users)
        and users["first"].n_unique() > 1
    ):
        raise SojournError(
            f"{table.name}: users keep one position as they move between venues, so the positions are not"
            " the venues'; give the file of venue positions with --venues FILE"
        )


def refuse_if_venues_are_names(table: Table, checkins: pl.DataFrame) -> None:
    """A column of names, such as Home or Starbucks, would make one venue of many places."""
    lat, lon = (pl.col(name) - pl.col(name).first().over("venue_id") for name in ("lat", "lon"))
    sample = _spread(checkins.select("user_id", "venue_id", "lat", "lon"), _SAMPLE_ROWS)
    astray = sample.filter(lat.abs() + lon.abs() > _ASTRAY_DEGREES, ~pl.col("venue_id").str.contains("[0-9]"))
    if len(astray) >= max(20, len(sample) / 20) and astray["user_id"].n_unique() > 1:
        raise SojournError(
            f"{table.name}: many venue ids recur at places far apart, so they seem to be names; let positions"
            " name the venues with --column venue_id=-, or give each id one position with --venues FILE"
        )


def refuse_if_friends_are_lists(table: Table, friendships: pl.DataFrame) -> None:
    users, friends = (ids.str.contains("[,;|]").sum() for ids in _spread(friendships, _SAMPLE_ROWS))
    if not users and friends > min(len(friendships), _SAMPLE_ROWS) / 10:
        raise SojournError(f"{table.name}: rows seem to list several friends; give one pair a row")


def _spread(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """At most so many rows, from first to last."""
    return rows.gather_every(len(rows) // size + 1)


def _share_on_land(lat: Floats, lon: Floats) -> float:
    zones = zones_at(lat, lon)
    is_land = np.array([not name.startswith(("Etc/", "Antarctica/")) for name in zones.names])
    return float(is_land[zones.numbers].mean())
