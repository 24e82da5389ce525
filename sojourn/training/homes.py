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
from sojourn.models.homes.feed_stats import feed_stats_of
from sojourn.models.homes.fitting import Examples, fit_weights
from sojourn.models.homes.home_regions import find_home_regions
from sojourn.models.homes.posterior import HomeWeights
from sojourn.training.home_augmentations import AUGMENTATIONS, publish, transform_each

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
    return fit_weights([examples for pair in labelled for examples in _augmented_examples(*pair)])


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


def _augmented_examples(everybody: Trajectories, labels: Labels) -> Iterator[Examples]:
    own_homes = np.zeros(len(everybody.users), labels.homes.dtype)
    own_homes[np.searchsorted(everybody.users, labels.users)] = labels.homes
    total = sum(augmentation.weight for augmentation in AUGMENTATIONS)
    for augmentation in AUGMENTATIONS if len(labels.users) else ():
        published = publish(everybody, own_homes, augmentation)
        labelled = np.flatnonzero(np.isin(published.users, labels.users)[owners(published.starts)])
        if not len(labelled):
            continue
        shown = transform_each(published.keep(labelled), augmentation.transform)
        for group in _one_by_one(shown) if augmentation.alone else [shown]:
            feed_stats = feed_stats_of(_dataset(group if augmentation.alone else published).interactions)
            homes = labels.homes[np.searchsorted(labels.users, group.users)]
            yield Examples(find_home_regions(_dataset(group), feed_stats), homes, augmentation.weight / total)


def _one_by_one(trajectories: Trajectories) -> list[Trajectories]:
    return [trajectories.keep(np.arange(*ends)) for ends in pairwise(trajectories.starts)]


def _dataset(trajectories: Trajectories) -> Dataset:
    return build_dataset(trajectories, no_friendships())
