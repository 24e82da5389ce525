"""A haunt is a venue as one user knows it. Here each gets the features that the weights apply to."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats, Ints, Row, Rows, distinct, inner, kernel, starts_of
from sojourn.models.census import Survey
from sojourn.models.homes.residence import Residents
from sojourn.models.homes.signals import Signal, waking_time
from sojourn.models.homes.surroundings import Traits
from sojourn.models.roles import Role
from sojourn.models.trajectories import DAY, HOUR
from sojourn.models.uhli.sphere import squared_km

_BLOCK_CHECKINS = 30_000  # the features of a block fit in the processor's cache
_REACH_KM = 80.0  # beyond the venue nearest to the user's centre; what is further is a trip
_TRIAL_DAYS = 21  # a younger habit may be a stay with friends, not a move
_SIGNALS = len(Signal)
# A column for each role. A category that no keyword matches may mean "home" in another language,
# so it shares the column of no category.
_ROLE_FEATURES = np.eye(len(Role), dtype=np.float32)
_ROLE_FEATURES[Role.OTHER] = _ROLE_FEATURES[Role.UNKNOWN]

# Days are counted along the user's own active days, so that a pause makes nothing look abandoned.
HAUNT = np.dtype(
    [
        ("venue", "<i4"),
        ("checkins", "<i4"),
        ("days", "<i4"),
        ("first_day", "<i4"),
        ("last_day", "<i4"),
        ("days_since", "<i4"),
        ("hours", "<i4"),  # a bit for each three hours of the day
    ]
)


class Haunts(NamedTuple):
    """Some users' haunts: the `u`th has those from `starts[u]` up to `starts[u + 1]`, and at least one."""

    starts: Ints
    rows: Rows
    features: Floats  # haunt by feature

    def total(self, values: Floats) -> Floats:
        """The sum over each haunt's user, by haunt."""
        return np.repeat(np.add.reduceat(values, self.starts[:-1]), np.diff(self.starts), axis=0)


def find_haunts(residents: Residents, signals: Ints) -> Iterator[Haunts]:
    """Everybody's haunts near their centre, a block of users at a time."""
    survey = residents.survey
    starts, visits = survey.trajectories.starts, survey.census.visits
    edges = distinct(
        np.searchsorted(starts, np.append(np.arange(0, starts[-1], _BLOCK_CHECKINS), starts[-1]))
    )
    haunt_of = np.empty(len(residents.points), np.int32)
    for first, last in pairwise(edges):
        room = visits.starts[last] - visits.starts[first]
        rows, counts = np.zeros(room, HAUNT), np.zeros((room, _SIGNALS), np.float32)
        sizes = np.empty(last - first, np.int64)
        _tally(residents, signals, first, haunt_of, sizes, rows, counts)
        found = sizes.sum()
        yield _describe(Haunts(starts_of(sizes), rows[:found], counts[:found]), residents.traits)


def _describe(haunts: Haunts, traits: Traits) -> Haunts:
    """Turn the counts of signals into features."""
    rows, sizes = haunts.rows, np.diff(haunts.starts)
    checkins, days = rows["checkins"].astype(np.float32), rows["days"].astype(np.float32)
    company = np.repeat(sizes, sizes).astype(np.float32)
    crowds = traits.crowds.take(rows["venue"], axis=0)
    habits = [
        np.log(days),
        checkins / haunts.total(checkins),
        np.log(np.bitwise_count(rows["hours"]).astype(np.float32)),
        *_signs_of_a_move(rows, days),
        np.log(company),
        np.exp(-crowds[:, 0]),
    ]
    rates = haunts.features / (checkins + 1)[:, None]
    features = [
        rates,
        rates * (np.log(days) / 2)[:, None],  # a rate means more over many days
        np.array(habits, np.float32).T,
        # Against the user's other haunts, so that the size of the feed and of the city cancel out.
        crowds - haunts.total(crowds) / company[:, None],
        _ROLE_FEATURES.take(traits.role[rows["venue"]], axis=0),
    ]
    return haunts._replace(features=np.concatenate(features, axis=1))


def _signs_of_a_move(rows: Rows, days: Floats) -> list[Floats]:
    first, last, since = (rows[name].astype(np.float32) for name in ("first_day", "last_day", "days_since"))
    today, age = last + since, last + since - first
    missed = days * since / (last - first + 20)  # what the old habit would have brought since
    projected = days * (today + 10) / (age + 10)  # had the habit been there from the start
    on_trial = np.maximum(1 - age / _TRIAL_DAYS, 0) * np.log((today + 10) / (age + 10))
    return [np.log(1 + missed / 4), np.log(projected), 2 * since / (today + 5), on_trial]


@kernel
def _tally(
    residents: Residents, signals: Ints, first: int, haunt_of: Ints, sizes: Ints, rows: Rows, counts: Floats
) -> None:
    done = 0
    for index in range(len(sizes)):
        sizes[index] = _enlist(residents, first + index, haunt_of, rows[done:])
        mine = slice(done, done + sizes[index])
        _count_visits(residents.survey, first + index, signals, haunt_of, rows[mine], counts[mine])
        done += sizes[index]


@inner
def _enlist(residents: Residents, user: int, haunt_of: Ints, rows: Rows) -> int:
    """Number the user's venues that are within reach, mark the rest with -1, and return how many."""
    visits, centre = residents.survey.census.visits, residents.centres[user]
    venues = visits.columns[visits.starts[user] : visits.starts[user + 1]]
    nearest, size = np.inf, 0
    for venue in venues:
        nearest = min(nearest, squared_km(centre, residents.points[venue]))
    reach = (np.sqrt(nearest) + _REACH_KM) ** 2
    for venue in venues:
        haunt_of[venue] = -1
        if squared_km(centre, residents.points[venue]) <= reach:
            haunt_of[venue], rows[size].venue = size, venue
            size += 1
    return size


@inner
def _count_visits(
    survey: Survey, user: int, signals: Ints, haunt_of: Ints, rows: Rows, counts: Floats
) -> None:
    _, starts, checkins = survey.trajectories
    active_days = date = 0
    for row in range(starts[user], starts[user + 1]):
        haunt = haunt_of[survey.venue_of[row]]
        if haunt >= 0:
            time = waking_time(checkins[row])
            active_days += (active_days == 0) | (time // DAY != date)
            date = time // DAY
            _visit(rows[haunt], active_days, time)
            for signal in range(_SIGNALS):
                counts[haunt, signal] += np.float32(signals[row] >> signal & 1)
    for haunt in range(len(rows)):
        rows[haunt].days_since = active_days - rows[haunt].last_day


@inner
def _visit(haunt: Row, day: int, time: int) -> None:
    haunt.first_day = haunt.first_day or day
    haunt.days += haunt.last_day != day
    haunt.last_day = day
    haunt.checkins += 1
    haunt.hours |= 1 << (time % DAY // (3 * HOUR))
