"""Where LA-EM is unsure of a user, their friends decide (UHLI, section IV-A, equation 15).

A friend weighs as many venues as the two have both visited in the region. The paper says "visited
together"; like its matrices, we take no account of when. With no such friend, LA-EM's answer stands.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Sparse, inner, kernel
from sojourn.models.core.keys import ABSENT
from sojourn.models.uhli.cramer_rao import accuracy
from sojourn.models.uhli.stays import Stays

_TRUSTED_ACCURACY = 0.5


def consult_friends(stays: Stays, friends: Sparse, localness: Floats) -> Floats:
    """The localness of each stay, with the uncertain ones replaced by the median of their friends'."""
    if not len(friends.columns):
        return localness
    unsure = np.flatnonzero(accuracy(stays, localness) < _TRUSTED_ACCURACY)
    room = np.diff(friends.starts)[stays.rows["user"][unsure]].sum()
    ties = np.empty((room, 3), np.int64)
    marks = np.full(len(stays.visitors.starts), ABSENT, np.int32)
    stay, friend_stay, strength = ties[: _find_ties(stays, friends, unsure, marks, ties)].T
    advised, medians = weighted_medians(stay, localness[friend_stay], strength)
    revised = localness.copy()
    revised[advised] = medians
    return revised


def weighted_medians(groups: Ints, values: Floats, weights: Ints) -> tuple[Ints, Floats]:
    """The distinct groups and, for each, the value with the least weighted distance to its others."""
    order = np.lexsort([values, groups])
    names, firsts = np.unique(groups[order], return_index=True)
    running = np.append(0, np.cumsum(weights[order]))
    halfway = (running[firsts] + running[np.append(firsts, len(order))[1:]]) / 2
    return names, values[order[np.searchsorted(running, halfway) - 1]]


@kernel
def _find_ties(stays: Stays, friends: Sparse, unsure: Ints, marks: Ints, ties: Ints) -> int:
    """List (stay, a friend's stay in the same region, venues in common), and return how many."""
    venues, count = stays.venues, 0
    for stay in unsure:
        for entry in range(venues.starts[stay], venues.starts[stay + 1]):
            marks[venues.columns[entry]] = stay
        user, region = stays.rows[stay].user, stays.rows[stay].region
        for friend in friends.columns[friends.starts[user] : friends.starts[user + 1]]:
            for other in range(stays.starts[friend], stays.starts[friend + 1]):
                common = _marked(venues, other, marks, stay) if stays.rows[other].region == region else 0
                if common:
                    ties[count, 0], ties[count, 1], ties[count, 2] = stay, other, common
                    count += 1
    return count


@inner
def _marked(venues: Sparse, stay: int, marks: Ints, mark: int) -> int:
    count = 0
    for entry in range(venues.starts[stay], venues.starts[stay + 1]):
        count += marks[venues.columns[entry]] == mark
    return count
