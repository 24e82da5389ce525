"""Fit the home weights to traces in which some users check in at a venue labelled as a home.

There are few such users, and they are unlike the rest, so each is shown several times: with the
home withheld or not, with and without categories, thinned out, and as if they had moved house.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from sojourn.infra.errors import SojournError
from sojourn.infra.trace import Trace
from sojourn.models.arrays import Floats, Keys, Rows, owners
from sojourn.models.census import no_friendships, take_survey
from sojourn.models.homes.fitting import Lesson, fit_weights
from sojourn.models.homes.posterior import HomeWeights
from sojourn.models.homes.residence import find_residents_among
from sojourn.models.homes.surroundings import map_surroundings
from sojourn.models.roles import Role
from sojourn.models.trajectories import DAY, Trajectories, collect
from sojourn.models.uhli.sphere import unit_vectors

_FEWEST_LABELS = 20
_MOST_LABELS = 2000  # from one trace; more would add time, not accuracy
_LABEL_DAYS = 2


class Labels(NamedTuple):
    users: Keys  # ascending
    venues: Keys
    homes: Floats  # unit vectors


class Disguise(NamedTuple):
    weight: float
    withheld: Literal["residences", "own home", "nothing"]
    categories: bool
    kept: float = 1.0  # the share of the remaining check-ins
    moved: bool = False


_DISGUISES = (
    Disguise(1.0, "residences", categories=True),
    Disguise(0.5, "residences", categories=False),
    Disguise(0.5, "own home", categories=True, kept=0.35),
    Disguise(0.2, "own home", categories=True, kept=0.05),
    Disguise(0.2, "own home", categories=False, kept=0.05),
    Disguise(0.7, "nothing", categories=False),
    Disguise(0.3, "nothing", categories=False, kept=0.35),
    Disguise(0.2, "nothing", categories=True, kept=0.5),
    Disguise(0.2, "residences", categories=True, moved=True),
    Disguise(0.2, "nothing", categories=False, moved=True),
    Disguise(0.1, "nothing", categories=True, moved=True),
)


def fit_home_weights(traces: Sequence[Trace]) -> HomeWeights:
    """The same traces always give the same weights. One without categories adds nothing."""
    labelled = [(trace.trajectories, label_homes(trace.trajectories)) for trace in traces]
    found = sum(len(labels.users) for _, labels in labelled)
    if found < _FEWEST_LABELS:
        raise SojournError(
            f"fitting homes needs {_FEWEST_LABELS} users who check in at a venue with a category "
            f"such as 'Home (private)', and the files have {found}"
        )
    return fit_weights([lesson for pair in labelled for lesson in _lessons(*pair)])


def label_homes(trajectories: Trajectories) -> Labels:
    """A user's home is the residence with over half of their check-ins at residences, on two days or more."""
    users, starts, checkins = trajectories.keep(np.flatnonzero(trajectories.checkins["role"] == Role.HOME))
    labelled, rows = [], []
    for user in range(len(users)):
        visits = checkins[starts[user] : starts[user + 1]]
        venues, firsts, counts = np.unique(visits["venue"], return_index=True, return_counts=True)
        main = visits[visits["venue"] == venues[counts.argmax()]]
        days = np.unique((main["time"] + 60 * main["offset"].astype(np.int64)) // DAY)
        if 2 * len(main) > len(visits) and len(days) >= _LABEL_DAYS:
            labelled.append(user)
            rows.append(starts[user] + firsts[counts.argmax()])
    homes = checkins[rows[:_MOST_LABELS]]
    return Labels(users[labelled[:_MOST_LABELS]], homes["venue"], unit_vectors(homes))


def _lessons(everybody: Trajectories, labels: Labels) -> Iterator[Lesson]:
    random = np.random.default_rng(0)
    for disguise in _DISGUISES if len(labels.users) else ():
        published = _publish(everybody, labels, disguise)
        pupils = np.isin(published.users, labels.users)[owners(published.starts)]
        shown = published.keep(np.flatnonzero(pupils & (random.random(len(pupils)) < disguise.kept)))
        if len(shown.users):
            surroundings = map_surroundings(take_survey(published, no_friendships()).census)
            residents = find_residents_among(_after_moving(shown) if disguise.moved else shown, surroundings)
            yield Lesson(residents, labels.homes[np.searchsorted(labels.users, shown.users)], disguise.weight)


def _publish(everybody: Trajectories, labels: Labels, disguise: Disguise) -> Trajectories:
    users, starts, checkins = everybody
    own_home = np.zeros_like(users)
    own_home[np.searchsorted(users, labels.users)] = labels.venues
    withheld = {
        "residences": checkins["role"] == Role.HOME,
        "own home": checkins["venue"] == own_home[owners(starts)],
        "nothing": np.zeros(len(checkins), bool),
    }
    published = everybody.keep(np.flatnonzero(~withheld[disguise.withheld]))
    if not disguise.categories:
        published.checkins["role"] = Role.UNKNOWN
    return published


def _after_moving(trajectories: Trajectories) -> Trajectories:
    """Keep the last third of each user's check-ins, and put another user's whole life before it."""
    users, starts, checkins = trajectories
    lives = np.split(checkins, starts[1:-1])
    spliced: list[Rows] = []
    for life, other in zip(lives, [*lives[1:], lives[0]], strict=True):
        present, past = life[2 * len(life) // 3 :], other.copy()
        past["time"] -= ((past["time"][-1] - present["time"][0]) // (7 * DAY) + 1) * 7 * DAY
        spliced.append(np.concatenate([past[past["time"] >= 0], present]))
    return collect(np.repeat(users, [len(life) for life in spliced]), np.concatenate(spliced))
