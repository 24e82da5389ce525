"""The kinds of feed that the home weights are fitted on, each made from one trace with known homes."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Rows, owners
from sojourn.models.core.keys import mix
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import DAY, HOUR, Trajectories, collect

_WEEK = 7 * DAY
_SHOPS = Role.ERRAND, Role.SHOP, Role.GYM, Role.CAFE, Role.RESTAURANT, Role.NIGHTLIFE

# What is shown of a user, given their own check-ins and somebody else's.
Transform = Callable[[Rows, Rows], Rows]


def _as_it_was(own: Rows, other: Rows) -> Rows:
    return own


def _thinned(own: Rows, other: Rows) -> Rows:
    return own[::5]


def _three_checkins(own: Rows, other: Rows) -> Rows:
    return own[len(own) // 2 :][:3]


def _one_venue(own: Rows, other: Rows) -> Rows:
    """What a gym or a loyalty card knows."""
    venues, counts = np.unique(own["venue"], return_counts=True)
    return own.compress(own["venue"] == venues[counts.argmax()])


def _three_venues(own: Rows, other: Rows) -> Rows:
    venues, counts = np.unique(own["venue"], return_counts=True)
    return own.compress(np.isin(own["venue"], venues[np.argsort(counts, kind="stable")[-3:]]))


def _one_party(own: Rows, other: Rows) -> Rows:
    """An evening at somebody else's home."""
    party = other[np.argsort((other["time"] + 60 * other["offset"].astype(np.int64)) % DAY)[-1:]]
    party["venue"], party["role"] = ~party["venue"], Role.HOME
    party["time"] += (own["time"][len(own) // 2] - party["time"]) // _WEEK * _WEEK
    return np.concatenate([own, party])


def _moved_house(own: Rows, other: Rows) -> Rows:
    return _joined(other, own[2 * len(own) // 3 :])


def _just_moved_in(own: Rows, other: Rows) -> Rows:
    return _joined(other[: len(own) // 4 + 1], own)


def _staying_away(own: Rows, other: Rows) -> Rows:
    """Ten days under another roof are no move."""
    return _joined(own, other[other["time"] < other["time"][0] + 10 * DAY])


def _joined(earlier: Rows, later: Rows) -> Rows:
    """One after the other, shifted by whole weeks so that weekends stay weekends."""
    shifted = later.copy()
    shifted["time"] += ((earlier["time"][-1] - later["time"][0]) // _WEEK + 1) * _WEEK
    return np.concatenate([earlier, shifted])


class Augmentation(NamedTuple):
    weight: float
    withheld: Literal["nothing", "own home", "residences", "neighbourhoods too", "all but shops"]
    categories: float = 0.0  # the share of venues that keep theirs
    transform: Transform = _as_it_was
    young: bool = False  # only two weeks of each user
    tracked: bool = False  # a phone's location history, which sees every return home
    alone: bool = False  # each user is a file of their own


AUGMENTATIONS = (
    Augmentation(0.8, "nothing"),
    Augmentation(0.3, "nothing", transform=_thinned),
    Augmentation(0.1, "nothing", transform=_three_checkins),
    Augmentation(0.03, "nothing", transform=_one_venue),
    Augmentation(0.2, "nothing", young=True),
    Augmentation(0.4, "nothing", alone=True),
    Augmentation(0.4, "nothing", young=True, alone=True),
    Augmentation(0.1, "nothing", transform=_just_moved_in, young=True, alone=True),
    Augmentation(0.2, "nothing", young=True, tracked=True, alone=True),
    Augmentation(0.1, "nothing", transform=_just_moved_in, young=True, tracked=True, alone=True),
    Augmentation(0.05, "nothing", tracked=True),
    Augmentation(0.25, "nothing", transform=_three_venues, tracked=True),
    Augmentation(0.05, "residences", transform=_three_venues),
    Augmentation(0.2, "nothing", categories=0.5),
    Augmentation(0.7, "nothing", categories=1),
    Augmentation(0.2, "nothing", categories=1, transform=_thinned),
    Augmentation(0.2, "nothing", categories=1, young=True, alone=True),
    Augmentation(0.3, "own home"),
    Augmentation(0.2, "own home", categories=1, transform=_thinned),
    Augmentation(0.1, "own home", categories=1, transform=_three_checkins),
    Augmentation(1.2, "neighbourhoods too"),
    Augmentation(0.2, "neighbourhoods too", transform=_thinned),
    Augmentation(0.1, "residences", transform=_three_checkins),
    Augmentation(0.1, "residences", transform=_one_venue),
    Augmentation(0.2, "neighbourhoods too", young=True),
    Augmentation(0.1, "residences", alone=True),
    Augmentation(0.1, "residences", young=True, alone=True),
    Augmentation(1.0, "residences", categories=1),
    Augmentation(0.2, "residences", categories=1, transform=_one_party),
    Augmentation(0.4, "all but shops"),
    Augmentation(0.2, "all but shops", categories=1),
    Augmentation(0.1, "all but shops", transform=_one_venue, alone=True),
    Augmentation(0.2, "residences", categories=1, transform=_moved_house),
    Augmentation(0.3, "nothing", transform=_moved_house),
    Augmentation(0.15, "nothing", categories=1, transform=_moved_house),
    Augmentation(0.2, "residences", categories=1, transform=_staying_away),
    Augmentation(0.3, "nothing", transform=_staying_away),
    Augmentation(0.15, "nothing", categories=1, transform=_staying_away),
)


def publish(everybody: Trajectories, homes: Rows, augmentation: Augmentation) -> Trajectories:
    """What this kind of feed holds of a trace. `homes` has a check-in at each user's home, or zeros."""
    if augmentation.tracked:
        everybody = _with_returns_home(everybody, homes)
    _, starts, checkins = everybody
    user = owners(starts)
    shown: Bools = {
        "nothing": np.ones(len(checkins), bool),
        "own home": checkins["venue"] != homes["venue"][user],
        "residences": checkins["role"] != Role.HOME,
        "neighbourhoods too": ~np.isin(checkins["role"], (Role.HOME, Role.NEIGHBOURHOOD)),
        "all but shops": np.isin(checkins["role"], _SHOPS),
    }[augmentation.withheld]
    if augmentation.young:
        middles = checkins["time"][(starts[:-1] + starts[1:]) // 2]
        shown &= np.abs(checkins["time"] - middles[user]) < _WEEK
    published = everybody.keep(np.flatnonzero(shown))
    venues = published.checkins["venue"]
    published.checkins["role"][mix(venues, np.zeros_like(venues)) % 100 >= 100 * augmentation.categories] = (
        Role.UNKNOWN
    )
    return published


def _with_returns_home(everybody: Trajectories, homes: Rows) -> Trajectories:
    """Add a check-in at home to the evening of each active day, and for half of the users to its morning."""
    users, starts, checkins = everybody
    user, offset = owners(starts), 60 * checkins["offset"].astype(np.int64)
    midnight = (checkins["time"] + offset) // DAY * DAY - offset
    opens_day = (np.diff(midnight, prepend=0) != 0) & (homes["venue"][user] != 0)
    evenings, mornings = np.flatnonzero(opens_day), np.flatnonzero(opens_day & (user % 2 == 0))
    random = np.random.default_rng(0)
    hours = np.append(random.uniform(18, 24, len(evenings)), random.uniform(6, 9, len(mornings)))
    rows = np.append(evenings, mornings)
    # Half of those with mornings keep to a timetable, late at night and early in the day.
    usual = np.append(np.full(len(evenings), 22), np.full(len(mornings), 6)) + user[rows] % 7 / 4
    hours = np.where(user[rows] % 4 == 0, usual, hours)
    added = homes[user[rows]]
    added["time"] = midnight[rows] + hours * HOUR
    return collect(users[np.append(user, user[rows])], np.concatenate([checkins, added]))


def transform_each(trajectories: Trajectories, transform: Transform) -> Trajectories:
    """Transform each user's check-ins, with the next user's as the other person's."""
    users, starts, checkins = trajectories
    originals = np.split(checkins, starts[1:-1])
    transformed = list(map(transform, originals, [*originals[1:], originals[0]]))
    return collect(np.repeat(users, [len(own_rows) for own_rows in transformed]), np.concatenate(transformed))
