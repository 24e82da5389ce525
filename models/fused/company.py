"""People go out together, so where a user's companions checked in during a gap hints at the user."""

import numpy as np

from sojourn.models.core.arrays import Sparse, owners, starts_of
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.trajectories import HOUR, TIME_BITS

_COMPANIONS = 10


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
