"""Features of the pair's two ends, and of what the user's companions did between them."""

from typing import NamedTuple

from sojourn.models.core.arrays import Floats, Keys, Rows, Sparse, inner
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, local_time
from sojourn.models.core.venues import VenueTable, find_venue, same_venue
from sojourn.models.fused.features.activity import Activity, checkins_during
from sojourn.models.fused.features.clock import DAWN
from sojourn.models.fused.features.detection.rhythm import RhythmFeature
from sojourn.models.fused.features.ranking.venue import ORDINARY_SHARE
from sojourn.models.fused.features.table import feature_group, linear, logarithmic


@feature_group(after=RhythmFeature)
class EndpointFeature:
    START_VISITORS = logarithmic(floor=0.2)
    END_VISITORS = logarithmic(floor=0.2)
    COMPANIONS_OUT = logarithmic(floor=0.01)
    # Bytes of `VENUE_STATS`.
    START_SOON_BEFORE = linear()
    END_SOON_AFTER = linear()
    START_LINKS = linear()
    END_LINKS = linear()
    START_QUARTER = linear()
    END_QUARTER = linear()
    # How the ends relate.
    SAME_VENUE = linear()
    BACK_TO_PREVIOUS = linear()
    NIGHTS = linear()  # between them, up to three


class DetectorContext(NamedTuple):
    """The little that the detector reads of the population. A kernel compiles slower for every array."""

    venue_table: VenueTable
    venues: Rows
    venue_stats: Rows
    users: Keys
    companions: Sparse
    activity: Activity


@inner
def add_endpoint_features(features: Floats, context: DetectorContext, user: int, history: Rows) -> None:
    start, end = history[-2], history[-1]
    nights = (local_time(end) - DAWN) // DAY - (local_time(start) - DAWN) // DAY
    features[EndpointFeature.NIGHTS] = min(nights, 3)
    features[EndpointFeature.SAME_VENUE] = same_venue(start, end)
    features[EndpointFeature.BACK_TO_PREVIOUS] = len(history) > 2 and same_venue(history[-3], end)
    features[EndpointFeature.COMPANIONS_OUT] = _companions_out(context, user, history)
    _add_venue_stats(features, context, history)


@inner
def _add_venue_stats(features: Floats, context: DetectorContext, history: Rows) -> None:
    venues, venue_stats = context.venues, context.venue_stats
    start = find_venue(context.venue_table, venues, history[-2])
    end = find_venue(context.venue_table, venues, history[-1])
    # One visitor at the least, so that a pair scores alike before and after the snapshot has seen it.
    features[EndpointFeature.START_VISITORS] = 1 if start == ABSENT else venues[start].visitors
    features[EndpointFeature.START_SOON_BEFORE] = (
        255 * ORDINARY_SHARE if start == ABSENT else venue_stats[start].soon_before
    )
    features[EndpointFeature.START_LINKS] = 0 if start == ABSENT else venue_stats[start].links
    features[EndpointFeature.START_QUARTER] = 0 if start == ABSENT else venue_stats[start].quarter
    features[EndpointFeature.END_VISITORS] = 1 if end == ABSENT else venues[end].visitors
    features[EndpointFeature.END_SOON_AFTER] = (
        255 * ORDINARY_SHARE if end == ABSENT else venue_stats[end].soon_after
    )
    features[EndpointFeature.END_LINKS] = 0 if end == ABSENT else venue_stats[end].links
    features[EndpointFeature.END_QUARTER] = 0 if end == ABSENT else venue_stats[end].quarter


@inner
def _companions_out(context: DetectorContext, user: int, history: Rows) -> float:
    """The check-ins that the user's companions made during the gap, at other venues than its ends."""
    if user == ABSENT:
        return 0.0
    companions, everybody, start, end = (
        context.companions,
        context.activity.checkins,
        history[-2],
        history[-1],
    )
    total = 0.0
    for link in range(companions.starts[user], companions.starts[user + 1]):
        for row in checkins_during(everybody, context.users[companions.columns[link]], start, end):
            venue = everybody.checkins[row].venue
            total += companions.values[link] * ((venue != start.venue) & (venue != end.venue))
    return total
