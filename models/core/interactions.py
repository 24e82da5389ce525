"""What every model starts from: the venues, who visits them how often, and who is whose friend."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Keys, Row, Rows, Sparse, distinct, inner, kernel, starts_of
from sojourn.models.core.keys import ABSENT, KeyTable, find_all, number
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.core.venues import VenueTable, group_venues


class Interactions(NamedTuple):
    """Users are numbered as in the trajectories, and venues as their ids first appear in them."""

    user_table: KeyTable
    venue_table: VenueTable
    venues: Rows
    visits: Sparse  # user by venue: check-ins. Each row is in order of first visit.
    friends: Sparse  # user by user, symmetric, among users with check-ins. Each row is sorted.
    latest: int  # the time that the feed has reached; a few wrong clocks cannot move it


class Dataset(NamedTuple):
    """The input of a refit."""

    trajectories: Trajectories
    venue_of: Ints  # the venue number of each check-in
    interactions: Interactions


def no_friendships() -> Keys:
    return np.empty((0, 2), np.uint64)


def build_dataset(trajectories: Trajectories, friendships: Keys) -> Dataset:
    """Count the trajectories. `friendships` holds pairs of user keys, in either direction."""
    user_table, _ = number(trajectories.users)
    venue_table, venues, venue_of = group_venues(trajectories)
    visits = Sparse(
        np.zeros_like(trajectories.starts), np.empty_like(venue_of), np.empty(len(venue_of), np.float32)
    )
    labels = np.zeros(len(venue_of), np.uint32)
    _count(trajectories, venue_of, venues, visits, labels, np.full(len(venues), ABSENT))
    pairs = visits.starts[-1]
    visits = Sparse(visits.starts, visits.columns[:pairs].copy(), visits.values[:pairs].copy())
    _vote_on_categories(venues, visits.columns, labels[:pairs])
    friends = _friend_graph(user_table, friendships)
    last_seen = np.sort(trajectories.checkins["time"][trajectories.starts[1:] - 1])
    latest = int(last_seen[len(last_seen) * 9 // 10]) if len(last_seen) else 0
    return Dataset(
        trajectories, venue_of, Interactions(user_table, venue_table, venues, visits, friends, latest)
    )


@kernel
def _count(
    trajectories: Trajectories, venue_of: Ints, venues: Rows, visits: Sparse, labels: Rows, entry_of: Ints
) -> None:
    """`labels` gets, for each entry of `visits`, the last category and role that the user gave the venue."""
    entries = 0
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            checkin, venue = trajectories.checkins[row], venue_of[row]
            _add_checkin(venues[venue], checkin)
            if entry_of[venue] < visits.starts[user]:
                entry_of[venue] = entries
                visits.columns[entries] = venue
                visits.values[entries] = 0
                venues[venue].visitors += 1
                entries += 1
            visits.values[entry_of[venue]] += 1
            if checkin.category:
                labels[entry_of[venue]] = checkin.category << 8 | checkin.role
        visits.starts[user + 1] = entries


@inner
def _add_checkin(venue: Row, checkin: Row) -> None:
    if venue.checkins == 0 or checkin.time < venue.first_time:
        venue.first_time = checkin.time
    venue.home_labels += checkin.role == Role.HOME.value
    venue.checkins += 1


def _vote_on_categories(venues: Rows, visited: Ints, labels: Rows) -> None:
    """A venue takes the category that most visitors give it. One alone speaks only for themselves."""
    ballots, ballot_of = number((visited.astype(np.uint64) << 24 | labels).compress(labels > 0))
    cast, winners = ballots.keys.view(np.int64), np.zeros(len(venues), np.int64)
    np.maximum.at(winners, cast >> 24, np.bincount(ballot_of) << 24 | cast & 0xFFFFFF)
    winners *= winners >> 24 >= np.minimum(venues["visitors"], 2)
    venues["category"], venues["role"] = winners >> 8 & 0xFFFF, winners & 0xFF


def _friend_graph(user_table: KeyTable, friendships: Keys) -> Sparse:
    first, second = find_all(user_table, friendships.ravel()).astype(np.int64).reshape(-1, 2).T
    real = (first != ABSENT) & (second != ABSENT) & (first != second)
    links = distinct(np.concatenate([(first << 32 | second)[real], (second << 32 | first)[real]]))
    starts = starts_of(np.bincount(links >> 32, minlength=len(user_table.keys)))
    return Sparse(starts, links.astype(np.int32), np.ones(len(links), np.float32))
