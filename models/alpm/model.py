"""ALPM as a `Model`."""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.pair_selection import expected_seconds
from sojourn.models.alpm.prediction import predict
from sojourn.models.alpm.statistics import Statistics, fit_statistics
from sojourn.models.alpm.variants import ALPM, Variant
from sojourn.models.core.arrays import Ints
from sojourn.models.core.interactions import Dataset, Interactions, build_dataset, no_friendships
from sojourn.models.core.privacy import protect
from sojourn.models.core.results import GapScores, Predictions
from sojourn.models.core.trajectories import Trajectories, no_trajectories
from sojourn.models.method import AlertSettings, Privacy


class Alpm(NamedTuple):
    variant: Variant
    statistics: Statistics

    @classmethod
    def untrained(cls, variant: Variant = ALPM) -> "Alpm":
        nobody = build_dataset(no_trajectories(), no_friendships())
        return cls(variant, fit_statistics(nobody, protect(nobody.interactions)))

    @property
    def interactions(self) -> Interactions:
        return self.statistics.interactions

    def refit(self, dataset: Dataset, privacy: Privacy) -> "Alpm":
        return Alpm(self.variant, fit_statistics(dataset, privacy))

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: AlertSettings) -> GapScores:
        """Algorithm 1 says yes or no, so `alerting` plays no part."""
        times = trajectories.checkins["time"]
        expected = expected_seconds(self.statistics.moves, self.interactions, trajectories, closing)
        flagged = times[closing] - times[closing - 1] >= expected
        return GapScores(flagged.astype(np.float64), expected, flagged, np.zeros(len(closing)))

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return predict(self.variant, self.statistics, trajectories, closing, top)
