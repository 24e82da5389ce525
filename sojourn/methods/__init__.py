"""Methods, and all that a package needs to add one. See docs/methods.md."""

from sojourn.methods.base import BaseMethod, Configuration
from sojourn.methods.registry import find_method, method_names
from sojourn.methods.scoring import GapContext, Method
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.results import GapScores, Homes, Predictions, Ranking, Reason
from sojourn.models.core.trajectories import HISTORY, Trajectories
from sojourn.models.method import AlertSettings, Model, Privacy

__all__ = [
    "ABSENT",
    "HISTORY",
    "AlertSettings",
    "BaseMethod",
    "Configuration",
    "Dataset",
    "GapContext",
    "GapScores",
    "Homes",
    "Method",
    "Model",
    "Predictions",
    "Privacy",
    "Ranking",
    "Reason",
    "Trajectories",
    "find_method",
    "method_names",
]
