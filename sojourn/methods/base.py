"""All that the commands know of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from sojourn.models.core.interactions import Dataset
from sojourn.models.core.results import Homes
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.homes.model import fused_homes
from sojourn.models.homes.posterior import HomeWeights
from sojourn.models.method import Model
from sojourn.weights import shipped, weights_digest

Fitted = TypeVar("Fitted", bound=Model)


class Configuration(NamedTuple):
    """One way to run a fitted model: a row of `sojourn evaluate`."""

    model: Model
    all_gaps: bool  # it answers for every pair, not only for its alerts


class BaseMethod(ABC, Generic[Fitted]):
    """A method whose model works on whole batches. Most are simpler as a `Method`."""

    # The registry refuses a method until it declares that its lists keep to the `Privacy` given to `refit`.
    applies_privacy_rules = False
    # By default it alerts on about a tenth of all pairs, so replay can take larger batches.
    alerts_are_rare = False
    # What `sojourn evaluate` calls its homes, if not by the method's name.
    homes_label = ""

    def __init__(self, name: str, version: str = "") -> None:
        self.name = name
        self.version = version  # of the package that registers it, if that is not Sojourn

    @abstractmethod
    def untrained(self) -> Fitted:
        """The model that serves until the first refit. Each later one comes from `Model.refit`."""

    def homes(self, dataset: Dataset) -> Homes:
        """One home for each user of the dataset, in its order. There is at least one user."""
        return fused_homes(dataset, shipped(HomeWeights, "homes"))

    def weights_digest(self) -> int:
        """A 64-bit hash of the weights that it reads, or 0. When it changes, workers start afresh."""
        return weights_digest()

    def for_replay(self, trace: Trajectories) -> Callable[[Fitted], Fitted]:
        """Adapts each model to a replay, where refits are further apart than in a worker."""
        return lambda model: model

    def configurations(self, model: Fitted) -> dict[str, Configuration]:
        """What `sojourn evaluate` scores, by label."""
        return {
            self.name: Configuration(model, all_gaps=True),
            f"{self.name}-alerts": Configuration(model, all_gaps=False),
        }
