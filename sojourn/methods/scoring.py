"""The simple way to write a method: fit some arrays, and score the venues of one gap.

The method sees one gap's history at a time and never writes a list. So it cannot read the future, depend
on the batch or give away a private venue.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from sojourn.infra.errors import SojournError
from sojourn.methods.base import BaseMethod
from sojourn.models.alpm.pair_selection import Moves, expected_seconds, fit_moves
from sojourn.models.core.arrays import Floats, Ints, Rows, each_array
from sojourn.models.core.interactions import Dataset, Interactions, build_dataset, no_friendships
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.privacy import may_suggest, protect
from sojourn.models.core.results import GapScores, Predictions, Ranking, Reason
from sojourn.models.core.trajectories import HISTORY, Trajectories, no_trajectories
from sojourn.models.core.venues import find_venues
from sojourn.models.method import AlertSettings, Privacy

_THRESHOLD = 0.5  # without --threshold


class GapContext(NamedTuple):
    """One gap. Users and venues are numbered as in the last `fit`, and `ABSENT` if they are newer."""

    user: int
    checkins: Rows  # the user's last `HISTORY` at most; the final two are the gap's ends
    venues: Ints  # the venue of each
    expected_seconds: float  # for the move with no stop


class Method(BaseMethod["ScoringModel"]):
    """Subclass this, and define `fit` and `score`. Keep no state on `self`: processes share only arrays."""

    applies_privacy_rules = True

    @abstractmethod
    def fit(self, dataset: Dataset) -> Any:
        """The parameters: an array, or a `NamedTuple` of arrays and numbers. The dataset may be empty."""

    @abstractmethod
    def score(self, parameters: Any, gap: GapContext) -> Mapping[int, float]:
        """A score for each venue that the gap may hide. Higher is likelier."""

    def probability(self, parameters: Any, gap: GapContext) -> float:
        """That the gap hides a visit. By default 1 if it took the expected time or longer, as in ALPM."""
        opened, closed = gap.checkins["time"][-2:]
        return float(closed - opened >= gap.expected_seconds)

    def untrained(self) -> "ScoringModel":
        nobody = build_dataset(no_trajectories(), no_friendships())
        parameters = self.fit(nobody)
        # A stored model is only arrays, so its class carries the method and the type of the parameters.
        members = {"method": self, "__annotations__": {"parameters": type(parameters)}}
        kind = cast(type[ScoringModel], type("BoundModel", (ScoringModel,), members))
        return kind(nobody.interactions, protect(nobody.interactions), fit_moves(nobody), parameters)


class _Arrays(NamedTuple):
    interactions: Interactions
    privacy: Privacy
    moves: Moves
    parameters: Any


class ScoringModel(_Arrays):
    """Makes a `Model` of a `Method`."""

    if TYPE_CHECKING:  # at run time, an annotation would count as a stored field
        method: Method

    def refit(self, dataset: Dataset, privacy: Privacy) -> Self:
        parameters = self.method.fit(each_array(_read_only, dataset))
        return type(self)(dataset.interactions, privacy, fit_moves(dataset), parameters)

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: AlertSettings) -> GapScores:
        expected = expected_seconds(self.moves, self.interactions, trajectories, closing)
        gaps = self._gaps(trajectories, closing, expected)
        probability = np.array([self.method.probability(self.parameters, gap) for gap in gaps], np.float64)
        if not ((probability >= 0) & (probability <= 1)).all():
            raise SojournError(f"the method {self.method.name!r} gave a probability outside 0 to 1")
        times = trajectories.checkins["time"]
        likely = probability >= (_THRESHOLD if alerting.threshold is None else alerting.threshold)
        absent = times[closing] - times[closing - 1] > alerting.absence_seconds
        return GapScores(probability, expected, likely & ~absent, np.zeros(len(closing)))

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
        predictions = Predictions(Ranking.blank(len(closing), top), Ranking.blank(len(closing), top))
        expected = expected_seconds(self.moves, self.interactions, trajectories, closing)
        for row, gap in enumerate(self._gaps(trajectories, closing, expected)):
            venues, scores = self._ranked(gap)
            allowed, visited = may_suggest(self.privacy, self.interactions, gap.user, venues)
            unseen = allowed & ~visited & ~np.isin(venues, gap.venues)
            for ranking, kept in zip(predictions, (allowed, unseen), strict=True):
                _write(ranking, row, self.interactions.venues[venues[kept][:top]], scores[kept][:top])
        return predictions

    def _gaps(self, trajectories: Trajectories, closing: Ints, expected: Floats) -> Iterator[GapContext]:
        interactions, owners = self.interactions, trajectories.users_of(closing)
        users = find_all(interactions.user_table, trajectories.users[owners])
        begins = np.maximum(trajectories.starts[owners], closing + 1 - HISTORY)
        for user, begin, last, seconds in zip(users, begins, closing, expected, strict=True):
            checkins = trajectories.checkins[begin : last + 1]
            venues = find_venues(interactions.venue_table, interactions.venues, checkins)
            yield GapContext(int(user), _read_only(checkins), venues, float(seconds))

    def _ranked(self, gap: GapContext) -> tuple[Ints, Floats]:
        """The method's venues and scores, best first. Ties go to the lower number."""
        scored = self.method.score(self.parameters, gap)
        venues, scores = np.fromiter(scored, np.int64), np.fromiter(scored.values(), np.float32)
        if not (np.isfinite(scores) & (venues >= ABSENT) & (venues < len(self.interactions.venues))).all():
            raise SojournError(f"the method {self.method.name!r} must give venue numbers and finite scores")
        order = np.lexsort((venues, -scores))
        order = order[venues[order] != ABSENT]
        return venues[order], scores[order]


def _read_only(part: Any) -> Any:
    """A sort in place would otherwise spoil what is stored."""
    if isinstance(part, np.ndarray):
        part = part.view()
        part.flags.writeable = False
    return part


def _write(ranking: Ranking, row: int, venues: Rows, scores: Floats) -> None:
    ranking.sizes[row], listed = len(venues), ranking.suggestions[row, : len(venues)]
    for field in ("venue", "lat_e7", "lon_e7"):
        listed[field] = venues[field]
    listed["score"], listed["chance"], listed["reason"] = scores, np.nan, Reason.SCORED_BY_THE_METHOD
