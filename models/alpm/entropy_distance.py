"""Entropy_Distance (ALPM, section 4.4, equation 12): diverse and near venues first.

Departure: the mean distance to the two ends can be zero, so it is taken as at least ten metres.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, inner
from sojourn.models.core.interactions import Interactions

_LEAST_KM = 0.01


def venue_entropy(interactions: Interactions) -> Floats:
    """The entropy, in bits, of each venue's check-ins over its visitors."""
    visits, checkins = interactions.visits, interactions.venues["checkins"]
    # H = log N - sum(n log n) / N, to which a single visit adds nothing.
    repeated = np.flatnonzero(visits.values > 1)
    counts = visits.values[repeated].astype(np.float64)
    loyalty = np.bincount(visits.columns[repeated], counts * np.log2(counts), len(checkins))
    entropy = np.log2(checkins) - loyalty / checkins
    return np.where(interactions.venues["visitors"] > 1, entropy, 0).astype(np.float32)


@inner
def entropy_distance(entropy: float, km_to_start: float, km_to_end: float) -> float:
    return entropy / max((km_to_start + km_to_end) / 2, _LEAST_KM)
