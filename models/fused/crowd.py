"""What a refit learns from everybody's check-ins, arranged for quick look-ups."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.jacos import similar_users
from sojourn.models.alpm.pair_selection import Moves, fit_moves
from sojourn.models.core.arrays import Ints, Rows, Sparse, bisect, inner, owners
from sojourn.models.core.grid import Grid, build_grid
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.keys import ABSENT
from sojourn.models.fused.company import find_companions
from sojourn.models.fused.feed import Feed, abridged
from sojourn.models.fused.links import liked_venues, link_venues, recommend
from sojourn.models.fused.traits import describe_venues, log_byte
from sojourn.models.method import Privacy

NEVER, PUBLISHED, BARRED = 0, 1, 2


class Crowd(NamedTuple):
    """Links, tastes and grids lead only to venues that anyone may be told of."""

    interactions: Interactions
    last_times: Ints  # by user
    moves: Moves
    traits: Rows
    links: Sparse
    similar_tastes: Sparse
    friend_tastes: Sparse
    linked_tastes: Sparse
    companions: Sparse
    feed: Feed
    block: Grid
    quarter: Grid
    district: Grid
    city: Grid
    visited: Ints  # laid out like `Interactions.visits`, each row sorted: 2 * venue, plus 1 if barred


def study_crowd(dataset: Dataset, privacy: Privacy, feed: Feed, pool: Executor) -> Crowd:
    interactions, visits, shared = dataset.interactions, dataset.interactions.visits, privacy.shared
    now = dataset.trajectories.watermark()
    liked = liked_venues(visits, shared)
    # The fewer others go to a venue, the more its links say about this user.
    telling = (
        np.sqrt(visits.values) / (interactions.venues["visitors"] + 2).astype(np.float32)[visits.columns]
    )

    links = pool.submit(link_venues, dataset, shared)
    similar_tastes = pool.submit(lambda: recommend(similar_users(interactions), liked, interactions))
    friend_tastes = pool.submit(recommend, interactions.friends, liked, interactions)
    companions = pool.submit(find_companions, dataset)
    moves = fit_moves(dataset)
    traits = describe_venues(dataset, privacy, now)
    grids = _map_venues(interactions.venues, traits)
    visited = np.sort(owners(visits.starts).astype(np.int64) << 32 | 2 * visits.columns + privacy.barred)
    linked_tastes = recommend(visits._replace(values=telling), links.result(), interactions)
    traits["links"] = log_byte(np.bincount(owners(links.result().starts), links.result().values, len(traits)))
    tastes = similar_tastes.result(), friend_tastes.result(), linked_tastes
    return Crowd(
        interactions,
        dataset.trajectories.last_times(),
        moves,
        traits,
        links.result(),
        *tastes,
        companions.result(),
        abridged(feed, now),
        *grids,
        visited.astype(np.int32),
    )


def _map_venues(venues: Rows, traits: Rows) -> tuple[Grid, Grid, Grid, Grid]:
    """Index the shared venues, the most appealing first, and note in `traits` how busy their areas are."""
    members = np.flatnonzero(traits["shared"])
    appeal = traits["this_month"][members].astype(np.int16) + traits["entropy"][members]
    members = members[np.argsort(-appeal, kind="stable")]
    block, quarter, district, city = (build_grid(venues, members, km) for km in (0.25, 1.0, 4.0, 20.0))
    for name, grid in (("block", block), ("quarter", quarter)):
        traits[name][grid.venues] = log_byte(np.diff(grid.visitors[grid.starts])).repeat(np.diff(grid.starts))
    return block, quarter, district, city


@inner
def acquaintance(visited: Ints, starts: Ints, user: int, venue: int) -> int:
    """Whether the snapshot has the user at the venue: `NEVER`, `PUBLISHED` or `BARRED`."""
    if user == ABSENT:
        return NEVER
    entry = bisect(visited, starts[user], starts[user + 1], 2 * venue)
    if entry == starts[user + 1] or visited[entry] >> 1 != venue:
        return NEVER
    return BARRED if visited[entry] & 1 else PUBLISHED
