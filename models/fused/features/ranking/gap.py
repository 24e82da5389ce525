"""Features of the gap and its user. They are the same for every candidate, so they go in `context`."""

from sojourn.models.core.arrays import (
    Rows,
    inner,
)
from sojourn.models.core.trajectories import DAY, HOUR, local_time
from sojourn.models.fused.features.clock import DAWN, LocalInterval
from sojourn.models.fused.features.ranking.buffer import (
    CandidateBuffer,
    end_columns,
)
from sojourn.models.fused.features.ranking.covisits import CovisitFeature
from sojourn.models.fused.features.ranking.distance import DistanceFeature
from sojourn.models.fused.features.ranking.user import UserFeature
from sojourn.models.fused.features.ranking.venue import VenueFeature
from sojourn.models.fused.features.table import feature_group, linear, logarithmic, table_through

# The features before this group's vary from one candidate to the next.
VARYING_FEATURES = len(table_through(CovisitFeature).names)


@feature_group(after=CovisitFeature)
class GapFeature:
    HOURS = logarithmic(floor=0.01)
    HOURS_BEFORE = logarithmic(floor=0.01)  # of the pair before
    HOUR_OF_START = linear()  # from `DAWN`
    HOUR_OF_END = linear()
    DIRECT_KM = logarithmic(floor=0.03)
    WEEKEND_SHARE = linear()
    CHECKINS_KNOWN = logarithmic(floor=1)
    NOVELTY = linear()  # the share of the user's check-ins that are their only one at a venue
    OUTING_SHARE = linear()
    START_CHECKINS = logarithmic(floor=1)
    END_CHECKINS = logarithmic(floor=1)
    START_SOON_BEFORE = linear()
    END_SOON_AFTER = linear()


@inner
def add_gap_features(buffer: CandidateBuffer, history: Rows, interval: LocalInterval, own: int) -> None:
    features, context, (start, end) = buffer.features, buffer.context, end_columns(history)
    once = visits = outings = weight = 0.0
    for column in range(own):
        once += features[UserFeature.VISITS, column] == 1
        visits += features[UserFeature.VISITS, column]
        outings += features[UserFeature.IN_OUTINGS, column]
        weight += features[UserFeature.VISITS_THIS_MONTH, column]
    before = history[-2].time - history[-3].time if len(history) > 2 else 30 * DAY
    context[GapFeature.HOURS] = (history[-1].time - history[-2].time) / HOUR
    context[GapFeature.HOURS_BEFORE] = before / HOUR
    context[GapFeature.HOUR_OF_START] = (local_time(history[-2]) - DAWN) % DAY / HOUR
    context[GapFeature.HOUR_OF_END] = (local_time(history[-1]) - DAWN) % DAY / HOUR
    context[GapFeature.DIRECT_KM] = features[DistanceFeature.KM_TO_START, end]
    context[GapFeature.WEEKEND_SHARE] = interval.weekend
    context[GapFeature.CHECKINS_KNOWN] = len(history)
    context[GapFeature.NOVELTY] = once / visits
    context[GapFeature.OUTING_SHARE] = (outings + 0.5) / (weight + 1)
    context[GapFeature.START_CHECKINS] = features[VenueFeature.CHECKINS, start]
    context[GapFeature.END_CHECKINS] = features[VenueFeature.CHECKINS, end]
    context[GapFeature.START_SOON_BEFORE] = features[VenueFeature.SOON_BEFORE_OTHERS, start]
    context[GapFeature.END_SOON_AFTER] = features[VenueFeature.SOON_AFTER_OTHERS, end]
