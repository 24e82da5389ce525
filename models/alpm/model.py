"""ALPM as a `Method`: what a refit computes, and the two questions that it answers."""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.alpm.flp_tree import Paths, mine_rules, recent_paths
from sojourn.models.alpm.jacos import similar_users
from sojourn.models.alpm.pair_selection import Moves, expected_seconds, fit_moves
from sojourn.models.alpm.prediction import predict
from sojourn.models.alpm.proximal import index_venues
from sojourn.models.alpm.recipes import ALPM, Recipe
from sojourn.models.core.arrays import Floats, Ints, Sparse
from sojourn.models.core.findings import Predictions, Screening
from sojourn.models.core.grid import Grid
from sojourn.models.core.interactions import Dataset, Interactions, build_dataset, no_friendships
from sojourn.models.core.privacy import protect
from sojourn.models.core.trajectories import Trajectories, no_trajectories
from sojourn.models.method import Alerting, Privacy

# JaCos is exact unless a venue has more visitors than this.
_CROWD = 1024


class Alpm(NamedTuple):
    """The fit does not depend on the recipe, so one fit serves every variant."""

    recipe: Recipe
    interactions: Interactions
    privacy: Privacy
    moves: Moves
    neighbours: Sparse
    paths: Paths
    rules: Sparse
    grid: Grid
    entropy: Floats

    @classmethod
    def untrained(cls, recipe: Recipe = ALPM) -> "Alpm":
        nobody = build_dataset(no_trajectories(), no_friendships())
        return cls.fit(nobody, protect(nobody.interactions), recipe)

    @classmethod
    def fit(cls, dataset: Dataset, privacy: Privacy, recipe: Recipe) -> "Alpm":
        interactions, paths = dataset.interactions, recent_paths(dataset)
        return cls(
            recipe,
            interactions,
            privacy,
            fit_moves(dataset),
            similar_users(interactions, _CROWD),
            paths,
            mine_rules(paths, len(interactions.venues)),
            index_venues(interactions.venues),
            venue_entropy(interactions),
        )

    def refit(self, dataset: Dataset, privacy: Privacy) -> "Alpm":
        return self.fit(dataset, privacy, self.recipe)

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: Alerting) -> Screening:
        """Algorithm 1 says yes or no, so `alerting` plays no part."""
        times = trajectories.checkins["time"]
        expected = expected_seconds(self.moves, self.interactions, trajectories, closing)
        flagged = times[closing] - times[closing - 1] >= expected
        return Screening(flagged.astype(np.float64), expected, flagged, np.zeros(len(closing)))

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return predict(self, trajectories, closing, top)
