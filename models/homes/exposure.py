"""What a user's published check-ins give away about their home, and which of them give the most.

It is read from the very distribution that gives the home and its radius.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Rows, kernel, owners, starts_of
from sojourn.models.core.interactions import Dataset, build_dataset, no_friendships
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.homes.checkin_features import CheckinFeature, find_checkin_features
from sojourn.models.homes.feed_stats import FeedStats
from sojourn.models.homes.home_regions import find_home_regions
from sojourn.models.homes.model import estimate
from sojourn.models.homes.posterior import HomeWeights, keep_largest

CLUE = np.dtype([("row", "<i8"), ("share", "<f4"), ("checkins", "<i4"), ("reason", "u1")])

_LEAST_SHARE = 0.02


class ExposureReason(IntEnum):
    """Why a venue points at the home. The page spells the name out in lower case."""

    NEAR_THE_HOME = 0
    STARTS_THE_DAY = 1
    ENDS_THE_DAY = 2
    LATE_AT_NIGHT = 3
    ON_WEEKENDS = 4
    PROBABLY_THE_HOME_ITSELF = 5
    LABELLED_AS_A_HOME = 6


_FEATURES_OF = {
    ExposureReason.STARTS_THE_DAY: (CheckinFeature.FIRST_OF_DAY, CheckinFeature.DAWN),
    ExposureReason.ENDS_THE_DAY: (CheckinFeature.LAST_OF_DAY,),
    ExposureReason.LATE_AT_NIGHT: (CheckinFeature.NIGHT,),
    ExposureReason.ON_WEEKENDS: (CheckinFeature.WEEKEND,),
}
_MASKS = np.array(
    [0, *(sum(1 << feature for feature in feature_bits) for feature_bits in _FEATURES_OF.values())]
)


class Exposure(NamedTuple):
    """User `u` has `clues[u, :sizes[u]]`, one for each venue, the most revealing first."""

    within_mile: Floats  # the chance that the estimate is within a mile of the home
    sizes: Ints
    clues: Rows  # `row` is the check-in that shows the reason; `share` is the venue's part of that chance


def find_exposure(
    trajectories: Trajectories, feed_stats: FeedStats, weights: HomeWeights, top: int
) -> Exposure:
    users = len(trajectories.users)
    if not users:
        return Exposure(np.empty(0), np.empty(0, np.int64), np.empty((0, top), CLUE))
    home_regions = find_home_regions(build_dataset(trajectories, no_friendships()), feed_stats)
    feature_bits = find_checkin_features(trajectories)
    estimates = estimate(home_regions, feature_bits, weights)
    starts = starts_of(estimates.sizes)
    user_of = owners(starts)
    within_mile = np.add.reduceat(estimates.mile_mass, starts[:-1])
    shares = (estimates.mile_mass / within_mile[user_of]).astype(np.float32)

    sizes = np.minimum(np.bincount(user_of[shares >= _LEAST_SHARE], minlength=users), top)
    clue_starts, chosen = starts_of(sizes), np.empty(sizes.sum(), np.int64)
    keep_largest(starts, shares, clue_starts, chosen)
    venues, user = estimates.user_venues["venue"][chosen], user_of[chosen]

    found = _explain(home_regions.dataset, feature_bits, clue_starts, venues)
    found["share"], found["checkins"] = shares[chosen], estimates.user_venues["checkins"][chosen]
    found["reason"][estimates.is_venue[user] & (estimates.ends[user, 0] == venues)] = (
        ExposureReason.PROBABLY_THE_HOME_ITSELF
    )
    found["reason"][estimates.user_venues["role"][chosen] == Role.HOME] = ExposureReason.LABELLED_AS_A_HOME
    clues = np.zeros((users, top), CLUE)
    clues[np.arange(top) < sizes[:, None]] = found
    return Exposure(within_mile, sizes, clues)


def _explain(dataset: Dataset, feature_bits: Ints, starts: Ints, venues: Ints) -> Rows:
    """For each of the users' venues, the commonest reason there, and the latest check-in that shows it."""
    counts, latest = np.zeros((2, len(venues), len(_MASKS)), np.int64)
    _count_reasons(dataset, feature_bits, starts, venues, counts, latest)
    found = np.zeros(len(venues), CLUE)
    found["reason"] = counts.argmax(axis=1)
    found["row"] = latest[np.arange(len(venues)), found["reason"]]
    return found


@kernel
def _count_reasons(
    dataset: Dataset, feature_bits: Ints, starts: Ints, venues: Ints, counts: Ints, latest: Ints
) -> None:
    for user in range(len(starts) - 1):
        for row in range(dataset.trajectories.starts[user], dataset.trajectories.starts[user + 1]):
            for clue in range(starts[user], starts[user + 1]):
                if venues[clue] == dataset.venue_of[row]:
                    latest[clue, ExposureReason.NEAR_THE_HOME.value] = row
                    for reason in range(len(_MASKS)):
                        if feature_bits[row] & _MASKS[reason]:
                            counts[clue, reason] += 1
                            latest[clue, reason] = row
