"""Fit the home weights to traces in which some users check in at a venue labelled as a home.

There are few such users, and they are unlike the rest, so each is shown in every kind of feed.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.infra.core.trace import Trace
from sojourn.infra.errors import SojournError
from sojourn.models.core.arrays import Keys, Rows, owners
from sojourn.models.core.interactions import Dataset, build_dataset, no_friendships
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import DAY, Trajectories
from sojourn.models.homes.fitting import Lesson, fit_weights
from sojourn.models.homes.posterior import HomeWeights
from sojourn.models.homes.residence import find_residents
from sojourn.models.homes.surroundings import map_surroundings
from sojourn.training.home_feeds import FEEDS, publish, retell

_FEWEST_LABELS = 20
_MOST_LABELS = 2000  # from one trace; more would add time, not accuracy
_LABEL_DAYS = 2


class TooFewHomes(SojournError):
    pass


class Labels(NamedTuple):
    users: Keys  # ascending
    homes: Rows  # a check-in at each one's home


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
    return Labels(users[labelled[:_MOST_LABELS]], checkins[rows[:_MOST_LABELS]])


def _lessons(everybody: Trajectories, labels: Labels) -> Iterator[Lesson]:
    own_homes = np.zeros(len(everybody.users), labels.homes.dtype)
    own_homes[np.searchsorted(everybody.users, labels.users)] = labels.homes
    total = sum(feed.weight for feed in FEEDS)
    for feed in FEEDS if len(labels.users) else ():
        published = publish(everybody, own_homes, feed)
        labelled = np.flatnonzero(np.isin(published.users, labels.users)[owners(published.starts)])
        if not len(labelled):
            continue
        shown = retell(published.keep(labelled), feed.story)
        for group in _one_by_one(shown) if feed.alone else [shown]:
            surroundings = map_surroundings(_survey(group if feed.alone else published).interactions)
            homes = labels.homes[np.searchsorted(labels.users, group.users)]
            yield Lesson(find_residents(_survey(group), surroundings), homes, feed.weight / total)


def _one_by_one(trajectories: Trajectories) -> list[Trajectories]:
    return [trajectories.keep(np.arange(*ends)) for ends in pairwise(trajectories.starts)]


def _survey(trajectories: Trajectories) -> Dataset:
    return build_dataset(trajectories, no_friendships())
