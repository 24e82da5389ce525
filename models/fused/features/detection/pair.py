"""Features of the pair itself, of the one before it, and of the user's pace."""

from sojourn.models.core.arrays import (
    Floats,
    Rows,
    inner,
)
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.trajectories import HOUR
from sojourn.models.fused.features.activity import Activity, activity_ratio
from sojourn.models.fused.features.table import feature_group, logarithmic


@feature_group()
class PairFeature:
    HOURS = logarithmic(floor=0.01)
    KM = logarithmic(floor=0.01)
    EXPECTED_HOURS = logarithmic(floor=0.01)  # ALPM's Algorithm 1
    HOURS_BEFORE = logarithmic(floor=0.01)
    KM_BEFORE = logarithmic(floor=0.01)
    ACTIVITY_RATIO = logarithmic(floor=0.01)  # of the whole feed meanwhile
    # Hours per check-in, over the latest few.
    PACE_OF_8 = logarithmic(floor=0.2)
    PACE_OF_32 = logarithmic(floor=0.2)
    PACE_OF_ALL = logarithmic(floor=0.2)
    CHECKINS_KNOWN = logarithmic(floor=0.2)


@inner
def add_pair_features(features: Floats, history: Rows, expected_seconds: float, activity: Activity) -> None:
    start, end, known = history[-2], history[-1], len(history)
    scale = east_scale(start)
    features[PairFeature.HOURS] = (end.time - start.time) / HOUR
    features[PairFeature.KM] = flat_km(start, end, scale)
    features[PairFeature.EXPECTED_HOURS] = expected_seconds / HOUR
    features[PairFeature.HOURS_BEFORE] = (start.time - history[-3].time) / HOUR if known > 2 else 1000
    features[PairFeature.KM_BEFORE] = flat_km(start, history[-3], scale) if known > 2 else 1
    features[PairFeature.ACTIVITY_RATIO] = activity_ratio(activity, start, end)
    features[PairFeature.PACE_OF_8] = _pace(history, min(known, 8))
    features[PairFeature.PACE_OF_32] = _pace(history, min(known, 32))
    features[PairFeature.PACE_OF_ALL] = _pace(history, known)
    features[PairFeature.CHECKINS_KNOWN] = known


@inner
def _pace(history: Rows, checkins: int) -> float:
    return float(history[-1].time - history[-checkins].time) / HOUR / (checkins - 1)
