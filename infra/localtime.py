"""Local time: the record's offset, else the time zone of its position."""

import numpy as np
import polars as pl

from sojourn.models.arrays import Ints


def utc_offsets(checkins: pl.DataFrame) -> Ints:
    """Minutes from UTC to local time, for each check-in."""
    solar = (checkins["lon"] / 15).round().cast(pl.Int16) * 60
    return np.asarray(checkins["utc_offset_minutes"].fill_null(solar))
