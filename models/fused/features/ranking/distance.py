"""Features from where each candidate lies: against the gap's ends, and against the user's usual places."""

import numpy as np

from sojourn.models.core.arrays import Row, f32, inner
from sojourn.models.core.geo import E7, KM_PER_E7, east_scale
from sojourn.models.fused.features.clock import decay
from sojourn.models.fused.features.ranking.buffer import CandidateBuffer
from sojourn.models.fused.features.ranking.category import CategoryFeature
from sojourn.models.fused.features.ranking.user import UserFeature
from sojourn.models.fused.features.table import feature_group, logarithmic
from sojourn.models.fused.network.inference import padded

_BLOCK_KM2 = 0.04
_QUARTER_KM2 = 2.0
_WALK_KM2 = 0.16
_LATEST = 8


@feature_group(after=CategoryFeature)
class DistanceFeature:
    KM_TO_START = logarithmic(floor=0.03)
    KM_TO_END = logarithmic(floor=0.03)
    KM_TO_NEARER = logarithmic(floor=0.03)
    DETOUR_KM = logarithmic(floor=0.03)
    SQUARE_KM_TO_USUAL = logarithmic(floor=0.001)  # to the nearest of the user's main venues
    # Kernel densities of the user's main venues, and of their latest.
    USUAL_BLOCK = logarithmic(floor=0.001)
    USUAL_QUARTER = logarithmic(floor=0.001)
    USUAL_AREA_AT_THESE_HOURS = logarithmic(floor=0.001)
    NEAR_THE_LATEST = logarithmic(floor=0.001)


@inner
def add_distance_features(buffer: CandidateBuffer, start: Row, own: int, anchors: int) -> None:
    _project(buffer, start)
    _add_route(buffer)
    _add_usual_places(buffer, anchors)
    _add_latest_places(buffer, own)


@inner
def _project(buffer: CandidateBuffer, start: Row) -> None:
    scale = east_scale(start) * KM_PER_E7
    for column in range(buffer.size[0]):
        candidate = buffer.candidates[column]
        east = float(candidate.lon_e7) - start.lon_e7
        buffer.east[column] = (east - 360 * E7 * np.rint(east * (1 / 360 / E7))) * scale
        buffer.north[column] = (float(candidate.lat_e7) - start.lat_e7) * KM_PER_E7


@inner
def _add_route(buffer: CandidateBuffer) -> None:
    east, north, features = buffer.east, buffer.north, buffer.features
    end_east, end_north = east[0], north[0]
    direct = np.sqrt(end_east**2 + end_north**2)
    to_start, to_end = features[DistanceFeature.KM_TO_START], features[DistanceFeature.KM_TO_END]
    nearer, detour = features[DistanceFeature.KM_TO_NEARER], features[DistanceFeature.DETOUR_KM]
    for column in range(padded(buffer.size[0])):
        to_start[column] = out = np.sqrt(east[column] ** 2 + north[column] ** 2)
        to_end[column] = on = np.sqrt((east[column] - end_east) ** 2 + (north[column] - end_north) ** 2)
        nearer[column], detour[column] = min(out, on), max(out + on - direct, f32(0))


@inner
def _add_usual_places(buffer: CandidateBuffer, anchors: int) -> None:
    """The density of the user's main venues around each candidate."""
    east, north, features = buffer.east, buffer.north, buffer.features
    visits, timely = features[UserFeature.VISITS_THIS_MONTH], features[UserFeature.AT_THESE_HOURS]
    nearest, timed = (
        features[DistanceFeature.SQUARE_KM_TO_USUAL],
        features[DistanceFeature.USUAL_AREA_AT_THESE_HOURS],
    )
    block, quarter = features[DistanceFeature.USUAL_BLOCK], features[DistanceFeature.USUAL_QUARTER]
    width = padded(buffer.size[0])
    total = timely_total = f32(0.01)
    for anchor in buffer.anchors.indices[:anchors]:
        total += np.sqrt(visits[anchor])
        timely_total += timely[anchor]
    for column in range(width):
        nearest[column] = 1e4
    for anchor in buffer.anchors.indices[:anchors]:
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
def _add_latest_places(buffer: CandidateBuffer, own: int) -> None:
    """The density of the venues that the user came from, in the hours before the gap."""
    east, north, near = buffer.east, buffer.north, buffer.features[DistanceFeature.NEAR_THE_LATEST]
    for latest in range(min(own, _LATEST)):
        if buffer.features[UserFeature.VISITS_THIS_MONTH, latest]:
            weight = decay(buffer.features[UserFeature.DAYS_SINCE_LAST, latest], f32(0.5)) * f32(_WALK_KM2)
            latest_east, latest_north = east[latest], north[latest]
            for column in range(padded(buffer.size[0])):
                square = (east[column] - latest_east) ** 2 + (north[column] - latest_north) ** 2
                near[column] += weight / (square + f32(_WALK_KM2))
