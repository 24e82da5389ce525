"""Each user's own regions: their most visited venue with all that is near it, then the next of the rest."""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Row, Rows, Sparse, inner, kernel
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, local_time
from sojourn.models.uhli.sphere import squared_km

REGION_KM = 100.0
FADE_DAYS = 90  # a day fades by a factor of e in this time
_MOST_REGIONS = 32  # of one user; the least visited are left out

OWN_REGION = np.dtype(
    [
        ("first_time", "<i8"),
        ("last_time", "<i8"),
        ("recent_days", "<f8"),  # `days`, each faded by its age at `last_time`
        ("popularity", "<f8"),  # summed over its venues
        ("user", "<i4"),
        ("centre", "<i4"),  # the most visited venue
        ("venues", "<i4"),
        ("checkins", "<i4"),
        ("days", "<i4"),  # local days with a check-in
        ("weeks", "<i4"),  # the fewest stretches of seven days that hold them all
        ("last_day", "<i4"),
        ("week_ends", "<i4"),
    ]
)


class OwnRegions(NamedTuple):
    starts: Ints  # user `u` has the rows from `starts[u]` up to `starts[u + 1]`
    rows: Rows
    region_of: Ints  # by entry of the visits: its row, or `ABSENT`


def find_own_regions(dataset: Dataset, points: Floats, popularity: Floats) -> OwnRegions:
    """`points` and `popularity` are by venue."""
    visits = dataset.interactions.visits
    rows = np.zeros(np.minimum(np.diff(visits.starts), _MOST_REGIONS).sum(), OWN_REGION)
    regions = OwnRegions(np.zeros_like(visits.starts), rows, np.full_like(visits.columns, ABSENT))
    _fill(dataset, points, popularity, regions, np.empty(len(points), np.int32))
    return regions._replace(rows=rows[: regions.starts[-1]])


@kernel
def _fill(dataset: Dataset, points: Floats, popularity: Floats, regions: OwnRegions, by_venue: Ints) -> None:
    _, starts, checkins = dataset.trajectories
    visits = dataset.interactions.visits
    for user in range(len(starts) - 1):
        _group_venues(visits, user, points, regions)
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            venue, region = visits.columns[entry], regions.region_of[entry]
            by_venue[venue] = region
            if region != ABSENT:
                regions.rows[region].venues += 1
                regions.rows[region].popularity += popularity[venue]
        for row in range(starts[user], starts[user + 1]):
            region = by_venue[dataset.venue_of[row]]
            if region != ABSENT:
                _add_checkin(regions.rows[region], checkins[row])


@inner
def _group_venues(visits: Sparse, user: int, points: Floats, regions: OwnRegions) -> None:
    count = regions.starts[user]
    while count < regions.starts[user] + _MOST_REGIONS:
        centre, most = ABSENT, 0.0
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            if regions.region_of[entry] == ABSENT and visits.values[entry] > most:
                centre, most = visits.columns[entry], visits.values[entry]
        if centre == ABSENT:
            break
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            unplaced = regions.region_of[entry] == ABSENT
            if unplaced and squared_km(points[centre], points[visits.columns[entry]]) < REGION_KM**2:
                regions.region_of[entry] = count
        regions.rows[count].user, regions.rows[count].centre = user, centre
        count += 1
    regions.starts[user + 1] = count


@inner
def _add_checkin(region: Row, checkin: Row) -> None:
    day, is_first = local_time(checkin) // DAY, region.checkins == 0
    if is_first:
        region.first_time = checkin.time
    if is_first or day >= region.week_ends:
        region.weeks += 1
        region.week_ends = day + 7
    if is_first or day != region.last_day:
        region.days += 1
        region.recent_days = region.recent_days * math.exp(-abs(day - region.last_day) / FADE_DAYS) + 1
    region.last_time, region.last_day = checkin.time, day
    region.checkins += 1
