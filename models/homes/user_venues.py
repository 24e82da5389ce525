"""Each user's history at each of their venues: how often they come, since when, and at which times."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Row, Rows, distinct, inner, kernel, starts_of
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import DAY, HOUR
from sojourn.models.homes.checkin_features import CheckinFeature, waking_time
from sojourn.models.homes.home_regions import HomeRegions

_BLOCK_CHECKINS = 30_000  # the features of a block fit in the processor's cache
_CHECKIN_FEATURES = len(CheckinFeature)

# Days are counted along the user's own active days, so that a pause makes nothing look abandoned.
USER_VENUE = np.dtype(
    [
        ("venue", "<i4"),
        ("checkins", "<i4"),
        ("home_labels", "<i4"),  # the user's own check-ins whose category calls it a home
        ("days", "<i4"),
        ("first_day", "<i4"),
        ("last_day", "<i4"),
        ("days_since", "<i4"),
        ("hours", "<i4"),  # a bit for each hour of the day
        ("role", "<i4"),  # the venue's, unless the user's own check-ins call it a home
    ]
)


class UserVenues(NamedTuple):
    """Some users' venues: the `u`th has those from `starts[u]` up to `starts[u + 1]`, and at least one."""

    starts: Ints
    rows: Rows
    features: Floats  # venue by feature

    def total(self, values: Floats) -> Floats:
        """The sum over each venue's user, by venue."""
        return np.repeat(np.add.reduceat(values, self.starts[:-1]), np.diff(self.starts), axis=0)


def find_user_venues(home_regions: HomeRegions, feature_bits: Ints) -> Iterator[UserVenues]:
    """Everybody's venues in their region, a block of users at a time. Features are counts."""
    dataset = home_regions.dataset
    starts, visits = dataset.trajectories.starts, dataset.interactions.visits
    edges = distinct(
        np.searchsorted(starts, np.append(np.arange(0, starts[-1], _BLOCK_CHECKINS), starts[-1]))
    )
    row_of = np.empty(len(home_regions.points), np.int32)
    for first, last in pairwise(edges):
        room = np.count_nonzero(home_regions.in_region[visits.starts[first] : visits.starts[last]])
        rows, counts = np.zeros(room, USER_VENUE), np.zeros((room, _CHECKIN_FEATURES), np.float32)
        sizes = np.empty(last - first, np.int64)
        _tally(home_regions, feature_bits, first, row_of, sizes, rows, counts)
        labelled = 2 * rows["home_labels"] >= rows["checkins"]
        rows["role"] = np.where(labelled, Role.HOME, home_regions.venue_features.role[rows["venue"]])
        yield UserVenues(starts_of(sizes), rows, counts)


@kernel
def _tally(
    home_regions: HomeRegions,
    feature_bits: Ints,
    first: int,
    row_of: Ints,
    sizes: Ints,
    rows: Rows,
    counts: Floats,
) -> None:
    done = 0
    for index in range(len(sizes)):
        sizes[index] = _number_venues(home_regions, first + index, row_of, rows[done:])
        mine = slice(done, done + sizes[index])
        _count_visits(home_regions.dataset, first + index, feature_bits, row_of, rows[mine], counts[mine])
        done += sizes[index]


@inner
def _number_venues(home_regions: HomeRegions, user: int, row_of: Ints, rows: Rows) -> int:
    """Number the user's venues that are in their region, mark the rest with -1, and return how many."""
    visits, size = home_regions.dataset.interactions.visits, 0
    for entry in range(visits.starts[user], visits.starts[user + 1]):
        venue = visits.columns[entry]
        row_of[venue] = -1
        if home_regions.in_region[entry]:
            row_of[venue], rows[size].venue = size, venue
            size += 1
    return size


@inner
def _count_visits(
    dataset: Dataset, user: int, feature_bits: Ints, row_of: Ints, rows: Rows, counts: Floats
) -> None:
    _, starts, checkins = dataset.trajectories
    active_days = date = 0
    for row in range(starts[user], starts[user + 1]):
        user_venue = row_of[dataset.venue_of[row]]
        if user_venue >= 0:
            time = waking_time(checkins[row])
            active_days += (active_days == 0) | (time // DAY != date)
            date = time // DAY
            _visit(rows[user_venue], active_days, time)
            rows[user_venue].home_labels += checkins[row].role == Role.HOME.value
            for feature in range(_CHECKIN_FEATURES):
                counts[user_venue, feature] += np.float32(feature_bits[row] >> feature & 1)
    for user_venue in range(len(rows)):
        rows[user_venue].days_since = active_days - rows[user_venue].last_day


@inner
def _visit(user_venue: Row, day: int, time: int) -> None:
    user_venue.first_day = user_venue.first_day or day
    user_venue.days += user_venue.last_day != day
    user_venue.last_day = day
    user_venue.checkins += 1
    user_venue.hours |= 1 << (time % DAY // HOUR)
