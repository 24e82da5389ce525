"""The candidates of HLPL (Huo, Meng and Zhang), the baseline described in section 2 of ALPM.

Departure: HLPL takes the venues on the shortest path by road. With no road network, these are the
venues in a corridor along the great circle. It is drawn straight, and only between ends that are
close enough for that to make no difference.
"""

import math

from sojourn.models.alpm.proximal import CROWD, RADIUS_KM
from sojourn.models.core.accumulators import SparseAccumulator, set_label
from sojourn.models.core.arrays import Row, Rows, inner
from sojourn.models.core.geo import E7, east_scale, flat_km
from sojourn.models.core.grid import CORNERS, Grid, cell_span
from sojourn.models.core.results import Reason

HALF_WIDTH_KM = 0.25
LONGEST_KM = 50.0


@inner
def propose_corridor(
    grid: Grid, venues: Rows, start: Row, end: Row, waypoint: Row, candidates: SparseAccumulator
) -> None:
    """`waypoint` is working memory."""
    scale = east_scale(start)
    length = flat_km(start, end, scale)
    if length > LONGEST_KM:
        return
    legs = int(length / RADIUS_KM) + 1
    eastward = _wrapped(float(end.lon_e7) - start.lon_e7)
    for leg in range(legs):
        share = (leg + 0.5) / legs
        waypoint.lat_e7 = start.lat_e7 + share * (float(end.lat_e7) - start.lat_e7)
        waypoint.lon_e7 = _wrapped(start.lon_e7 + share * eastward)
        for corner in range(CORNERS):
            begin, stop = cell_span(grid, waypoint, corner)
            for venue in grid.venues[begin : min(stop, begin + CROWD)]:
                to_start, to_end = flat_km(start, venues[venue], scale), flat_km(end, venues[venue], scale)
                if _km_off_the_way(to_start, to_end, length) <= HALF_WIDTH_KM:
                    set_label(candidates, venue, Reason.ON_THE_WAY.value)


@inner
def _km_off_the_way(to_start: float, to_end: float, length: float) -> float:
    """The distance to a segment, from the sides of the triangle that a point makes with its ends."""
    if abs(to_start**2 - to_end**2) >= length**2:
        return min(to_start, to_end)
    along = (to_start**2 - to_end**2 + length**2) / (2 * length)
    return math.sqrt(max(to_start**2 - along**2, 0.0))


@inner
def _wrapped(lon_e7: float) -> float:
    return (lon_e7 + 180 * E7) % (360 * E7) - 180 * E7
