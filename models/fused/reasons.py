"""A short reason for each suggestion: the most particular piece of evidence that holds for it."""

from sojourn.models.core.arrays import Floats, inner
from sojourn.models.core.findings import Reason
from sojourn.models.fused.signals import Signal


@inner
def reason_for(signals: Floats, context: Floats) -> Reason:
    if signals[Signal.COMPANIONS_THERE] > 0.03:
        return Reason.COMPANIONS_WERE_THERE
    return _own_reason(signals, context) if signals[Signal.VISITS] else _others_reason(signals, context)


@inner
def _own_reason(signals: Floats, context: Floats) -> Reason:
    visits = signals[Signal.VISITS_THIS_MONTH]
    in_step = max(signals[Signal.AFTER_START], signals[Signal.BEFORE_END])
    if in_step > max(1.0, 0.3 * visits):
        return Reason.PART_OF_A_ROUTINE
    by_chance = visits * (context[Signal.HOURS] + 0.2) / 24
    if signals[Signal.VISITS] >= 3 and signals[Signal.AT_THESE_HOURS] > 1.5 * by_chance:
        return Reason.USUAL_AT_THIS_HOUR
    if signals[Signal.VISITS] >= 4:
        return Reason.OFTEN_VISITED
    if signals[Signal.DAYS_SINCE_LAST] < 14:
        return Reason.VISITED_RECENTLY
    return Reason.ON_THE_WAY if _on_the_way(signals, context) else Reason.VISITED_BEFORE


@inner
def _others_reason(signals: Floats, context: Floats) -> Reason:
    if max(signals[Signal.LINKED_TO_START], signals[Signal.LINKED_TO_END]) > 1.5:
        return Reason.OFTEN_PAIRED_WITH_AN_END
    if signals[Signal.KM_TO_NEARER] < 0.3:
        return Reason.NEARBY
    if _on_the_way(signals, context):
        return Reason.ON_THE_WAY
    if signals[Signal.FRIENDS] > 0.6:
        return Reason.LIKED_BY_FRIENDS
    if signals[Signal.SIMILAR_USERS] > 0:
        return Reason.LIKED_BY_SIMILAR_USERS
    if signals[Signal.SQUARE_KM_TO_USUAL] < 1:
        return Reason.NEAR_USUAL_PLACES
    return Reason.POPULAR_NEARBY if signals[Signal.KM_TO_NEARER] < 30 else Reason.POPULAR_ELSEWHERE


@inner
def _on_the_way(signals: Floats, context: Floats) -> bool:
    return bool(signals[Signal.DETOUR_KM] < 0.2 * context[Signal.DIRECT_KM])
