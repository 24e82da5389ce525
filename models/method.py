"""What the engine asks of the model that a method fits."""

from typing import NamedTuple, Protocol, Self

from sojourn.models.core.arrays import Bools, Ints
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.results import GapScores, Predictions
from sojourn.models.core.trajectories import Trajectories


class AlertSettings(NamedTuple):
    threshold: float | None  # None leaves it to the model
    absence_seconds: float
    withheld_share: float


class Privacy(NamedTuple):
    """Which venues may be suggested to whom."""

    shared: Bools  # by venue: anyone may be told of it
    homes: Bools  # by venue: somebody lives there
    barred: Bools  # by entry of `Interactions.visits`: the user has been there, but it is another's home


class Model(Protocol):
    """A fitted model: a named tuple, nested at will, of arrays and plain scalars.

    `closing` holds the rows that close the pairs in question. An answer depends only on the
    model and the `HISTORY` check-ins of that user that end with the closing one.
    """

    @property
    def interactions(self) -> Interactions: ...

    def refit(self, dataset: Dataset, privacy: Privacy) -> Self:
        """The model that follows this one, for a dataset of everything known now."""

    def detect(self, trajectories: Trajectories, closing: Ints, alerting: AlertSettings) -> GapScores: ...

    def predict(self, trajectories: Trajectories, closing: Ints, top: int) -> Predictions: ...
