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
from sojourn.models.arrays import Floats, Ints, Sparse
from sojourn.models.census import Census, Survey, no_friendships, take_survey
from sojourn.models.findings import Predictions, Screening
from sojourn.models.grid import Grid
from sojourn.models.method import Alerting, Privacy
from sojourn.models.privacy import protect
from sojourn.models.trajectories import Trajectories, no_trajectories

# JaCos is exact unless a venue has more visitors than this.
_CROWD = 1024


class Alpm(NamedTuple):
    """The fit does not depend on the recipe, so one fit serves every variant."""

    recipe: Recipe
    census: Census
    privacy: Privacy
    moves: Moves
    neighbours: Sparse
    paths: Paths
    rules: Sparse
    grid: Grid
    entropy: Floats

    @classmethod
    def untrained(cls, recipe: Recipe = ALPM) -> "Alpm":
        nobody = take_survey(no_trajectories(), no_friendships())
        return cls.fit(nobody, protect(nobody.census), recipe)

    @classmethod
    def fit(cls, survey: Survey, privacy: Privacy, recipe: Recipe) -> "Alpm":
        census, paths = survey.census, recent_paths(survey)
        return cls(
            recipe,
            census,
            privacy,
            fit_moves(survey),
            similar_users(census, _CROWD),
            paths,
            mine_rules(paths, len(census.venues)),
            index_venues(census.venues),
            venue_entropy(census),
        )

    def refit(self, survey: Survey, privacy: Privacy) -> "Alpm":
        return self.fit(survey, privacy, self.recipe)

    def judge(self, trajectories: Trajectories, closing: Ints, alerting: Alerting) -> Screening:
        """Algorithm 1 says yes or no, so `alerting` plays no part."""
        times = trajectories.checkins["time"]
        expected = expected_seconds(self.moves, self.census, trajectories, closing)
        flagged = times[closing] - times[closing - 1] >= expected
        return Screening(flagged.astype(np.float64), expected, flagged, np.zeros(len(closing)))

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return predict(self, trajectories, closing, top)
