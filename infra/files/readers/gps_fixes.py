"""Rows that have positions but no venues: whether they are GPS fixes, and the stays that they become."""

import polars as pl

from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.models.core.arrays import Floats
from sojourn.models.core.staypoints import find_stays

_FEWEST_STEPS = 20
_USERS_SAMPLED = 50
# On six real check-in traces, at most 37% of a user's rows follow another this soon.
_SHORT_STEP, _SHORT_SHARE = 20 * 60, 0.75


def are_fixes(rows: pl.DataFrame) -> bool:
    """Whether nearly every row follows its user's previous one within minutes."""
    users = rows["user_id"].gather_every(len(rows) // _USERS_SAMPLED + 1)
    sample = rows["user_id", "time"].filter(pl.col("user_id").is_in(users.implode()))
    steps = sample.select(pl.col("time").sort().diff().over("user_id")).filter(pl.col("time") > 0)["time"]
    return len(steps) >= _FEWEST_STEPS and (steps <= _SHORT_STEP).sum() > _SHORT_SHARE * len(steps)


def stays_of(fixes: pl.DataFrame) -> pl.DataFrame:
    """A check-in with a check-out for each stay. Both frames have `CHECKIN_SCHEMA`."""
    fixes = fixes.sort("user_id", "time", "lat", "lon")
    users, times = fixes["user_id"].rle_id().to_numpy(), fixes["time"].to_numpy()
    stays = find_stays(users, times, fixes["lat"].to_numpy(), fixes["lon"].to_numpy())
    venues = name_positions(stays.lat[stays.venue], stays.lon[stays.venue], decimals=5)
    checkins = fixes[stays.first].with_columns(
        lat=stays.lat.round(7), lon=stays.lon.round(7), venue_id=venues, left_at=times[stays.last]
    )
    return checkins.cast(CHECKIN_SCHEMA)


def name_positions(lat: Floats, lon: Floats, decimals: int = 7) -> pl.Series:
    """Venue ids such as `48.8584,2.2945`."""
    north, east = ((pl.Series(at).round(decimals) + 0.0).cast(pl.String).fill_null("") for at in (lat, lon))
    return north + "," + east
