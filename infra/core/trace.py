"""From valid check-ins in a frame to the packed rows that the engine works on."""

from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdTable, encode, keys_of
from sojourn.infra.core.localtime import utc_offsets
from sojourn.models.core.arrays import Keys, Rows
from sojourn.models.core.geo import E7
from sojourn.models.core.interactions import no_friendships
from sojourn.models.core.roles import role_of
from sojourn.models.core.trajectories import CHECKIN, Trajectories, collect

# Every reader gives these columns, with nulls in the last four only.
CHECKIN_SCHEMA = pl.Schema(
    {
        "user_id": pl.String(),
        "time": pl.Int64(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "venue_id": pl.String(),
        "category": pl.String(),
        "utc_offset_minutes": pl.Int16(),
        "left_at": pl.Int64(),
        "venue_name": pl.String(),
    }
)
FRIENDSHIP_SCHEMA = pl.Schema({"user_id": pl.String(), "friend_id": pl.String()})


class Trace(NamedTuple):
    """A whole data set, ready for replay."""

    trajectories: Trajectories
    friendships: Keys
    users: IdTable
    venues: IdTable


def build_trace(checkins: pl.DataFrame, friendships: pl.DataFrame | None = None) -> Trace:
    user_keys, users = encode(checkins["user_id"])
    venue_keys, venues = encode(checkins["venue_id"])
    pairs = no_friendships()
    if friendships is not None:
        pairs = np.column_stack([encode(friendships[name])[0] for name in FRIENDSHIP_SCHEMA])
    return Trace(collect(user_keys, pack(checkins, venue_keys)), pairs, users, venues)


def pack(checkins: pl.DataFrame, venue_keys: Keys) -> Rows:
    rows = np.zeros(len(checkins), CHECKIN)
    rows["time"] = checkins["time"].to_numpy()
    rows["venue"] = venue_keys
    rows["lat_e7"] = np.rint(checkins["lat"].to_numpy() * E7)
    rows["lon_e7"] = np.rint(checkins["lon"].to_numpy() * E7)
    rows["offset"] = utc_offsets(checkins)
    if checkins["category"].null_count() < len(checkins):
        named = checkins["category"].drop_nulls().unique().to_list()
        which = (
            checkins["category"].cast(pl.Enum(named)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        )
        rows["category"] = np.append(keys_of(named) % 0xFFFF + 1, np.uint64(0))[which]
        rows["role"] = np.array([*map(role_of, named), 0])[which]
    return rows
