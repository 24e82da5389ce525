"""Candidates and features from collaborative filtering. Each feature is 0 outside its source's best few."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.jacos import similar_users
from sojourn.models.core.arrays import (
    Bools,
    Row,
    Rows,
    Sparse,
    i64,
    inner,
)
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.fused.features.ranking.buffer import (
    CandidateBuffer,
    add_known_venue,
)
from sojourn.models.fused.features.ranking.similarity import liked_venues, link_venues, recommend
from sojourn.models.fused.features.ranking.venue import VenueFeature
from sojourn.models.fused.features.table import feature_group, logarithmic


@feature_group(after=VenueFeature)
class CollaborativeFeature:
    LINKED_TO_START = logarithmic(floor=0.03)
    LINKED_TO_END = logarithmic(floor=0.03)
    LINKED_TO_OWN = logarithmic(floor=0.01)
    SIMILAR_USERS = logarithmic(floor=0.01)
    FRIENDS = logarithmic(floor=0.3)


class Recommendations(NamedTuple):
    links: Sparse  # venue by venue
    # User by venue, among venues that are new to the user.
    linked_to_own: Sparse
    from_similar_users: Sparse
    from_friends: Sparse


def start_recommendations(dataset: Dataset, shared: Bools, pool: Executor) -> Callable[[], Recommendations]:
    """Begin on the pool's threads. The function that is returned finishes on the caller's."""
    interactions, visits = dataset.interactions, dataset.interactions.visits
    liked = liked_venues(visits, shared)
    links = pool.submit(link_venues, dataset, shared)
    from_similar_users = pool.submit(lambda: recommend(similar_users(interactions), liked, interactions))
    from_friends = pool.submit(recommend, interactions.friends, liked, interactions)

    def finish() -> Recommendations:
        # The fewer others go to a venue, the more its links say about this user.
        visitors = (interactions.venues["visitors"] + 2).astype(np.float32)
        weights = visits._replace(values=np.sqrt(visits.values) / visitors[visits.columns])
        linked_to_own = recommend(weights, links.result(), interactions)
        return Recommendations(
            links.result(), linked_to_own, from_similar_users.result(), from_friends.result()
        )

    return finish


@inner
def add_linked_venues(buffer: CandidateBuffer, venues: Rows, links: Sparse, start: Row, end: Row) -> None:
    """`start` and `end` are the candidates at the gap's ends."""
    _add_row(buffer, venues, links, i64(start.number), CollaborativeFeature.LINKED_TO_START)
    _add_row(buffer, venues, links, i64(end.number), CollaborativeFeature.LINKED_TO_END)


@inner
def add_recommended_venues(
    buffer: CandidateBuffer, venues: Rows, sources: Recommendations, user: int
) -> None:
    _add_row(buffer, venues, sources.from_similar_users, user, CollaborativeFeature.SIMILAR_USERS)
    _add_row(buffer, venues, sources.linked_to_own, user, CollaborativeFeature.LINKED_TO_OWN)
    _add_row(buffer, venues, sources.from_friends, user, CollaborativeFeature.FRIENDS)


@inner
def _add_row(buffer: CandidateBuffer, venues: Rows, matrix: Sparse, row: int, feature: int) -> None:
    if row != ABSENT:
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            column = add_known_venue(buffer, venues, i64(matrix.columns[entry]))
            buffer.features[feature, column] = matrix.values[entry]
