"""The fused model: a gap detector and a venue ranker, over what everybody has published."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Rows, Strings, spans, spread
from sojourn.models.core.interactions import Dataset, Interactions, build_dataset, no_friendships
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.privacy import protect
from sojourn.models.core.results import NAMED_AMONG, GapScores, Predictions
from sojourn.models.core.trajectories import Trajectories, no_trajectories
from sojourn.models.fused.alerts import SAMPLE, SCORE, Samples, rank_shortlist, resample, screen
from sojourn.models.fused.candidates import RANKING_FEATURES
from sojourn.models.fused.detector import DETECTION_FEATURES, score
from sojourn.models.fused.examples import label_candidates, minibatch_of
from sojourn.models.fused.features.activity import Activity, count_activity
from sojourn.models.fused.histories import histories_of, without_opening
from sojourn.models.fused.network.inference import Network
from sojourn.models.fused.network.optimizer import fine_tune, random_network
from sojourn.models.fused.population import Population, fit_population
from sojourn.models.fused.ranker import list_candidates, rank
from sojourn.models.method import AlertSettings, Privacy

_THREADS = 2  # beside the caller's
_EXAMPLES = 96
_MINIBATCH = 24
# No user has more than this many pairs in a sample, so that none can sway it.
_PER_USER = 256


class Weights(NamedTuple):
    """What ships with the package."""

    detector_features: Strings
    ranker_features: Strings
    detector: Network
    ranker: Network
    sample: Rows  # the scores of ordinary pairs, for a feed that has too few of its own

    @classmethod
    def blank(cls) -> "Weights":
        """Untrained, for the features that the code declares. Stored weights must have this layout."""
        return cls(
            np.array(DETECTION_FEATURES.names),
            np.array(RANKING_FEATURES.names),
            random_network(DETECTION_FEATURES.floors, (48, 16, 2)),
            random_network(RANKING_FEATURES.floors, (32, 16, 2)),
            np.zeros(SAMPLE, SCORE),
        )


class Fused(NamedTuple):
    shipped: Weights
    ranker: Network
    samples: Samples
    population: Population

    @classmethod
    def untrained(cls, shipped: Weights) -> "Fused":
        nobody = build_dataset(no_trajectories(), no_friendships())
        privacy = protect(nobody.interactions)
        with ThreadPoolExecutor(1) as pool:
            population = fit_population(nobody, privacy, count_activity(nobody.trajectories), pool)
        return cls(shipped, shipped.ranker, Samples.everywhere(shipped.sample), population)

    @property
    def interactions(self) -> Interactions:
        return self.population.interactions

    def refit(self, dataset: Dataset, privacy: Privacy) -> "Fused":
        trajectories, activity = dataset.trajectories, count_activity(dataset.trajectories)
        ends = trajectories.starts[1:]
        latest = spans(np.maximum(trajectories.starts[:-1] + 1, ends - _PER_USER), ends)
        with ThreadPoolExecutor(_THREADS) as pool:
            ranker = pool.submit(self.following(activity)._fine_tune, trajectories, latest)
            population = fit_population(dataset, privacy, activity, pool)
        fitted = Fused(self.shipped, ranker.result(), self.samples, population)
        scorer = partial(fitted.following(activity).sample, trajectories)
        return fitted._replace(samples=resample(self.samples, dataset, latest, scorer))

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: AlertSettings) -> GapScores:
        scores = score(self.shipped.detector, self.population, trajectories, closing)
        return screen(scores, trajectories.checkins.take(closing), self.samples, alerting)

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return rank(self.ranker, self.population, histories_of(self.interactions, trajectories, closing), top)

    def sample(self, trajectories: Trajectories, closing: Ints) -> Rows:
        """Score these pairs as a standard for later ones."""
        return rank_shortlist(
            score(self.shipped.detector, self.population, trajectories, closing),
            lambda best: self.predict(trajectories, closing[best], NAMED_AMONG).venues.chance_of_naming(),
        )

    def following(self, activity: Activity) -> "Fused":
        """The same model, but seeing the feed as if refitted at every tick. It reads nothing past a gap."""
        return self._replace(population=self.population._replace(activity=activity))

    def _fine_tune(self, trajectories: Trajectories, closing: Ints) -> Network:
        """Labels are free: of three check-ins in a row, the middle one is hidden between the other two.

        Only middles that this model has not seen will do, or their features would give them away.
        """
        if not len(self.interactions.venues):
            return self.ranker
        known = find_all(self.interactions.user_table, trajectories.users)
        seen_until = np.where(known == ABSENT, -1, self.population.last_times[known])
        user = trajectories.users_of(closing)
        new = trajectories.checkins["time"][closing - 1] > seen_until[user]
        closing = closing[new & (closing - 2 >= trajectories.starts[user])]
        closing = spread(closing, min(len(closing) // 3, _EXAMPLES))
        gaps = without_opening(histories_of(self.interactions, trajectories, closing))
        examples = label_candidates(
            list_candidates(self.ranker, self.population, gaps), trajectories.checkins["venue"][closing - 1]
        )
        count = len(examples.starts) - 1
        minibatches = count // _MINIBATCH
        return fine_tune(
            self.ranker,
            self.shipped.ranker,
            (minibatch_of(examples, np.arange(first, count, minibatches)) for first in range(minibatches)),
        )
