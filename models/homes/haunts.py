"""A haunt is a venue as one user knows it: how often they come, since when, and at which times."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Row, Rows, distinct, inner, kernel, starts_of
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import DAY, HOUR
from sojourn.models.homes.residence import Residents
from sojourn.models.homes.signals import Signal, waking_time

_BLOCK_CHECKINS = 30_000  # the features of a block fit in the processor's cache
_SIGNALS = len(Signal)

# Days are counted along the user's own active days, so that a pause makes nothing look abandoned.
HAUNT = np.dtype(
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


class Haunts(NamedTuple):
    """Some users' haunts: the `u`th has those from `starts[u]` up to `starts[u + 1]`, and at least one."""

    starts: Ints
    rows: Rows
    features: Floats  # haunt by feature

    def total(self, values: Floats) -> Floats:
        """The sum over each haunt's user, by haunt."""
        return np.repeat(np.add.reduceat(values, self.starts[:-1]), np.diff(self.starts), axis=0)


def find_haunts(residents: Residents, signals: Ints) -> Iterator[Haunts]:
    """Everybody's haunts in their region, a block of users at a time. The features count each signal."""
    dataset = residents.dataset
    starts, visits = dataset.trajectories.starts, dataset.interactions.visits
    edges = distinct(
        np.searchsorted(starts, np.append(np.arange(0, starts[-1], _BLOCK_CHECKINS), starts[-1]))
    )
    haunt_of = np.empty(len(residents.points), np.int32)
    for first, last in pairwise(edges):
        room = np.count_nonzero(residents.in_region[visits.starts[first] : visits.starts[last]])
        rows, counts = np.zeros(room, HAUNT), np.zeros((room, _SIGNALS), np.float32)
        sizes = np.empty(last - first, np.int64)
        _tally(residents, signals, first, haunt_of, sizes, rows, counts)
        labelled = 2 * rows["home_labels"] >= rows["checkins"]
        rows["role"] = np.where(labelled, Role.HOME, residents.traits.role[rows["venue"]])
        yield Haunts(starts_of(sizes), rows, counts)


@kernel
def _tally(
    residents: Residents, signals: Ints, first: int, haunt_of: Ints, sizes: Ints, rows: Rows, counts: Floats
) -> None:
    done = 0
    for index in range(len(sizes)):
        sizes[index] = _enlist(residents, first + index, haunt_of, rows[done:])
        mine = slice(done, done + sizes[index])
        _count_visits(residents.dataset, first + index, signals, haunt_of, rows[mine], counts[mine])
        done += sizes[index]


@inner
def _enlist(residents: Residents, user: int, haunt_of: Ints, rows: Rows) -> int:
    """Number the user's venues that are in their region, mark the rest with -1, and return how many."""
    visits, size = residents.dataset.interactions.visits, 0
    for entry in range(visits.starts[user], visits.starts[user + 1]):
        venue = visits.columns[entry]
        haunt_of[venue] = -1
        if residents.in_region[entry]:
            haunt_of[venue], rows[size].venue = size, venue
            size += 1
    return size


@inner
def _count_visits(
    dataset: Dataset, user: int, signals: Ints, haunt_of: Ints, rows: Rows, counts: Floats
) -> None:
    _, starts, checkins = dataset.trajectories
    active_days = date = 0
    for row in range(starts[user], starts[user + 1]):
        haunt = haunt_of[dataset.venue_of[row]]
        if haunt >= 0:
            time = waking_time(checkins[row])
            active_days += (active_days == 0) | (time // DAY != date)
            date = time // DAY
            _visit(rows[haunt], active_days, time)
            rows[haunt].home_labels += checkins[row].role == Role.HOME.value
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
    haunt.hours |= 1 << (time % DAY // HOUR)
