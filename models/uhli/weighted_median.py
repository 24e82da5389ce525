"""Where LA-EM is unsure of a user, their friends decide (UHLI, section IV-A, equation 15).

A friend weighs as many venues as the two have both visited in the region. The paper says "visited
together"; like its matrices, we take no account of when. With no such friend, LA-EM's answer stands.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Sparse, inner, kernel
from sojourn.models.core.keys import ABSENT
from sojourn.models.uhli.cramer_rao import accuracy
from sojourn.models.uhli.user_regions import UserRegions

_TRUSTED_ACCURACY = 0.5


def smooth_with_friends(user_regions: UserRegions, friends: Sparse, localness: Floats) -> Floats:
    """The localness of each user region, with the uncertain ones replaced by the median of their friends'."""
    if not len(friends.columns):
        return localness
    unsure = np.flatnonzero(accuracy(user_regions, localness) < _TRUSTED_ACCURACY)
    room = np.diff(friends.starts)[user_regions.rows["user"][unsure]].sum()
    edges = np.empty((room, 3), np.int64)
    marks = np.full(len(user_regions.visitors.starts), ABSENT, np.int32)
    row, friend_row, strength = edges[: _find_edges(user_regions, friends, unsure, marks, edges)].T
    replaced, medians = weighted_medians(row, localness[friend_row], strength)
    revised = localness.copy()
    revised[replaced] = medians
    return revised


def weighted_medians(groups: Ints, values: Floats, weights: Ints) -> tuple[Ints, Floats]:
    """The distinct groups and, for each, the value with the least weighted distance to its others."""
    order = np.lexsort([values, groups])
    names, firsts = np.unique(groups[order], return_index=True)
    running = np.append(0, np.cumsum(weights[order]))
    halfway = (running[firsts] + running[np.append(firsts, len(order))[1:]]) / 2
    return names, values[order[np.searchsorted(running, halfway) - 1]]


@kernel
def _find_edges(user_regions: UserRegions, friends: Sparse, unsure: Ints, marks: Ints, edges: Ints) -> int:
    """List (row, a friend's row in the same region, venues in common), and return how many."""
    venues, count = user_regions.venues, 0
    for row in unsure:
        for entry in range(venues.starts[row], venues.starts[row + 1]):
            marks[venues.columns[entry]] = row
        user, region = user_regions.rows[row].user, user_regions.rows[row].region
        for friend in friends.columns[friends.starts[user] : friends.starts[user + 1]]:
            for other in range(user_regions.starts[friend], user_regions.starts[friend + 1]):
                common = (
                    _marked(venues, other, marks, row) if user_regions.rows[other].region == region else 0
                )
                if common:
                    edges[count, 0], edges[count, 1], edges[count, 2] = row, other, common
                    count += 1
    return count


@inner
def _marked(venues: Sparse, row: int, marks: Ints, mark: int) -> int:
    count = 0
    for entry in range(venues.starts[row], venues.starts[row + 1]):
        count += marks[venues.columns[entry]] == mark
    return count
