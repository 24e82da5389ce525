"""What a refit learns from everybody's check-ins, arranged for quick look-ups."""

from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.pair_selection import Moves, fit_moves
from sojourn.models.core.arrays import Ints, Rows, Sparse, bisect, inner, owners
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.keys import ABSENT
from sojourn.models.fused.features.activity import Activity, trim_activity
from sojourn.models.fused.features.ranking.area import AreaGrids, fit_area_grids
from sojourn.models.fused.features.ranking.collaborative import Recommendations, start_recommendations
from sojourn.models.fused.features.ranking.covisits import find_companions
from sojourn.models.fused.features.ranking.venue import fit_venue_stats, log_byte
from sojourn.models.method import Privacy

NEVER, PUBLISHED, BARRED = 0, 1, 2


class Population(NamedTuple):
    """Recommendations and grids lead only to venues that anyone may be told of."""

    interactions: Interactions
    last_times: Ints  # by user
    moves: Moves
    venue_stats: Rows
    recommendations: Recommendations
    companions: Sparse
    activity: Activity
    grids: AreaGrids
    visited: Ints  # laid out like `Interactions.visits`, each row sorted: 2 * venue, plus 1 if barred


def fit_population(dataset: Dataset, privacy: Privacy, activity: Activity, pool: Executor) -> Population:
    interactions, visits = dataset.interactions, dataset.interactions.visits
    now = dataset.trajectories.watermark()
    finish_recommendations = start_recommendations(dataset, privacy.shared, pool)
    companions = pool.submit(find_companions, dataset)
    moves = fit_moves(dataset)
    venue_stats = fit_venue_stats(dataset, privacy, now)
    grids = fit_area_grids(interactions.venues, venue_stats)
    visited = np.sort(owners(visits.starts).astype(np.int64) << 32 | 2 * visits.columns + privacy.barred)
    recommendations = finish_recommendations()
    links = recommendations.links
    venue_stats["links"] = log_byte(np.bincount(owners(links.starts), links.values, len(venue_stats)))
    return Population(
        interactions,
        dataset.trajectories.last_times(),
        moves,
        venue_stats,
        recommendations,
        companions.result(),
        trim_activity(activity, now),
        grids,
        visited.astype(np.int32),
    )


@inner
def visit_status(visited: Ints, starts: Ints, user: int, venue: int) -> int:
    """Whether the snapshot has the user at the venue: `NEVER`, `PUBLISHED` or `BARRED`."""
    if user == ABSENT:
        return NEVER
    entry = bisect(visited, starts[user], starts[user + 1], 2 * venue)
    if entry == starts[user + 1] or visited[entry] >> 1 != venue:
        return NEVER
    return BARRED if visited[entry] & 1 else PUBLISHED
