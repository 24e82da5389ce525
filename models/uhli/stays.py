"""The paper's inputs (section III), for all regions at once.

A stay is all that one user did in one region. It stands where the paper, with its single city,
has a user.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Row, Rows, Sparse, group, inner, kernel, transpose
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, local_time
from sojourn.models.uhli.regions import find_regions
from sojourn.models.uhli.sphere import squared_km

STAY = np.dtype(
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


class Stays(NamedTuple):
    starts: Ints  # user `u` has the stays from `starts[u]` up to `starts[u + 1]`
    rows: Rows
    venues: Sparse  # stay by venue: the check-in matrix CI
    visitors: Sparse  # venue by stay: the venue-user matrix VU
    venue_region: Ints
    region_stays: Sparse
    region_venues: Sparse

    def span_days(self) -> Floats:
        """The temporal vector T."""
        return np.asarray((self.rows["last_time"] - self.rows["first_time"]) / DAY)

    def best(self, scores: Floats) -> Ints:
        """Each user's stay with the highest score; of equals, the earliest."""
        return np.lexsort([-scores, self.rows["user"]])[self.starts[:-1]]


def find_stays(dataset: Dataset, points: Floats) -> Stays:
    """`points` holds the unit vector of each venue."""
    visits = dataset.interactions.visits
    region_of = find_regions(points, dataset.interactions.venues["visitors"])
    regions = region_of.max(initial=-1) + 1
    starts, rows = np.zeros_like(visits.starts), np.zeros(len(visits.columns), STAY)
    stay_of = np.empty_like(visits.columns)
    _split(dataset, region_of, starts, rows, stay_of, np.full(regions, ABSENT, np.int32))
    rows = rows[: starts[-1]].copy()

    entries = _members(stay_of, len(rows))
    venues = entries._replace(columns=visits.columns.take(entries.columns))
    _measure_ranges(venues, points, rows)
    visitors = transpose(venues, len(region_of))
    by_region = _members(rows["region"], regions), _members(region_of, regions)
    return Stays(starts, rows, venues, visitors, region_of, *by_region)


def _members(group_of: Ints, groups: int) -> Sparse:
    return Sparse(*group(np.ascontiguousarray(group_of), groups), np.ones(len(group_of), np.float32))


@kernel
def _split(dataset: Dataset, region_of: Ints, starts: Ints, rows: Rows, stay_of: Ints, stay_in: Ints) -> None:
    """Fill in the stays, and the stay of each entry of the interactions's visits."""
    trajectories, visits = dataset.trajectories, dataset.interactions.visits
    count = 0
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            region = region_of[dataset.venue_of[row]]
            if stay_in[region] < starts[user]:
                stay_in[region] = count
                rows[count].user, rows[count].region = user, region
                rows[count].first_time = trajectories.checkins[row].time
                count += 1
            _extend(rows[stay_in[region]], trajectories.checkins[row])
        starts[user + 1] = count
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            stay_of[entry] = stay_in[region_of[visits.columns[entry]]]


@inner
def _extend(stay: Row, checkin: Row) -> None:
    day = local_time(checkin) // DAY
    if stay.days == 0 or day != stay.last_day:
        stay.days += 1
    stay.last_time, stay.last_day = checkin.time, day


@kernel
def _measure_ranges(venues: Sparse, points: Floats, rows: Rows) -> None:
    """The spatial vector S. Two sweeps for the farthest venue stand in for all pairs."""
    for stay in range(len(rows)):
        end, longest = venues.columns[venues.starts[stay]], 0.0
        for _ in range(2):
            origin = points[end]
            for entry in range(venues.starts[stay], venues.starts[stay + 1]):
                length = squared_km(origin, points[venues.columns[entry]])
                if length > longest:
                    end, longest = venues.columns[entry], length
        rows[stay].range_km = np.sqrt(longest)
