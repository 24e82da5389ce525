"""Signals from where each candidate lies: against the gap's ends, and against the user's usual places."""

import numpy as np

from sojourn.models.core.arrays import Row, f32, inner
from sojourn.models.core.geo import E7, KM_PER_E7, east_scale
from sojourn.models.fused.clock import fade
from sojourn.models.fused.network import padded
from sojourn.models.fused.pool import Pool
from sojourn.models.fused.signals import Signal

_BLOCK_KM2 = 0.04
_QUARTER_KM2 = 2.0
_WALK_KM2 = 0.16
_LATEST = 8


@inner
def add_distances(pool: Pool, start: Row, own: int, anchors: int) -> None:
    _project(pool, start)
    _add_route(pool)
    _add_usual_places(pool, anchors)
    _add_latest_places(pool, own)


@inner
def _project(pool: Pool, start: Row) -> None:
    scale = east_scale(start) * KM_PER_E7
    for column in range(pool.size[0]):
        candidate = pool.candidates[column]
        east = float(candidate.lon_e7) - start.lon_e7
        pool.east[column] = (east - 360 * E7 * np.rint(east * (1 / 360 / E7))) * scale
        pool.north[column] = (float(candidate.lat_e7) - start.lat_e7) * KM_PER_E7


@inner
def _add_route(pool: Pool) -> None:
    east, north, signals = pool.east, pool.north, pool.signals
    end_east, end_north = east[0], north[0]
    direct = np.sqrt(end_east**2 + end_north**2)
    to_start, to_end = signals[Signal.KM_TO_START], signals[Signal.KM_TO_END]
    nearer, detour = signals[Signal.KM_TO_NEARER], signals[Signal.DETOUR_KM]
    for column in range(padded(pool.size[0])):
        to_start[column] = out = np.sqrt(east[column] ** 2 + north[column] ** 2)
        to_end[column] = on = np.sqrt((east[column] - end_east) ** 2 + (north[column] - end_north) ** 2)
        nearer[column], detour[column] = min(out, on), max(out + on - direct, f32(0))


@inner
def _add_usual_places(pool: Pool, anchors: int) -> None:
    """The density of the user's main venues around each candidate."""
    east, north, signals = pool.east, pool.north, pool.signals
    visits, timely = signals[Signal.VISITS_THIS_MONTH], signals[Signal.AT_THESE_HOURS]
    nearest, timed = signals[Signal.SQUARE_KM_TO_USUAL], signals[Signal.USUAL_AREA_AT_THESE_HOURS]
    block, quarter = signals[Signal.USUAL_BLOCK], signals[Signal.USUAL_QUARTER]
    width = padded(pool.size[0])
    total = timely_total = f32(0.01)
    for anchor in pool.anchors.indices[:anchors]:
        total += np.sqrt(visits[anchor])
        timely_total += timely[anchor]
    for column in range(width):
        nearest[column] = 1e4
    for anchor in pool.anchors.indices[:anchors]:
        share, timely_share = np.sqrt(visits[anchor]) / total, timely[anchor] / timely_total
        anchor_east, anchor_north = east[anchor], north[anchor]
        for column in range(width):
            square = (east[column] - anchor_east) ** 2 + (north[column] - anchor_north) ** 2
            narrow = f32(_BLOCK_KM2) / (square + f32(_BLOCK_KM2))
            wide = f32(_QUARTER_KM2) / (square + f32(_QUARTER_KM2))
            nearest[column] = min(nearest[column], square)
            block[column] += share * narrow
            quarter[column] += share * wide
            timed[column] += timely_share * (narrow + f32(0.3) * wide)


@inner
def _add_latest_places(pool: Pool, own: int) -> None:
    """The density of the venues that the user came from, in the hours before the gap."""
    east, north, near = pool.east, pool.north, pool.signals[Signal.NEAR_THE_LATEST]
    for latest in range(min(own, _LATEST)):
        if pool.signals[Signal.VISITS_THIS_MONTH, latest]:
            weight = fade(pool.signals[Signal.DAYS_SINCE_LAST, latest], f32(0.5)) * f32(_WALK_KM2)
            latest_east, latest_north = east[latest], north[latest]
            for column in range(padded(pool.size[0])):
                square = (east[column] - latest_east) ** 2 + (north[column] - latest_north) ** 2
                near[column] += weight / (square + f32(_WALK_KM2))
