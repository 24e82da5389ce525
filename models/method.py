"""The interface that `fused` and `paper` share."""

from typing import NamedTuple, Protocol, Self

from sojourn.models.arrays import Bools, Ints
from sojourn.models.census import Census, Survey
from sojourn.models.findings import Predictions, Screening
from sojourn.models.trajectories import Trajectories


class Alerting(NamedTuple):
    threshold: float | None  # None leaves it to the model
    absence_seconds: float
    withheld_share: float


class Privacy(NamedTuple):
    """Which venues may be suggested to whom."""

    shared: Bools  # by venue: anyone may be told of it
    homes: Bools  # by venue: somebody lives there
    barred: Bools  # by entry of `Census.visits`: the user has been there, but it is another's home


class Method(Protocol):
    """A fitted model: a named tuple, nested at will, of arrays and plain scalars.

    `closing` holds the rows that close the pairs in question. An answer depends only on the
    model and the `HISTORY` check-ins of that user that end with the closing one.
    """

    @property
    def census(self) -> Census: ...

    def refit(self, survey: Survey, privacy: Privacy) -> Self:
        """The model that follows this one, for a survey of everything known now."""

    def judge(self, trajectories: Trajectories, closing: Ints, alerting: Alerting) -> Screening: ...

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions: ...
