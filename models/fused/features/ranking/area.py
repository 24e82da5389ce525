"""Popular venues nearby as candidates, and how busy the area around each of the gap's ends is."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import (
    Floats,
    Row,
    Rows,
    i64,
    inner,
)
from sojourn.models.core.grid import CORNERS, Grid, build_grid, cell_span
from sojourn.models.fused.features.ranking.buffer import (
    CandidateBuffer,
    add_known_venue,
)
from sojourn.models.fused.features.ranking.gap import GapFeature
from sojourn.models.fused.features.ranking.venue import log_byte
from sojourn.models.fused.features.table import feature_group, logarithmic

_NEAR_ANCHORS = 5


@feature_group(after=GapFeature)
class AreaFeature:
    """The visitors of the venues around each end. The busier the area, the less it means to be near."""

    START_BLOCK = logarithmic(floor=1)
    START_QUARTER = logarithmic(floor=1)
    START_DISTRICT = logarithmic(floor=1)
    START_CITY = logarithmic(floor=1)
    END_BLOCK = logarithmic(floor=1)
    END_QUARTER = logarithmic(floor=1)
    END_DISTRICT = logarithmic(floor=1)
    END_CITY = logarithmic(floor=1)


class AreaGrids(NamedTuple):
    block: Grid
    quarter: Grid
    district: Grid
    city: Grid


def fit_area_grids(venues: Rows, venue_stats: Rows) -> AreaGrids:
    """Index the shared venues, the most popular first, and put in `venue_stats` how busy their cells are."""
    members = np.flatnonzero(venue_stats["shared"])
    popularity = venue_stats["this_month"][members].astype(np.int16) + venue_stats["entropy"][members]
    members = members[np.argsort(-popularity, kind="stable")]
    grids = AreaGrids(*(build_grid(venues, members, km) for km in (0.25, 1.0, 4.0, 20.0)))
    for name, grid in (("block", grids.block), ("quarter", grids.quarter)):
        visitors = np.diff(grid.visitors[grid.starts])
        venue_stats[name][grid.venues] = log_byte(visitors).repeat(np.diff(grid.starts))
    return grids


@inner
def add_venues_near_ends(
    buffer: CandidateBuffer, venues: Rows, grids: AreaGrids, start: Row, end: Row
) -> None:
    _add_around(buffer, venues, grids, start, buffer.context[AreaFeature.START_BLOCK :])
    _add_around(buffer, venues, grids, end, buffer.context[AreaFeature.END_BLOCK :])


@inner
def add_venues_near_anchors(buffer: CandidateBuffer, venues: Rows, grids: AreaGrids, anchors: int) -> None:
    for rank in range(min(anchors, _NEAR_ANCHORS)):
        _add_nearby(buffer, venues, grids.quarter, buffer.candidates[buffer.anchors.indices[rank]], i64(4))


@inner
def _add_around(
    buffer: CandidateBuffer, venues: Rows, grids: AreaGrids, place: Row, visitors: Floats
) -> None:
    """`visitors` starts at one end's four features, from block to city."""
    visitors[0] = _add_nearby(buffer, venues, grids.block, place, i64(12))
    visitors[1] = _add_nearby(buffer, venues, grids.quarter, place, i64(8))
    visitors[2] = _add_nearby(buffer, venues, grids.district, place, i64(6))
    visitors[3] = _add_nearby(buffer, venues, grids.city, place, i64(5))


@inner
def _add_nearby(buffer: CandidateBuffer, venues: Rows, grid: Grid, place: Row, most: int) -> int:
    """Add the most popular venues of a place's own cell, and half as many of each cell beside it.

    Returns the visitors of all the venues there.
    """
    visitors = 0
    for corner in range(CORNERS):
        begin, end = cell_span(grid, place, corner)
        for entry in range(begin, min(end, begin + (most // 2 if corner else most))):
            add_known_venue(buffer, venues, i64(grid.venues[entry]))
        visitors += grid.visitors[end] - grid.visitors[begin]
    return visitors
