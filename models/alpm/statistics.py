"""What ALPM computes at a refit. It is the same for every variant."""

from typing import NamedTuple

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.alpm.flp_tree import Paths, mine_rules, recent_paths
from sojourn.models.alpm.jacos import similar_users
from sojourn.models.alpm.pair_selection import Moves, fit_moves
from sojourn.models.alpm.proximal import index_venues
from sojourn.models.core.arrays import Floats, Sparse
from sojourn.models.core.grid import Grid
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.method import Privacy

# JaCos is exact unless a venue has more visitors than this.
_MOST_VISITORS = 1024


class Statistics(NamedTuple):
    interactions: Interactions
    privacy: Privacy
    moves: Moves
    neighbours: Sparse
    paths: Paths
    rules: Sparse
    grid: Grid
    entropy: Floats


def fit_statistics(dataset: Dataset, privacy: Privacy) -> Statistics:
    interactions, paths = dataset.interactions, recent_paths(dataset)
    return Statistics(
        interactions,
        privacy,
        fit_moves(dataset),
        similar_users(interactions, _MOST_VISITORS),
        paths,
        mine_rules(paths, len(interactions.venues)),
        index_venues(interactions.venues),
        venue_entropy(interactions),
    )
