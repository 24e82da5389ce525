"""The fused model: a gap detector and a venue ranker, over what the crowd has published."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Ints, spans
from sojourn.models.census import Census, Survey, no_friendships, take_survey
from sojourn.models.findings import Predictions, Verdicts
from sojourn.models.fused.clock import WEEK
from sojourn.models.fused.crowd import Crowd, study_crowd
from sojourn.models.fused.descent import nudge
from sojourn.models.fused.detector import Scored, decide, score, travel_seconds
from sojourn.models.fused.feed import Feed, follow
from sojourn.models.fused.histories import histories_of, without_opening
from sojourn.models.fused.lessons import lesson_of, mark
from sojourn.models.fused.network import Network
from sojourn.models.fused.ranker import list_candidates, rank
from sojourn.models.geo import km_between
from sojourn.models.method import Alerting, Privacy
from sojourn.models.privacy import protect
from sojourn.models.trajectories import Trajectories, no_trajectories

SAMPLE = 1024
_THREADS = 2  # beside the caller's
_LEAST_SAMPLE = 256
_EXAMPLES = 96
_LESSON = 24
# No user has more than this many pairs in a sample, so that none can sway it.
_PER_USER = 256


class Weights(NamedTuple):
    """What ships with the package."""

    detector: Network
    ranker: Network
    sample: Scored


class Fused(NamedTuple):
    shipped: Weights
    ranker: Network
    sample: Scored
    crowd: Crowd

    @classmethod
    def untrained(cls, shipped: Weights) -> "Fused":
        nobody = take_survey(no_trajectories(), no_friendships())
        privacy = protect(nobody.census)
        with ThreadPoolExecutor(1) as pool:
            crowd = study_crowd(nobody, privacy, follow(nobody.trajectories), pool)
        return cls(shipped, shipped.ranker, shipped.sample, crowd)

    @property
    def census(self) -> Census:
        return self.crowd.census

    def refit(self, survey: Survey, privacy: Privacy) -> "Fused":
        trajectories, feed, sample = survey.trajectories, follow(survey.trajectories), self.sample
        latest = _latest_pairs(trajectories)
        with ThreadPoolExecutor(_THREADS) as pool:
            ranker = pool.submit(self.following(feed)._learn, trajectories, latest)
            crowd = study_crowd(survey, privacy, feed, pool)
        if len(latest) >= _LEAST_SAMPLE:
            sample = score(self.shipped.detector, crowd, trajectories, _spread(latest, SAMPLE))
        return Fused(self.shipped, ranker.result(), sample, crowd)

    def judge(self, trajectories: Trajectories, closing: Ints, alerting: Alerting) -> Verdicts:
        scored = score(self.shipped.detector, self.crowd, trajectories, closing)
        probability, alert = decide(scored, self.sample, alerting)
        km = km_between(trajectories.checkins.take(closing - 1), trajectories.checkins.take(closing))
        return Verdicts(probability, travel_seconds(km), alert)

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        return rank(self.ranker, self.crowd, histories_of(self.census, trajectories, closing), top)

    def following(self, feed: Feed) -> "Fused":
        """The same model, but seeing the feed as if refitted at every tick. It reads nothing past a gap."""
        return self._replace(crowd=self.crowd._replace(feed=feed))

    def _learn(self, trajectories: Trajectories, closing: Ints) -> Network:
        """Labels are free: of three check-ins in a row, the middle one is hidden between the other two.

        Only middles that this model's crowd has not seen will do, or their signals would give them away.
        """
        third = closing - 2 >= trajectories.starts[trajectories.users_of(closing)]
        closing = closing[third & (trajectories.checkins["time"][closing - 1] > self.crowd.now)]
        if not len(self.census.venues):
            return self.ranker
        closing = _spread(closing, min(len(closing) // 3, _EXAMPLES))
        gaps = without_opening(histories_of(self.census, trajectories, closing))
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


def _latest_pairs(trajectories: Trajectories) -> Ints:
    """The closing rows of the newest few thousand pairs, and of a week at least, as days and hours differ."""
    ends = trajectories.starts[1:]
    closing = spans(np.maximum(trajectories.starts[:-1] + 1, ends - _PER_USER), ends)
    times, older = trajectories.checkins["time"][closing], len(closing) - 4 * SAMPLE
    if older <= 0:
        return closing
    return closing.compress(times >= min(np.partition(times, older)[older], times.max() - WEEK))


def _spread(rows: Ints, most: int) -> Ints:
    return rows[np.linspace(0, len(rows), min(most, len(rows)), endpoint=False, dtype=np.int64)]
