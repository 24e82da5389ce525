"""ALPM, its variants (section 5.2) and the baselines differ only in their sources and ranker."""

from typing import NamedTuple

from sojourn.models.alpm.hidden_states import STATES
from sojourn.models.alpm.rankers import Ranker


class Variant(NamedTuple):
    ranker: int = Ranker.ENTROPY_DISTANCE.value
    decoded: int = 0  # how many of the HMM's states
    associated: bool = False
    proximal: bool = False
    corridor: bool = False
    visited: bool = False

    def ranked_by(self, ranker: Ranker) -> "Variant":
        return self._replace(ranker=ranker.value)


ALPM = Variant(decoded=1, associated=True, proximal=True)
ALPM_FP = Variant(associated=True)
ALPM_HMM = Variant(decoded=STATES).ranked_by(Ranker.AS_FOUND)
ALPM_UR = ALPM.ranked_by(Ranker.AS_FOUND)
HLPL = Variant(corridor=True).ranked_by(Ranker.BAYESIAN_INFERENCE)
MOST_VISITED = Variant(visited=True).ranked_by(Ranker.OWN_VISITS)
