"""The rankers that ALPM compares with Entropy_Distance (section 5.4, equations 16 to 18).

Departures: the similar users of UCF are the JaCos neighbours. FCF hears at most `_FRIENDS` friends,
and the neighbours of a user who has none.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from sojourn.models.alpm.pair_selection import Moves, first_move
from sojourn.models.core.arrays import Floats, Ints, Sparse, inner, starts_of
from sojourn.models.core.interactions import Interactions
from sojourn.models.core.keys import ABSENT

SIGMA = 0.9
_FRIENDS = 100


class Ranker(IntEnum):
    """Stored in snapshots, so the numbers never change."""

    ENTROPY_DISTANCE = 0
    BAYESIAN_INFERENCE = 1
    USER_FILTERING = 2
    FRIEND_FILTERING = 3
    OWN_VISITS = 4
    AS_FOUND = 5


@inner
def bayesian_inference(moves: Moves, start: int, venue: int) -> float:
    """Equation 16, P(venue | start). With counts for its terms, it is a share of the moves from the start."""
    if start == ABSENT:
        return 0.0
    made = first_move(moves, start, venue + 1, 0) - first_move(moves, start, venue, 0)
    return float(made / max(moves.starts[start + 1] - moves.starts[start], 1))


def collaborative_filtering(
    interactions: Interactions, neighbours: Sparse, users: Ints, ranker: int
) -> Sparse:
    """Equation 17, with a row of venues for each of these users. Other rankers get empty rows."""
    if ranker not in (Ranker.USER_FILTERING, Ranker.FRIEND_FILTERING):
        return Sparse(np.zeros(len(users) + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
    visits = _matrix(interactions.visits, len(interactions.venues))
    visited, friends = visits.sign(), _matrix(interactions.friends, len(interactions.user_table.keys))

    circles = [_circle(interactions, neighbours, user, ranker) for user in users]
    others, sizes = np.concatenate([neighbours.columns[:0], *circles]), np.array([*map(len, circles)], int)
    row = np.repeat(np.arange(len(users)), sizes)
    if ranker == Ranker.USER_FILTERING:
        influence = _cosine(visits[users[row]], visits[others])
    else:
        influence = SIGMA * _jaccard(friends[users[row]], friends[others])
        influence += (1 - SIGMA) * _jaccard(visited[users[row]], visited[others])
    shares = influence / np.maximum(np.bincount(row, influence)[row], 1e-30)

    votes = _matrix(Sparse(starts_of(sizes), others, shares), visits.shape[0]) @ visited
    return Sparse(
        votes.indptr.astype(np.int64), votes.indices.astype(np.int32), votes.data.astype(np.float32)
    )


def _circle(interactions: Interactions, neighbours: Sparse, user: int, ranker: int) -> Ints:
    if user == ABSENT:
        return neighbours.columns[:0]
    friends = interactions.friends.columns[
        interactions.friends.starts[user] : interactions.friends.starts[user + 1]
    ]
    if ranker == Ranker.FRIEND_FILTERING and len(friends):
        return friends[:_FRIENDS]
    return neighbours.columns[neighbours.starts[user] : neighbours.starts[user + 1]]


def _cosine(first: Any, second: Any) -> Floats:
    norms = np.sqrt(first.power(2).sum(axis=1) * second.power(2).sum(axis=1))
    return np.asarray(first.multiply(second).sum(axis=1) / norms, np.float64)


def _jaccard(first: Any, second: Any) -> Floats:
    common = first.multiply(second).sum(axis=1)
    return np.asarray(common / np.maximum(first.sum(axis=1) + second.sum(axis=1) - common, 1), np.float64)


def _matrix(rows: Sparse, width: int) -> Any:
    from scipy.sparse import csr_array

    # A copy, because SciPy sorts rows in place.
    return csr_array((rows.values, rows.columns, rows.starts), (len(rows.starts) - 1, width), copy=True)
