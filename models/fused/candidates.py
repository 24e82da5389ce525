"""Generate the candidates of one gap, and compute every ranking feature for each."""

from sojourn.models.core.accumulators import select_top_k
from sojourn.models.core.arrays import (
    Rows,
    f32,
    i64,
    inner,
)
from sojourn.models.core.venues import find_venue
from sojourn.models.fused.features.clock import local_interval
from sojourn.models.fused.features.ranking.area import (
    AreaFeature,
    add_venues_near_anchors,
    add_venues_near_ends,
)
from sojourn.models.fused.features.ranking.buffer import CandidateBuffer, clear_candidates, end_columns
from sojourn.models.fused.features.ranking.category import add_category_features
from sojourn.models.fused.features.ranking.collaborative import add_linked_venues, add_recommended_venues
from sojourn.models.fused.features.ranking.covisits import add_companions_venues
from sojourn.models.fused.features.ranking.distance import add_distance_features
from sojourn.models.fused.features.ranking.gap import add_gap_features
from sojourn.models.fused.features.ranking.user import UserFeature, VisitBuffer, add_user_features
from sojourn.models.fused.features.ranking.venue import add_venue_features
from sojourn.models.fused.features.table import table_through
from sojourn.models.fused.population import Population

RANKING_FEATURES = table_through(AreaFeature)


@inner
def generate_candidates(
    buffer: CandidateBuffer, past: VisitBuffer, population: Population, user: int, history: Rows
) -> int:
    """Fill the buffer for the gap that ends `history`. Returns how many candidates are the user's own."""
    interactions, interval = population.interactions, local_interval(history[-2], history[-1])
    clear_candidates(buffer)
    add_user_features(buffer, past, history, interval)
    own = i64(buffer.size[0])
    for column in range(own):
        candidate = buffer.candidates[column]
        candidate.number = find_venue(interactions.venue_table, interactions.venues, candidate)
    anchors = select_top_k(buffer.anchors, buffer.features[UserFeature.VISITS_THIS_MONTH, :own], f32(0))
    _add_others_venues(buffer, population, user, history, anchors)
    add_venue_features(buffer, interactions.venues, population.venue_stats, interval)
    add_distance_features(buffer, history[-2], own, anchors)
    add_category_features(buffer, history)
    add_gap_features(buffer, history, interval, own)
    return own


@inner
def _add_others_venues(
    buffer: CandidateBuffer, population: Population, user: int, history: Rows, anchors: int
) -> None:
    """The most promising sources come first, since the buffer may fill up."""
    interactions, venues = population.interactions, population.interactions.venues
    start, end = buffer.candidates[end_columns(history)[0]], buffer.candidates[end_columns(history)[1]]
    others = population.activity.checkins
    add_companions_venues(
        buffer, interactions, population.venue_stats, population.companions, others, user, history
    )
    add_linked_venues(buffer, venues, population.recommendations.links, start, end)
    add_venues_near_ends(buffer, venues, population.grids, start, end)
    add_recommended_venues(buffer, venues, population.recommendations, user)
    add_venues_near_anchors(buffer, venues, population.grids, anchors)
