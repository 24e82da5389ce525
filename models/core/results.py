"""What the models say about gaps and homes."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, Rows
from sojourn.models.core.keys import mix
from sojourn.models.core.trajectories import Trajectories

NAMED_AMONG = 10

SUGGESTION = np.dtype(
    [
        ("venue", "<u8"),
        ("lat_e7", "<i4"),
        ("lon_e7", "<i4"),
        ("score", "<f4"),
        ("chance", "<f4"),  # that a hidden visit was there; NaN from a method that cannot tell
        ("reason", "u1"),
    ]
)


class Reason(IntEnum):
    """Why a venue is suggested. Records spell the name out in lower case."""

    PART_OF_A_ROUTINE = 0
    USUAL_AT_THIS_HOUR = 1
    OFTEN_VISITED = 2
    VISITED_RECENTLY = 3
    VISITED_BEFORE = 4
    COMPANIONS_WERE_THERE = 5
    OFTEN_PAIRED_WITH_AN_END = 6
    NEARBY = 7
    ON_THE_WAY = 8
    LIKED_BY_FRIENDS = 9
    LIKED_BY_SIMILAR_USERS = 10
    NEAR_USUAL_PLACES = 11
    POPULAR_NEARBY = 12
    POPULAR_ELSEWHERE = 13
    ASSOCIATED_WITH_THE_START = 14
    DECODED_BY_THE_HMM = 15
    SCORED_BY_THE_METHOD = 16


class Pairs(NamedTuple):
    """Consecutive check-ins."""

    user: Keys
    opening: Rows
    closing: Rows

    @classmethod
    def between(cls, trajectories: Trajectories, opening: Ints, closing: Ints) -> "Pairs":
        users, checkins = trajectories.users, trajectories.checkins
        return cls(users[trajectories.users_of(closing)], checkins.take(opening), checkins.take(closing))

    def ids(self) -> Keys:
        """Two words for each pair, which depend on the user and both ends alone."""
        state = self.user[:, None] ^ np.array([0, 0x5DEECE66D], np.uint64)
        for end in (self.opening, self.closing):
            state = mix(mix(state, end["time"][:, None]), end["venue"][:, None])
        return state


class GapScores(NamedTuple):
    """What a method says of pairs before their venues are ranked."""

    probability: Floats
    expected_seconds: Floats
    shortlisted: Bools  # it is an alert if `Ranking.chance_of_naming` comes to `least_chance`
    least_chance: Floats


class Detections(NamedTuple):
    probability: Floats  # that the pair hides a visit
    expected_seconds: Floats  # for the move with no stop
    alert: Bools


class Ranking(NamedTuple):
    """Gap `g` has `suggestions[g, :sizes[g]]`, best first."""

    sizes: Ints
    suggestions: Rows

    @classmethod
    def blank(cls, gaps: int, top: int) -> "Ranking":
        return cls(np.zeros(gaps, np.int32), np.zeros((gaps, top), SUGGESTION))

    def take(self, gaps: Ints, top: int) -> "Ranking":
        """The best few of these gaps."""
        return Ranking(np.minimum(self.sizes[gaps], top), self.suggestions.take(gaps, axis=0)[:, :top])

    def chance_of_naming(self) -> Floats:
        """That a hidden visit was at one of each gap's first `NAMED_AMONG` venues."""
        return np.asarray(np.nansum(self.suggestions["chance"][:, :NAMED_AMONG], axis=1))

    def listed(self) -> Rows:
        """The suggestions of all gaps, end to end."""
        filled = np.arange(self.suggestions.shape[1]) < self.sizes[:, None]
        return self.suggestions.ravel().take(np.flatnonzero(filled))

    def probabilities(self, hides: Floats) -> Floats:
        """That the user was at each listed venue, given the probability that each gap hides a visit.

        The number of hidden visits is taken as geometric, so a venue's odds are the gap's times its chance.
        """
        hides = hides.repeat(self.sizes)
        there = hides * self.listed()["chance"]
        probabilities: Floats = there / np.maximum(1 - hides + there, 1e-9)
        return probabilities


class Predictions(NamedTuple):
    venues: Ranking
    unseen: Ranking  # among the venues that the user has never published


class GapResults(NamedTuple):
    """Gaps in order of closing time, one element of each part per gap."""

    pairs: Pairs
    detections: Detections
    predictions: Predictions
    models: NDArray[np.object_]  # the name of the snapshot that scored each


class Homes(NamedTuple):
    user: Keys
    lat: Floats
    lon: Floats
    radius_km: Floats  # holds the home 80% of the time
    localness: Floats
    checkins: Ints
    venue: Keys  # the venue that is probably the home itself; 0 when the home is a point
