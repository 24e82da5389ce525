"""What makes a record valid, for files and live records alike."""

from enum import StrEnum
from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.models.core.arrays import Bools, Floats
from sojourn.models.core.trajectories import DAY

MAX_RECORD_BYTES = 64 * 1024
MAX_ID_BYTES = 256
MAX_OFFSET_MINUTES = 18 * 60
MAX_STAY = 366 * DAY
END_OF_TIME = 2**33
_NO_TIME = pl.Series("left_at", [None], pl.Int64)  # quicker to repeat than NaN is to cast


class RejectReason(StrEnum):
    """Why a record is rejected. It gets the first that applies, and none quotes the record."""

    NO_VALUE = "the record has no value"
    TOO_LONG = "the record is longer than 64 KiB"
    NOT_JSON = "the record is not a JSON object"
    NOT_A_VISIT = "the record is neither a visit nor a position"
    WRONG_TYPE = "a field is neither text nor a number"
    EXTRA_CELLS = "the row has more cells than the header"
    CUT_SHORT = "the file ends in the middle of the row"
    ROUNDED_ID = "an id is a float too large to hold all its digits"
    NO_USER = "no user id"
    NO_FRIEND = "no friend id"
    NO_VENUE = "no venue id"
    LONG_ID = "an id is longer than 256 bytes"
    BAD_TIME = "no readable date and time"
    TIME_RANGE = "the time is not between 1970 and 2242"
    FUTURE = "the time is more than a day ahead"
    UNLISTED_VENUE = "the venue has no position in the venue file"
    NO_POSITION = "no readable latitude and longitude"
    SWAPPED = "the latitude is out of range: latitude and longitude may be swapped"
    POSITION_RANGE = "the position is out of range"
    NULL_ISLAND = "the position is 0,0"
    BAD_OFFSET = "the UTC offset is not whole minutes within 18 hours"


# Each reason that was checked, and the rows that it applies to.
Checks = list[tuple[RejectReason, Bools]]


class ParsedCheckins(NamedTuple):
    """Check-ins that have been read but not yet validated. A number that is missing is NaN."""

    user_id: pl.Series
    time: Floats
    lat: Floats
    lon: Floats
    venue_id: pl.Series
    category: pl.Series
    utc_offset_minutes: Floats
    left_at: Floats
    venue_name: pl.Series

    def checks(self, now: float = np.inf) -> Checks:
        offset = self.utc_offset_minutes
        return [
            *id_checks({RejectReason.NO_USER: self.user_id, RejectReason.NO_VENUE: self.venue_id}),
            (RejectReason.BAD_TIME, np.isnan(self.time)),
            (RejectReason.TIME_RANGE, (self.time < 0) | (self.time >= END_OF_TIME)),
            (RejectReason.FUTURE, self.time > now + DAY),
            *position_checks(self.lat, self.lon),
            (RejectReason.BAD_OFFSET, (np.abs(offset) > MAX_OFFSET_MINUTES) | (offset > np.floor(offset))),
        ]

    def frame(self) -> pl.DataFrame:
        """The rows in `CHECKIN_SCHEMA`. A check-out that does not follow its check-in is left out."""
        is_stay = (self.left_at >= self.time) & (self.left_at <= self.time + MAX_STAY)
        left_at, no_times = np.where(is_stay, self.left_at, np.nan), _NO_TIME.new_from_index(0, len(is_stay))
        columns = [
            self.user_id.alias("user_id"),
            pl.Series("time", self.time).cast(pl.Int64, strict=False),
            pl.Series("lat", self.lat),
            pl.Series("lon", self.lon),
            self.venue_id.alias("venue_id"),
            self.category.alias("category"),
            pl.Series("utc_offset_minutes", self.utc_offset_minutes).cast(pl.Int16, strict=False),
            pl.Series("left_at", left_at).cast(pl.Int64, strict=False) if is_stay.any() else no_times,
            self.venue_name.alias("venue_name"),
        ]
        return pl.DataFrame(columns)


def id_checks(ids: dict[RejectReason, pl.Series]) -> Checks:
    """Each column of ids comes under the reason for its absence."""
    # A call to polars costs more than a small batch does, so all the columns are measured in one.
    first, *others = ids.values()
    joined = reduce(pl.Series.append, others, first.clone())
    sizes = joined.str.len_bytes().to_numpy().reshape(len(ids), len(first))
    too_long = np.logical_or.reduce(sizes > MAX_ID_BYTES)
    return [*zip(ids, ~(sizes > 0), strict=True), (RejectReason.LONG_ID, too_long)]


def position_checks(lat: Floats, lon: Floats) -> Checks:
    north, east = np.abs(lat), np.abs(lon)
    return [
        (RejectReason.NO_POSITION, np.isnan(north + east)),
        (RejectReason.SWAPPED, (north > 90) & (north <= 180) & (east <= 90)),
        (RejectReason.POSITION_RANGE, (north > 90) | (east > 180)),
        (RejectReason.NULL_ISLAND, north + east == 0),
    ]


def apply_checks(checks: Checks) -> tuple[Bools, list[RejectReason]]:
    """Which rows fail, and the reason for each one that does."""
    failing = np.array([rows for _, rows in checks])
    rejected: Bools = np.logical_or.reduce(failing)
    if not rejected.any():
        return rejected, []
    order = list(RejectReason)
    ranks = np.array([order.index(reason) for reason, _ in checks], np.uint8)
    first = np.where(failing[:, rejected], ranks[:, None], len(order)).min(axis=0)
    return rejected, [order[rank] for rank in first.tolist()]
