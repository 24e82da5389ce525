"""`--method fused`, the default."""

from collections.abc import Callable

from sojourn.methods.base import BaseMethod
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.fused.features.activity import count_activity
from sojourn.models.fused.model import Fused, Weights
from sojourn.weights import shipped


class FusedMethod(BaseMethod[Fused]):
    applies_privacy_rules = True
    alerts_are_rare = True

    def untrained(self) -> Fused:
        return Fused.untrained(shipped(Weights, "fused"))

    def for_replay(self, trace: Trajectories) -> Callable[[Fused], Fused]:
        activity = count_activity(trace)
        return lambda model: model.following(activity)
