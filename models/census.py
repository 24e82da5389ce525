"""What every model starts from: the venues, who visits them how often, and who is whose friend."""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Ints, Keys, Row, Rows, Sparse, distinct, inner, kernel, starts_of
from sojourn.models.keys import ABSENT, KeyTable, find_all, number
from sojourn.models.roles import Role
from sojourn.models.trajectories import Trajectories

VENUE = np.dtype(
    [
        ("venue", "<u8"),
        ("first_time", "<i8"),
        ("lat_e7", "<i4"),
        ("lon_e7", "<i4"),
        ("checkins", "<i4"),
        ("visitors", "<i4"),
        ("category", "<u2"),
        ("role", "u1"),
    ]
)


class Census(NamedTuple):
    """Users are numbered as in the trajectories, and venues as they first appear in them."""

    user_table: KeyTable
    venue_table: KeyTable
    venues: Rows
    visits: Sparse  # user by venue: check-ins. Each row is in order of first visit.
    friends: Sparse  # user by user, symmetric, among users with check-ins. Each row is sorted.


class Survey(NamedTuple):
    """The input of a refit."""

    trajectories: Trajectories
    venue_of: Ints  # the venue number of each check-in
    census: Census


def no_friendships() -> Keys:
    return np.empty((0, 2), np.uint64)


def take_survey(trajectories: Trajectories, friendships: Keys) -> Survey:
    """Count the trajectories. `friendships` holds pairs of user keys, in either direction."""
    user_table, _ = number(trajectories.users)
    venue_table, venue_of = number(np.ascontiguousarray(trajectories.checkins["venue"]))
    venues = np.zeros(len(venue_table.keys), VENUE)
    visits = Sparse(
        np.zeros_like(trajectories.starts), np.empty_like(venue_of), np.empty(len(venue_of), np.float32)
    )
    _count(trajectories, venue_of, venues, visits, np.full(len(venues), ABSENT))
    pairs = visits.starts[-1]
    visits = Sparse(visits.starts, visits.columns[:pairs].copy(), visits.values[:pairs].copy())
    friends = _friend_graph(user_table, friendships)
    return Survey(trajectories, venue_of, Census(user_table, venue_table, venues, visits, friends))


def pin_venues(survey: Survey) -> None:
    """Move every check-in, in place, to its venue's position: that of the earliest check-in there."""
    for field in ("lat_e7", "lon_e7"):
        survey.trajectories.checkins[field] = np.ascontiguousarray(survey.census.venues[field])[
            survey.venue_of
        ]


@kernel
def _count(trajectories: Trajectories, venue_of: Ints, venues: Rows, visits: Sparse, entry_of: Ints) -> None:
    entries = 0
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            venue = venue_of[row]
            _describe(venues[venue], trajectories.checkins[row])
            if entry_of[venue] < visits.starts[user]:
                entry_of[venue] = entries
                visits.columns[entries] = venue
                visits.values[entries] = 0
                venues[venue].visitors += 1
                entries += 1
            visits.values[entry_of[venue]] += 1
        visits.starts[user + 1] = entries


@inner
def _describe(venue: Row, checkin: Row) -> None:
    earliest = venue.checkins == 0 or checkin.time < venue.first_time
    if earliest:
        venue.venue, venue.first_time = checkin.venue, checkin.time
        venue.lat_e7, venue.lon_e7 = checkin.lat_e7, checkin.lon_e7
    # One check-in that calls it a home is enough to protect it as one.
    home = checkin.role == Role.HOME.value
    if checkin.category and (home or not venue.category or (earliest and venue.role != Role.HOME.value)):
        venue.category, venue.role = checkin.category, checkin.role
    venue.checkins += 1


def _friend_graph(user_table: KeyTable, friendships: Keys) -> Sparse:
    first, second = find_all(user_table, friendships.ravel()).astype(np.int64).reshape(-1, 2).T
    real = (first != ABSENT) & (second != ABSENT) & (first != second)
    links = distinct(np.concatenate([(first << 32 | second)[real], (second << 32 | first)[real]]))
    starts = starts_of(np.bincount(links >> 32, minlength=len(user_table.keys)))
    return Sparse(starts, links.astype(np.int32), np.ones(len(links), np.float32))
