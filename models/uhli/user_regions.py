"""The paper's inputs (section III), for all regions at once.

A user region is all that one user did in one region. It stands where the paper, with its single
city, has a user.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Row, Rows, Sparse, group, inner, kernel, transpose
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, local_time
from sojourn.models.uhli.regions import find_regions
from sojourn.models.uhli.sphere import squared_km

USER_REGION = np.dtype(
    [
        ("first_time", "<i8"),
        ("last_time", "<i8"),
        ("range_km", "<f8"),
        ("user", "<i4"),
        ("region", "<i4"),
        ("days", "<i4"),  # local days with a check-in
        ("last_day", "<i4"),
    ]
)


class UserRegions(NamedTuple):
    starts: Ints  # user `u` has the user regions from `starts[u]` up to `starts[u + 1]`
    rows: Rows
    venues: Sparse  # user region by venue: the check-in matrix CI
    visitors: Sparse  # venue by user region: the venue-user matrix VU
    venue_region: Ints
    region_users: Sparse
    region_venues: Sparse

    def span_days(self) -> Floats:
        """The temporal vector T."""
        return np.asarray((self.rows["last_time"] - self.rows["first_time"]) / DAY)

    def best(self, scores: Floats) -> Ints:
        """Each user's row with the highest score; of equals, the earliest."""
        return np.lexsort([-scores, self.rows["user"]])[self.starts[:-1]]


def find_user_regions(dataset: Dataset, points: Floats) -> UserRegions:
    """`points` holds the unit vector of each venue."""
    visits = dataset.interactions.visits
    region_of = find_regions(points, dataset.interactions.venues["visitors"])
    regions = region_of.max(initial=-1) + 1
    starts, rows = np.zeros_like(visits.starts), np.zeros(len(visits.columns), USER_REGION)
    row_of = np.empty_like(visits.columns)
    _split(dataset, region_of, starts, rows, row_of, np.full(regions, ABSENT, np.int32))
    rows = rows[: starts[-1]].copy()

    entries = _members(row_of, len(rows))
    venues = entries._replace(columns=visits.columns.take(entries.columns))
    _measure_ranges(venues, points, rows)
    visitors = transpose(venues, len(region_of))
    by_region = _members(rows["region"], regions), _members(region_of, regions)
    return UserRegions(starts, rows, venues, visitors, region_of, *by_region)


def _members(group_of: Ints, groups: int) -> Sparse:
    return Sparse(*group(np.ascontiguousarray(group_of), groups), np.ones(len(group_of), np.float32))


@kernel
def _split(dataset: Dataset, region_of: Ints, starts: Ints, rows: Rows, row_of: Ints, row_in: Ints) -> None:
    """Fill in the user regions, and the user region of each entry of the visits."""
    trajectories, visits = dataset.trajectories, dataset.interactions.visits
    count = 0
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            region = region_of[dataset.venue_of[row]]
            if row_in[region] < starts[user]:
                row_in[region] = count
                rows[count].user, rows[count].region = user, region
                rows[count].first_time = trajectories.checkins[row].time
                count += 1
            _extend(rows[row_in[region]], trajectories.checkins[row])
        starts[user + 1] = count
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            row_of[entry] = row_in[region_of[visits.columns[entry]]]


@inner
def _extend(user_region: Row, checkin: Row) -> None:
    day = local_time(checkin) // DAY
    if user_region.days == 0 or day != user_region.last_day:
        user_region.days += 1
    user_region.last_time, user_region.last_day = checkin.time, day


@kernel
def _measure_ranges(venues: Sparse, points: Floats, rows: Rows) -> None:
    """The spatial vector S. Two sweeps for the farthest venue stand in for all pairs."""
    for user_region in range(len(rows)):
        end, longest = venues.columns[venues.starts[user_region]], 0.0
        for _ in range(2):
            origin = points[end]
            for entry in range(venues.starts[user_region], venues.starts[user_region + 1]):
                length = squared_km(origin, points[venues.columns[entry]])
                if length > longest:
                    end, longest = venues.columns[entry], length
        rows[user_region].range_km = np.sqrt(longest)
