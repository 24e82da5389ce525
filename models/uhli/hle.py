"""HLE: the point nearest to a user's venues, weighted by influence (UHLI, section IV-C).

Equation 20 expands the weighted sum of haversines to A - (C, D, B) . h, for the home's unit vector
h. So the optimum is the direction of (C, D, B), and the poles and 180 degrees are no special cases.

Departures from the paper:
- Every venue keeps a trace of weight, so that a user of popular venues alone still gets a home.
- It gives no uncertainty. The radius grows with the venues' spread around the home.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Sparse, kernel
from sojourn.models.core.geo import EARTH_KM

_LEAST_WEIGHT = 1e-3
# The radius holds about 80% of known homes in New York and Phoenix. Spread says little about the
# error there, hence the low power.
_USUAL_RADIUS_KM, _POWER = 7.9, 0.3
_USUAL_SPREAD_KM = 7.0  # also counts as one more venue, since a few venues understate the spread


def hle(venues: Sparse, chosen: Ints, points: Floats, influence: Floats) -> tuple[Floats, Floats]:
    """The unit vector and the radius in km of the home, for each chosen row of `venues`."""
    sums = np.zeros((len(chosen), 4))
    _weighted_sums(venues, chosen, points, influence, sums)
    vectors, weight = sums[:, :3], sums[:, 3]
    length = np.linalg.norm(vectors, axis=1)
    squared_chords = 2 * EARTH_KM**2 * np.maximum(weight - length, 0)
    spread = np.sqrt((squared_chords + _USUAL_SPREAD_KM**2) / (weight + 1))
    return vectors / length[:, None], _USUAL_RADIUS_KM * (spread / _USUAL_SPREAD_KM) ** _POWER


@kernel
def _weighted_sums(venues: Sparse, chosen: Ints, points: Floats, influence: Floats, sums: Floats) -> None:
    """Twice the paper's C, D, B and A."""
    for home, row in enumerate(chosen):
        for venue in venues.columns[venues.starts[row] : venues.starts[row + 1]]:
            weight = max(influence[venue], _LEAST_WEIGHT)
            for axis in range(3):
                sums[home, axis] += weight * points[venue, axis]
            sums[home, 3] += weight
