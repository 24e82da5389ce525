"""People go out together, so where a user's companions checked in during a gap is a candidate.

A user's companions are their friends, and those who check in at the same venue within an hour of them.
"""

import numpy as np

from sojourn.models.core.arrays import (
    Rows,
    Sparse,
    i64,
    inner,
    owners,
    starts_of,
)
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import HOUR, TIME_BITS, Trajectories
from sojourn.models.core.venues import find_venue, same_venue
from sojourn.models.fused.features.activity import checkins_during
from sojourn.models.fused.features.ranking.buffer import (
    CandidateBuffer,
    add_known_venue,
)
from sojourn.models.fused.features.ranking.collaborative import CollaborativeFeature
from sojourn.models.fused.features.table import feature_group, logarithmic

_COMPANIONS = 10


@feature_group(after=CollaborativeFeature)
class CovisitFeature:
    COMPANIONS_THERE = logarithmic(floor=0.01)


@inner
def add_companions_venues(
    buffer: CandidateBuffer,
    interactions: Interactions,
    venue_stats: Rows,
    companions: Sparse,
    others: Trajectories,
    user: int,
    history: Rows,
) -> None:
    if user == ABSENT:
        return
    start, end = history[-2], history[-1]
    for link in range(companions.starts[user], companions.starts[user + 1]):
        for row in checkins_during(
            others, interactions.user_table.keys[companions.columns[link]], start, end
        ):
            there = others.checkins[row]
            venue = find_venue(interactions.venue_table, interactions.venues, there)
            is_an_end = same_venue(there, start) or same_venue(there, end)
            if venue != ABSENT and venue_stats[venue].shared and not is_an_end:
                column = add_known_venue(buffer, interactions.venues, i64(venue))
                buffer.features[CovisitFeature.COMPANIONS_THERE, column] += companions.values[link]


def find_companions(dataset: Dataset) -> Sparse:
    """User by user: friends and those met most often, with the share of their check-ins spent together."""
    trajectories, friends = dataset.trajectories, dataset.interactions.friends
    moments = dataset.venue_of.astype(np.int64) << TIME_BITS | trajectories.checkins["time"]
    order = np.argsort(moments)
    moments, users = moments[order], owners(trajectories.starts)[order].astype(np.int64)
    links = [owners(friends.starts).astype(np.int64) << 32 | friends.columns]
    for apart in (1, 2, 3):
        met = np.flatnonzero(moments[apart:] - moments[:-apart] < HOUR)
        met = met[users[met] != users[met + apart]]
        links += [users[met] << 32 | users[met + apart], users[met + apart] << 32 | users[met]]
    pairs, meetings = np.unique(np.concatenate(links), return_counts=True)
    user, other = pairs >> 32, pairs.astype(np.int32)
    sizes = np.bincount(user, minlength=len(trajectories.users))
    closest = np.argsort(user << 32 | (2**31 - meetings), kind="stable")
    kept = closest[np.arange(len(closest)) - starts_of(sizes)[user] < _COMPANIONS]
    # One meeting is mostly chance.
    share = (meetings[kept] - 0.7) / (np.diff(trajectories.starts)[other[kept]] + 10)
    return Sparse(starts_of(np.minimum(sizes, _COMPANIONS)), other[kept], share.astype(np.float32))
