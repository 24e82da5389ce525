"""Fit the home weights to traces in which some users check in at a venue labelled as a home.

There are few such users, and they are unlike the rest, so each is shown several times: with the
home withheld or not, with and without categories, thinned out, and with a move or a stay away.
"""

from collections.abc import Callable, Iterator, Sequence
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
_WEEK = 7 * DAY


class TooFewHomes(SojournError):
    pass


class Labels(NamedTuple):
    users: Keys  # ascending
    venues: Keys
    homes: Floats  # unit vectors


Story = Callable[[Rows, Rows], Rows]


def _as_it_was(own: Rows, other: Rows) -> Rows:
    return own


def _moved_house(own: Rows, other: Rows) -> Rows:
    return _joined(other, own[2 * len(own) // 3 :])


def _staying_away(own: Rows, other: Rows) -> Rows:
    """Ten days under another roof are no move."""
    return _joined(own, other[other["time"] < other["time"][0] + 10 * DAY])


def _joined(earlier: Rows, later: Rows) -> Rows:
    """One after the other, shifted by whole weeks so that weekends stay weekends."""
    shifted = later.copy()
    shifted["time"] += ((earlier["time"][-1] - later["time"][0]) // _WEEK + 1) * _WEEK
    return np.concatenate([earlier, shifted])


class Disguise(NamedTuple):
    weight: float
    withheld: Literal["residences", "own home", "nothing"]
    categories: bool
    kept: float = 1.0  # the share of the remaining check-ins
    story: Story = _as_it_was


_DISGUISES = (
    Disguise(1.0, "residences", categories=True),
    Disguise(0.5, "residences", categories=False),
    Disguise(0.5, "own home", categories=True, kept=0.35),
    Disguise(0.2, "own home", categories=True, kept=0.05),
    Disguise(0.2, "own home", categories=False, kept=0.05),
    Disguise(0.7, "nothing", categories=False),
    Disguise(0.3, "nothing", categories=False, kept=0.35),
    Disguise(0.2, "nothing", categories=True, kept=0.5),
    Disguise(0.2, "residences", categories=True, story=_moved_house),
    Disguise(0.2, "nothing", categories=False, story=_moved_house),
    Disguise(0.1, "nothing", categories=True, story=_moved_house),
    Disguise(0.2, "residences", categories=True, story=_staying_away),
    Disguise(0.2, "nothing", categories=False, story=_staying_away),
    Disguise(0.1, "nothing", categories=True, story=_staying_away),
)


def fit_home_weights(traces: Sequence[Trace]) -> HomeWeights:
    """The same traces always give the same weights. One without categories adds nothing."""
    labelled = [(trace.trajectories, label_homes(trace.trajectories)) for trace in traces]
    found = sum(len(labels.users) for _, labels in labelled)
    if found < _FEWEST_LABELS:
        raise TooFewHomes(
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
            residents = find_residents_among(_retell(shown, disguise.story), surroundings)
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


def _retell(trajectories: Trajectories, story: Story) -> Trajectories:
    """Tell each user's story with their own life and the next user's."""
    users, starts, checkins = trajectories
    lives = np.split(checkins, starts[1:-1])
    told = list(map(story, lives, [*lives[1:], lives[0]]))
    return collect(np.repeat(users, [len(life) for life in told]), np.concatenate(told))
