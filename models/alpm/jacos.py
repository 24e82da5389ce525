"""JaCos neighbours (ALPM, section 4.2, equation 1).

JaCos is the harmonic mean of two users' Jaccard coefficient, over the venues that they have
visited, and their cosine similarity, over how often.

Departure: comparing all pairs of users is quadratic. Users are compared only through the venues that
they share, and at each with at most `most_visitors` others. Where no venue has more, the result is exact.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import push_top_k
from sojourn.models.core.arrays import Floats, Ints, Rows, Sparse, inner, kernel, starts_of, transpose
from sojourn.models.core.interactions import Interactions

NEIGHBOURS = 20
_OVERLAP = np.dtype([("product", "<f4"), ("venues", "<f4"), ("norm", "<f4"), ("breadth", "<f4")])


class _Overlaps(NamedTuple):
    """Working memory. `sums` has each user's own norm and breadth, and what they share with one user."""

    sums: Rows
    users: Ints  # those who share a venue with that user
    passed: Ints  # by venue: how many of its visitors have had their turn


def similar_users(interactions: Interactions, most_visitors: int = 64, count: int = NEIGHBOURS) -> Sparse:
    """User by user: each one's `count` nearest neighbours, best first, with their JaCos."""
    visits = interactions.visits
    users = len(visits.starts) - 1
    sums = np.zeros(users, _OVERLAP)
    sums["norm"] = np.sqrt(np.add.reduceat(visits.values**2, visits.starts[:-1]))
    sums["breadth"] = np.diff(visits.starts)
    overlaps = _Overlaps(sums, np.empty(users + 1, np.int32), np.zeros(len(interactions.venues), np.int32))
    neighbours, scores = np.zeros((users, count), np.int32), np.zeros((users, count), np.float32)
    _search(visits, transpose(visits, len(interactions.venues)), most_visitors, overlaps, neighbours, scores)
    found = scores > 0
    return Sparse(starts_of(found.sum(axis=1)), neighbours[found], scores[found])


@kernel
def _search(
    visits: Sparse,
    visitors: Sparse,
    most_visitors: int,
    overlaps: _Overlaps,
    neighbours: Ints,
    scores: Floats,
) -> None:
    for user in range(len(scores)):
        own = overlaps.sums[user]
        for index in range(_count_overlaps(visits, visitors, user, most_visitors, overlaps)):
            other = overlaps.users[index]
            shared = overlaps.sums[other]
            union = own.breadth + shared.breadth - shared.venues
            # The harmonic mean of product / norms and venues / union, with a single division.
            spread = own.norm * shared.norm * shared.venues + union * shared.product
            jacos = 2 * shared.product * shared.venues / spread
            shared.product = shared.venues = 0
            if jacos > scores[user, -1] and other != user:
                push_top_k(neighbours[user], scores[user], other, jacos)


@inner
def _count_overlaps(
    visits: Sparse, visitors: Sparse, user: int, most_visitors: int, overlaps: _Overlaps
) -> int:
    """Add up what the user shares with others, and return how many they are."""
    met = 0
    for entry in range(visits.starts[user], visits.starts[user + 1]):
        venue = visits.columns[entry]
        begin, end = visitors.starts[venue], visitors.starts[venue + 1]
        # A window around the user's own place among the visitors finds the same people at every venue.
        begin = max(begin, min(begin + overlaps.passed[venue] - most_visitors // 2, end - most_visitors))
        overlaps.passed[venue] += 1
        for visit in range(begin, min(begin + most_visitors, end)):
            shared = overlaps.sums[visitors.columns[visit]]
            overlaps.users[met] = visitors.columns[visit]
            met += shared.venues == 0
            shared.venues += 1
            shared.product += visits.values[entry] * visitors.values[visit]
    return met
