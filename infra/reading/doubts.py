"""Signs that valid rows have been misread. Each stops the run and names the flag that puts it right."""

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.localtime import utc_offsets
from sojourn.infra.reading.rules import Fault
from sojourn.infra.reading.sorting import Sorted, refusal
from sojourn.infra.reading.table import Table
from sojourn.models.trajectories import DAY, HOUR

RHYTHM_COLUMNS = ["user_id", "time", "lat", "lon", "utc_offset_minutes"]

_SAMPLE_ROWS = 20_000
_LOOKALIKES = {
    "hours of the day": (0, 24),
    "a spreadsheet's day numbers": (30_000, 60_000),
    "YYYYMMDD": (19_700_101, 21_000_101),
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


def refuse_if_swapped(table: Table, rows: Sorted) -> None:
    """Swapped columns give valid positions within 90 degrees of Greenwich, and rejects beyond."""
    swapped = (rows.rejected["reason"] == Fault.SWAPPED.value).sum()
    if swapped >= max(10, len(rows.valid) / 20) and not (rows.valid["lon"].abs() > 90).any():
        raise refusal(table, rows, Fault.SWAPPED)


def refuse_if_not_epochs(table: Table, checkins: pl.DataFrame) -> None:
    """41002.75 and 20120403 are dates, which as seconds would all fall in 1970."""
    lookalikes = _LOOKALIKES if table.has_header else _LOOKALIKES | {"ids": (0, 10**8)}
    for what, (low, high) in lookalikes.items():
        if len(checkins) and checkins["time"].is_between(low, high).all():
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
