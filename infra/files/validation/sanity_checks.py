"""Signs that valid rows have been misread. Each stops the run and names the flag that puts it right."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from sojourn.infra.core.localtime import utc_offsets, zones_at
from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import PLACE_FIELDS, Columns, zone_word
from sojourn.infra.files.readers.table import Table
from sojourn.infra.files.readers.times import CLOCK, is_dateless
from sojourn.infra.files.validation.rejects import Validated, refusal
from sojourn.infra.files.validation.rules import RejectReason
from sojourn.models.core.arrays import Floats
from sojourn.models.core.trajectories import DAY, HOUR

_SAMPLE_ROWS = 20_000
_PLACES_LOOKED_UP = 500
_TIME = pl.col("time")
_LOOKALIKES = {
    "ids, day numbers, YYYYMMDD or a count from zero": (_TIME < 10**9) & (_TIME.min() < 10**8),
    "YYYYMMDDhh": _TIME.is_between(1_990_010_100, 21 * 10**8) & (_TIME % 100 < 24) & (_TIME % 10**4 < 3200),
    "YYYYMMDDhhmm": _TIME.is_between(199_001_010, 210_001_010),  # read as milliseconds
}
_NIGHT = 2  # check-ins are rarest in the four hours from this one


def odd_rhythm(checkins: pl.DataFrame) -> str | None:
    """People sleep at night. If these times are right, local night is a quiet part of the day."""
    # Each user counts once an hour, so a burst does not pass for a rhythm.
    sample = _sample(checkins, 5000).filter(pl.struct("user_id", _TIME // HOUR).is_first_distinct())
    if len(sample) < 300 or (sample["time"] // DAY).n_unique() < 3:
        return None
    local = sample["time"].to_numpy() + 60 * utc_offsets(sample).astype(np.int64)
    hourly = np.bincount(local % DAY // HOUR, minlength=24) / len(sample)
    windows = np.sum([np.roll(hourly, -hour) for hour in range(4)], axis=0)
    night = f"{windows[_NIGHT]:.0%} of check-ins fall between 02:00 and 06:00 local time"
    is_odd = windows[_NIGHT] > max(0.08, 3 * windows.min())
    return f"{night}, and the quietest hours start at {windows.argmin():02}:00" if is_odd else None


def refuse_if_not_utc(zoneless: pl.DataFrame) -> None:
    # pandas and spreadsheets give a date with no time of day the time 00:00.
    if len(zoneless) >= 20 and (zoneless["time"] % DAY == 0).all():
        advice = "choose times of day with --column timestamp=NAME, or accept these with --timezone UTC"
        raise SojournError(f"every time is midnight, so the column seems to hold only dates; {advice}")
    if rhythm := odd_rhythm(zoneless):
        advice = "give --timezone local, a zone such as --timezone Europe/Paris, or --timezone UTC"
        raise SojournError(f"the times have no zone, and if they are UTC, {rhythm}; {advice}")


def refuse_if_dates_do_not_fit(cells: pl.DataFrame, seconds: Floats, columns: Columns) -> None:
    time, date, others = columns.name("timestamp"), columns.name("date"), columns.other_times()
    # pandas gives today's date to a time of day that has none.
    read, days = seconds[np.isfinite(seconds)], cells["date"].unique().cast(str).str.replace(CLOCK, "")
    if len(read) > len(seconds) / 2 and np.ptp(read) < DAY and days.n_unique() > 3:
        advice = f"leave the date out of {time!r}, or ignore the dates with --column date=-"
        raise SojournError(f"{time!r} falls on one day, but {date!r} on many: {advice}")
    if others and zone_word(time) == "utc" != zone_word(date) and is_dateless(cells["timestamp"]).any():
        advice = "choose with --column timestamp=NAME --column date=NAME"
        raise SojournError(f"{date!r} may go with {others[0]!r}, not {time!r}: {advice}")


def refuse_if_swapped(table: Table, rows: Validated, chosen: Mapping[str, str]) -> None:
    """Swapped, Tokyo is out of range, New York lies in Antarctica and Paris in the Indian Ocean."""
    swapped = (rows.rejected["reason"] == RejectReason.SWAPPED.value).sum()
    if rows.valid.is_empty() or (rows.valid["lon"].abs() > 90).any():
        return
    if swapped >= max(10, len(rows.valid) / 20):
        raise refusal(table, rows, RejectReason.SWAPPED)
    lat, lon = _sample(rows.valid["lat", "lon"], _PLACES_LOOKED_UP).unique().to_numpy().T
    # Ships stay at sea, but then so do most of their mirror images. Chosen columns are trusted.
    if not chosen.keys() & PLACE_FIELDS and _share_on_land(lat, lon) < 0.5 and _share_on_land(lon, lat) > 0.9:
        advice = "latitude and longitude seem swapped; name both with --column lat=COLUMN --column lon=COLUMN"
        raise SojournError(f"most positions are at sea or in Antarctica, so {advice}")


def refuse_if_offsets_are_not_minutes_east(checkins: pl.DataFrame) -> None:
    """JavaScript's getTimezoneOffset counts from local time to UTC, and a spreadsheet saves -0400 as -400."""
    sample = _sample(checkins, _PLACES_LOOKED_UP).filter(pl.col("utc_offset_minutes") != 0)
    if len(sample) < 10:
        return
    found = utc_offsets(sample.with_columns(utc_offset_minutes=None))
    lookalikes = {
        "have the opposite sign to the time zones of the positions": -found,
        "look like hours and minutes that have lost a leading zero": found + 40 * np.trunc(found / 60),
    }
    for what, offsets in lookalikes.items():
        if np.mean(sample["utc_offset_minutes"].to_numpy() == offsets) > 0.5:
            raise SojournError(f"the UTC offsets {what}; ignore them with --column utc_offset_minutes=-")


