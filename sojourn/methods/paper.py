"""`--method paper`: ALPM and UHLI as published."""

from sojourn.methods.base import BaseMethod, Configuration
from sojourn.models.alpm import variants
from sojourn.models.alpm.model import Alpm
from sojourn.models.alpm.rankers import Ranker
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.results import Homes
from sojourn.models.uhli.model import uhli_homes

_VARIANTS = {
    "ALPM": variants.ALPM,
    "ALPM-AS": variants.ALPM,
    "ALPM-FP": variants.ALPM_FP,
    "ALPM-HMM": variants.ALPM_HMM,
    "ALPM-UR": variants.ALPM_UR,
    "ALPM-BI": variants.ALPM.ranked_by(Ranker.BAYESIAN_INFERENCE),
    "ALPM-UCF": variants.ALPM.ranked_by(Ranker.USER_FILTERING),
    "ALPM-FCF": variants.ALPM.ranked_by(Ranker.FRIEND_FILTERING),
    "HLPL": variants.HLPL,
    "most-visited": variants.MOST_VISITED,
}
_WITHOUT_PAIR_SELECTION = {"ALPM-AS", "HLPL", "most-visited"}


class PaperMethod(BaseMethod[Alpm]):
    applies_privacy_rules = True
    homes_label = "UHLI"

    def untrained(self) -> Alpm:
        return Alpm.untrained()

    def homes(self, dataset: Dataset) -> Homes:
        return uhli_homes(dataset)

    def weights_digest(self) -> int:
        return 0

    def configurations(self, model: Alpm) -> dict[str, Configuration]:
        return {
            label: Configuration(model._replace(variant=variant), all_gaps=label in _WITHOUT_PAIR_SELECTION)
            for label, variant in _VARIANTS.items()
        }
