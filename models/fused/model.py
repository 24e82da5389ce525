"""The fused model: a gap detector and a venue ranker, over what the crowd has published."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Rows, spans, spread
from sojourn.models.core.findings import NAMED_AMONG, Predictions, Screening
from sojourn.models.core.interactions import Dataset, Interactions, build_dataset, no_friendships
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.privacy import protect
from sojourn.models.core.trajectories import Trajectories, no_trajectories
from sojourn.models.fused.alerts import Samples, rank_shortlist, resample, screen
from sojourn.models.fused.crowd import Crowd, study_crowd
from sojourn.models.fused.descent import nudge
from sojourn.models.fused.detector import score
from sojourn.models.fused.feed import Feed, follow
from sojourn.models.fused.histories import histories_of, without_opening
from sojourn.models.fused.lessons import lesson_of, mark
from sojourn.models.fused.network import Network
from sojourn.models.fused.ranker import list_candidates, rank
from sojourn.models.method import Alerting, Privacy

_THREADS = 2  # beside the caller's
_EXAMPLES = 96
_LESSON = 24
# No user has more than this many pairs in a sample, so that none can sway it.
_PER_USER = 256


class Weights(NamedTuple):
    """What ships with the package."""

    detector: Network
    ranker: Network
    sample: Rows  # the scores of ordinary pairs, for a feed that has too few of its own


class Fused(NamedTuple):
    shipped: Weights
    ranker: Network
    samples: Samples
    crowd: Crowd

    @classmethod
    def untrained(cls, shipped: Weights) -> "Fused":
        nobody = build_dataset(no_trajectories(), no_friendships())
        privacy = protect(nobody.interactions)
        with ThreadPoolExecutor(1) as pool:
            crowd = study_crowd(nobody, privacy, follow(nobody.trajectories), pool)
        return cls(shipped, shipped.ranker, Samples.everywhere(shipped.sample), crowd)

    @property
    def interactions(self) -> Interactions:
        return self.crowd.interactions

    def refit(self, dataset: Dataset, privacy: Privacy) -> "Fused":
        trajectories, feed = dataset.trajectories, follow(dataset.trajectories)
        ends = trajectories.starts[1:]
        latest = spans(np.maximum(trajectories.starts[:-1] + 1, ends - _PER_USER), ends)
        with ThreadPoolExecutor(_THREADS) as pool:
            ranker = pool.submit(self.following(feed)._learn, trajectories, latest)
            crowd = study_crowd(dataset, privacy, feed, pool)
        fitted = Fused(self.shipped, ranker.result(), self.samples, crowd)
        scorer = partial(fitted.following(feed).sample, trajectories)
        return fitted._replace(samples=resample(self.samples, dataset, latest, scorer))

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: Alerting) -> Screening:
        scores = score(self.shipped.detector, self.crowd, trajectories, closing)
        return screen(scores, trajectories.checkins.take(closing), self.samples, alerting)

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return rank(self.ranker, self.crowd, histories_of(self.interactions, trajectories, closing), top)

    def sample(self, trajectories: Trajectories, closing: Ints) -> Rows:
        """Score these pairs as a standard for later ones."""
        return rank_shortlist(
            score(self.shipped.detector, self.crowd, trajectories, closing),
            lambda best: self.predict(trajectories, closing[best], NAMED_AMONG).venues.chance_of_naming(),
        )

    def following(self, feed: Feed) -> "Fused":
        """The same model, but seeing the feed as if refitted at every tick. It reads nothing past a gap."""
        return self._replace(crowd=self.crowd._replace(feed=feed))

    def _learn(self, trajectories: Trajectories, closing: Ints) -> Network:
        """Labels are free: of three check-ins in a row, the middle one is hidden between the other two.

        Only middles that this model's crowd has not seen will do, or their signals would give them away.
        """
        if not len(self.interactions.venues):
            return self.ranker
        known = find_all(self.interactions.user_table, trajectories.users)
        seen_until = np.where(known == ABSENT, -1, self.crowd.last_times[known])
        user = trajectories.users_of(closing)
        new = trajectories.checkins["time"][closing - 1] > seen_until[user]
        closing = closing[new & (closing - 2 >= trajectories.starts[user])]
        closing = spread(closing, min(len(closing) // 3, _EXAMPLES))
        gaps = without_opening(histories_of(self.interactions, trajectories, closing))
        examples = mark(
            list_candidates(self.ranker, self.crowd, gaps), trajectories.checkins["venue"][closing - 1]
        )
        count = len(examples.starts) - 1
        lessons = count // _LESSON
        return nudge(
            self.ranker,
            self.shipped.ranker,
            (lesson_of(examples, np.arange(first, count, lessons)) for first in range(lessons)),
        )
