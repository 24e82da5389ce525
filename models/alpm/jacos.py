"""JaCos neighbours (ALPM, section 4.2, equation 1).

JaCos is the harmonic mean of two users' Jaccard coefficient, over the venues that they have
visited, and their cosine similarity, over how often.

Departure: comparing all pairs of users is quadratic. Users meet only at the venues that they share,
and at a crowded one each meets a bounded number. Below that crowd the result is exact.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import push_top_k
from sojourn.models.core.arrays import Floats, Ints, Rows, Sparse, inner, kernel, starts_of, transpose
from sojourn.models.core.interactions import Interactions

NEIGHBOURS = 20
_OVERLAP = np.dtype([("product", "<f4"), ("venues", "<f4"), ("norm", "<f4"), ("breadth", "<f4")])


class _Meetings(NamedTuple):
    """Working memory. `overlaps` has each user's own norm and breadth, and what they share with one user."""

    overlaps: Rows
    met: Ints
    passed: Ints  # by venue: how many of its visitors have had their turn


def similar_users(interactions: Interactions, crowd: int = 64, count: int = NEIGHBOURS) -> Sparse:
    """User by user: each one's `count` nearest neighbours, best first, with their JaCos."""
    visits = interactions.visits
    users = len(visits.starts) - 1
    overlaps = np.zeros(users, _OVERLAP)
    overlaps["norm"] = np.sqrt(np.add.reduceat(visits.values**2, visits.starts[:-1]))
    overlaps["breadth"] = np.diff(visits.starts)
    meetings = _Meetings(
        overlaps, np.empty(users + 1, np.int32), np.zeros(len(interactions.venues), np.int32)
    )
    neighbours, scores = np.zeros((users, count), np.int32), np.zeros((users, count), np.float32)
    _search(visits, transpose(visits, len(interactions.venues)), crowd, meetings, neighbours, scores)
    found = scores > 0
    return Sparse(starts_of(found.sum(axis=1)), neighbours[found], scores[found])


@kernel
def _search(
    visits: Sparse, visitors: Sparse, crowd: int, meetings: _Meetings, neighbours: Ints, scores: Floats
) -> None:
    for user in range(len(scores)):
        own = meetings.overlaps[user]
        for index in range(_meet(visits, visitors, user, crowd, meetings)):
            other = meetings.met[index]
            shared = meetings.overlaps[other]
            union = own.breadth + shared.breadth - shared.venues
            # The harmonic mean of product / norms and venues / union, with a single division.
            spread = own.norm * shared.norm * shared.venues + union * shared.product
            jacos = 2 * shared.product * shared.venues / spread
            shared.product = shared.venues = 0
            if jacos > scores[user, -1] and other != user:
                push_top_k(neighbours[user], scores[user], other, jacos)


@inner
def _meet(visits: Sparse, visitors: Sparse, user: int, crowd: int, meetings: _Meetings) -> int:
    """Add up what the user shares with others, and return how many they are."""
    met = 0
    for entry in range(visits.starts[user], visits.starts[user + 1]):
        venue = visits.columns[entry]
        begin, end = visitors.starts[venue], visitors.starts[venue + 1]
        # A window around the user's own place in the crowd finds the same people at every venue.
        begin = max(begin, min(begin + meetings.passed[venue] - crowd // 2, end - crowd))
        meetings.passed[venue] += 1
        for visit in range(begin, min(begin + crowd, end)):
            shared = meetings.overlaps[visitors.columns[visit]]
            meetings.met[met] = visitors.columns[visit]
            met += shared.venues == 0
            shared.venues += 1
            shared.product += visits.values[entry] * visitors.values[visit]
    return met