def refuse_if_numbers_mislead(checkins: pl.DataFrame) -> None:
    """1.23457E+18 stands for many ids. 41002.75 and 20120403 are dates, but as seconds fall in 1970."""
    sample = _sample(checkins, 2000)
    for field in ("user_id", "venue_id"):
        if sample[field].str.contains(r"^[0-9][.,][0-9]+[Ee]\+[0-9]{2}$").sum() > len(sample) / 2:
            raise SojournError(f"a program has rounded {field}, as in 1.23457E+18; export it as text")
    for what, looks_so in _LOOKALIKES.items():
        if sample.select(looks_so.sum()).item() > 0.9 * len(sample):
            advice = "save them as a date and a time of day, or choose another column with --column"
            raise SojournError(f"the times look like {what}, not seconds since 1970; {advice}")


def refuse_if_times_are_of_import(checkins: pl.DataFrame, column: str) -> None:
    """`created_at` may be when a row was stored. Then users seem to move faster than any aircraft."""
    degrees = (pl.col("lat").diff().abs() + pl.col("lon").diff().abs()).sum()
    users = checkins.head(_SAMPLE_ROWS).sort("time").group_by("user_id")
    moves = users.agg(fast=pl.when(pl.len() >= 10).then(degrees > 0.005 * (_TIME.max() - _TIME.min())))
    if moves["fast"].sum() > moves["fast"].count() / 2:
        raise SojournError(f"{column!r} seems to be when rows were stored; give --column timestamp=NAME")


def refuse_if_users_stand_still(checkins: pl.DataFrame) -> None:
    """Some exports, such as UMN's Foursquare data, give the position of the user's profile in each row."""
    position = pl.struct("lat", "lon")
    rows = checkins.head(_SAMPLE_ROWS).group_by("user_id")
    users = rows.agg(pl.n_unique("venue_id"), still=position.n_unique() == 1, first=position.first())
    users = users.filter(pl.col("venue_id") > 1)
    if len(users) >= 5 and users["still"].sum() > 0.9 * len(users) and users["first"].n_unique() > 1:
        advice = "give the file of venue positions with --venues FILE"
        raise SojournError(f"users keep one position as they move between venues; {advice}")


def refuse_if_friends_are_lists(friendships: pl.DataFrame) -> None:
    users, friends = (ids.str.contains("[,;|]").sum() for ids in _sample(friendships, _SAMPLE_ROWS))
    if not users and friends > min(len(friendships), _SAMPLE_ROWS) / 10:
        raise SojournError("rows seem to list several friends; give one pair a row")


def _sample(rows: pl.DataFrame, size: int) -> pl.DataFrame:
    """At most so many rows, from first to last."""
    return rows.gather_every(len(rows) // size + 1)


def _share_on_land(lat: Floats, lon: Floats) -> float:
    names, numbers = zones_at(lat, lon)
    return float(np.array([not name.startswith(("Etc/", "Antarctica/")) for name in names])[numbers].mean())
