"""A short reason for each suggestion: the most particular piece of evidence that holds for it."""

from sojourn.models.core.arrays import Floats, inner
from sojourn.models.core.results import Reason
from sojourn.models.fused.features.ranking.collaborative import CollaborativeFeature
from sojourn.models.fused.features.ranking.covisits import CovisitFeature
from sojourn.models.fused.features.ranking.distance import DistanceFeature
from sojourn.models.fused.features.ranking.gap import GapFeature
from sojourn.models.fused.features.ranking.user import UserFeature


@inner
def reason_for(features: Floats, context: Floats) -> Reason:
    if features[CovisitFeature.COMPANIONS_THERE] > 0.03:
        return Reason.COMPANIONS_WERE_THERE
    return (
        _own_reason(features, context) if features[UserFeature.VISITS] else _others_reason(features, context)
    )


@inner
def _own_reason(features: Floats, context: Floats) -> Reason:
    visits = features[UserFeature.VISITS_THIS_MONTH]
    in_step = max(features[UserFeature.AFTER_START], features[UserFeature.BEFORE_END])
    if in_step > max(1.0, 0.3 * visits):
        return Reason.PART_OF_A_ROUTINE
    by_chance = visits * (context[GapFeature.HOURS] + 0.2) / 24
    if features[UserFeature.VISITS] >= 3 and features[UserFeature.AT_THESE_HOURS] > 1.5 * by_chance:
        return Reason.USUAL_AT_THIS_HOUR
    if features[UserFeature.VISITS] >= 4:
        return Reason.OFTEN_VISITED
    if features[UserFeature.DAYS_SINCE_LAST] < 14:
        return Reason.VISITED_RECENTLY
    return Reason.ON_THE_WAY if _on_the_way(features, context) else Reason.VISITED_BEFORE


@inner
def _others_reason(features: Floats, context: Floats) -> Reason:
    if (
        max(features[CollaborativeFeature.LINKED_TO_START], features[CollaborativeFeature.LINKED_TO_END])
        > 1.5
    ):
        return Reason.OFTEN_PAIRED_WITH_AN_END
    if features[DistanceFeature.KM_TO_NEARER] < 0.3:
        return Reason.NEARBY
    if _on_the_way(features, context):
        return Reason.ON_THE_WAY
    if features[CollaborativeFeature.FRIENDS] > 0.6:
        return Reason.LIKED_BY_FRIENDS
    if features[CollaborativeFeature.SIMILAR_USERS] > 0:
        return Reason.LIKED_BY_SIMILAR_USERS
    if features[DistanceFeature.SQUARE_KM_TO_USUAL] < 1:
        return Reason.NEAR_USUAL_PLACES
    return Reason.POPULAR_NEARBY if features[DistanceFeature.KM_TO_NEARER] < 30 else Reason.POPULAR_ELSEWHERE


@inner
def _on_the_way(features: Floats, context: Floats) -> bool:
    return bool(features[DistanceFeature.DETOUR_KM] < 0.2 * context[GapFeature.DIRECT_KM])
