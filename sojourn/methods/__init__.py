"""Methods, and all that a package needs to add one. See docs/methods.md."""

from sojourn.methods.base import BaseMethod, Configuration
from sojourn.methods.registry import find_method, method_names
from sojourn.methods.scoring import GapContext, Method
from sojourn.models.core.findings import Homes, Predictions, Ranking, Reason, Screening
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import HISTORY, Trajectories
from sojourn.models.method import Alerting, Model, Privacy

__all__ = [
    "ABSENT",
    "HISTORY",
    "Alerting",
    "BaseMethod",
    "Configuration",
    "Dataset",
    "GapContext",
    "Homes",
    "Method",
    "Model",
    "Predictions",
    "Privacy",
    "Ranking",
    "Reason",
    "Screening",
    "Trajectories",
    "find_method",
    "method_names",
]
