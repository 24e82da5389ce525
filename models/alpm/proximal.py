"""Proximal venues (ALPM, section 4.4): those within 2 km of either end of a gap.

Departure: only the `CROWD` most visited venues of each 4 km cell are looked at.
"""

import numpy as np

from sojourn.models.core.accumulators import SparseAccumulator, set_label
from sojourn.models.core.arrays import Row, Rows, inner
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.grid import CORNERS, Grid, build_grid, cell_span
from sojourn.models.core.results import Reason

RADIUS_KM = 2.0
CROWD = 2048


def index_venues(venues: Rows) -> Grid:
    return build_grid(venues, np.argsort(-venues["visitors"], kind="stable"), 2 * RADIUS_KM)


@inner
def propose_proximal(grid: Grid, venues: Rows, place: Row, candidates: SparseAccumulator) -> None:
    scale = east_scale(place)
    for corner in range(CORNERS):
        begin, end = cell_span(grid, place, corner)
        for venue in grid.venues[begin : min(end, begin + CROWD)]:
            if not candidates.sums[venue] and flat_km(place, venues[venue], scale) <= RADIUS_KM:
                set_label(candidates, venue, Reason.NEARBY.value)
