"""The expectation maximisation that LA-EM and INA-EM share (equations 10 to 12, 17 and 18).

Each item is in one of two classes, and has one value. Each feature is either absent from an item, or present
with that value, at rates that depend on the class. In LA-EM the items are user regions and the features are
venues. In INA-EM it is the other way round.

Every item starts a round with the likelihood of having no feature, and each one that is present corrects
that. So a round costs one step per non-zero entry, not one per feature and item.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Rows, Sparse, inner, kernel

ROUNDS = 15  # LA-EM needs about five; INA-EM creeps on for long after homes have stopped improving
TOLERANCE = 0.01  # a region is done when no responsibility moves further in a round
_TINY = 1e-9  # keeps the logarithm of an empty class finite

_ITEM = np.dtype([("responsibility", "<f8"), ("log_odds", "<f8"), ("value", "<i8")])
_TALLY = np.dtype([("first", "<f8"), ("count", "<f8"), ("log_ratio", "<f8")])


class Observations(NamedTuple):
    matrix: Sparse  # feature by item
    features: Sparse  # region by feature
    items: Sparse  # region by item


def fit_mixture(observations: Observations, values: Ints, start: Floats, rounds: int = ROUNDS) -> Floats:
    """The probability that each item is in the first class, from a first guess at it.

    Each region converges by itself, so news from one never moves another.
    """
    items = np.zeros(len(start), _ITEM)
    items["responsibility"], items["value"] = start, values
    _fit(observations, items, np.zeros(values.max(initial=0) + 1, _TALLY), rounds)
    return items["responsibility"].copy()


def orient(responsibilities: Floats, scores: Floats, region_of: Ints) -> Floats:
    """EM cannot name its classes: in each region, make the first the one with the higher mean score."""
    mean_score = np.bincount(region_of, scores) / np.bincount(region_of)
    covariance = np.bincount(region_of, responsibilities * (scores - mean_score[region_of]))
    return np.where((covariance < -1e-6)[region_of], 1 - responsibilities, responsibilities)


@kernel
def _fit(observations: Observations, items: Rows, tallies: Rows, rounds: int) -> None:
    matrix, features, region_items = observations
    for region in range(len(region_items.starts) - 1):
        members = region_items.columns[region_items.starts[region] : region_items.starts[region + 1]]
        for _ in range(rounds):
            first = 0.0
            for item in members:
                first += items[item].responsibility
            second = max(len(members) - first, 0.0)
            odds = (first + _TINY) / (second + _TINY)
            absent_log_odds = math.log(odds)
            for feature in features.columns[features.starts[region] : features.starts[region + 1]]:
                present = matrix.columns[matrix.starts[feature] : matrix.starts[feature + 1]]
                absent_log_odds += _update_feature(present, items, tallies, first, second, odds)
            if _update_responsibilities(members, items, absent_log_odds) < TOLERANCE:
                break


@inner
def _update_feature(
    present: Ints, items: Rows, tallies: Rows, first: float, second: float, odds: float
) -> float:
    """The M-step for one feature, given the sizes of the classes, and its part of the E-step.

    Returns the log-likelihood ratio of its absence.
    """
    for item in present:
        tally, responsibility = tallies[items[item].value], items[item].responsibility
        tally.first += responsibility
        tally.count += 1
        first -= responsibility
        second -= 1 - responsibility
    absent_odds = (max(first, 0.0) + _TINY) / (max(second, 0.0) + _TINY)
    for item in present:
        tally = tallies[items[item].value]
        if tally.count:
            present_odds = (tally.first + _TINY) / (tally.count - tally.first + _TINY)
            tally.log_ratio = math.log(present_odds / absent_odds)
            tally.first = tally.count = 0
        items[item].log_odds += tally.log_ratio
    return math.log(absent_odds / odds)


@inner
def _update_responsibilities(members: Ints, items: Rows, absent_log_odds: float) -> float:
    """Finish the E-step, and return the largest change."""
    change = 0.0
    for member in members:
        item = items[member]
        responsibility = 1 / (1 + math.exp(min(-absent_log_odds - item.log_odds, 50.0)))
        change = max(change, abs(responsibility - item.responsibility))
        item.responsibility, item.log_odds = responsibility, 0.0
    return change
