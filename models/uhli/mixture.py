"""The expectation maximisation that LA-EM and INA-EM share (equations 10 to 12, 17 and 18).

Each item is in one of two classes. Each witness either misses an item or sees it, together with
the item's kind, at rates that depend on the class. In LA-EM venues witness stays, and in INA-EM
stays witness venues.

Every item is first charged with being missed by all, and each sighting then corrects that charge,
so a round costs one step per sighting, not one per witness and item.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Rows, Sparse, inner, kernel

ROUNDS = 15  # LA-EM needs about five; INA-EM creeps on for long after homes have stopped improving
TOLERANCE = 0.01  # a region is done when no belief moves further in a round
_TINY = 1e-9  # keeps the logarithm of an empty class finite

_ITEM = np.dtype([("belief", "<f8"), ("log_odds", "<f8"), ("kind", "<i8")])
_TALLY = np.dtype([("first", "<f8"), ("count", "<f8"), ("log_ratio", "<f8")])


class Sightings(NamedTuple):
    seen: Sparse  # witness by item
    witnesses: Sparse  # region by witness
    items: Sparse  # region by item


def fit_mixture(sightings: Sightings, kinds: Ints, start: Floats, rounds: int = ROUNDS) -> Floats:
    """The probability that each item is in the first class, from a first guess at it.

    Each region converges by itself, so news from one never moves another.
    """
    items = np.zeros(len(start), _ITEM)
    items["belief"], items["kind"] = start, kinds
    _fit(sightings, items, np.zeros(kinds.max(initial=0) + 1, _TALLY), rounds)
    return items["belief"].copy()


def orient(beliefs: Floats, marks: Floats, region_of: Ints) -> Floats:
    """EM cannot name its classes: in each region, make the first the one with the higher mean mark."""
    mean_mark = np.bincount(region_of, marks) / np.bincount(region_of)
    covariance = np.bincount(region_of, beliefs * (marks - mean_mark[region_of]))
    return np.where((covariance < -1e-6)[region_of], 1 - beliefs, beliefs)


@kernel
def _fit(sightings: Sightings, items: Rows, tallies: Rows, rounds: int) -> None:
    seen, witnesses, residents = sightings
    for region in range(len(residents.starts) - 1):
        members = residents.columns[residents.starts[region] : residents.starts[region + 1]]
        for _ in range(rounds):
            first = 0.0
            for item in members:
                first += items[item].belief
            second = max(len(members) - first, 0.0)
            odds = (first + _TINY) / (second + _TINY)
            unseen_log_odds = math.log(odds)
            for witness in witnesses.columns[witnesses.starts[region] : witnesses.starts[region + 1]]:
                sighted = seen.columns[seen.starts[witness] : seen.starts[witness + 1]]
                unseen_log_odds += _testify(sighted, items, tallies, first, second, odds)
            if _update_beliefs(members, items, unseen_log_odds) < TOLERANCE:
                break


@inner
def _testify(sighted: Ints, items: Rows, tallies: Rows, first: float, second: float, odds: float) -> float:
    """The M-step for one witness, given the sizes of the classes, and its part of the E-step.

    Returns the log-likelihood ratio of being missed by it.
    """
    for item in sighted:
        tally, belief = tallies[items[item].kind], items[item].belief
        tally.first += belief
        tally.count += 1
        first -= belief
        second -= 1 - belief
    missed_odds = (max(first, 0.0) + _TINY) / (max(second, 0.0) + _TINY)
    for item in sighted:
        tally = tallies[items[item].kind]
        if tally.count:
            seen_odds = (tally.first + _TINY) / (tally.count - tally.first + _TINY)
            tally.log_ratio = math.log(seen_odds / missed_odds)
            tally.first = tally.count = 0
        items[item].log_odds += tally.log_ratio
    return math.log(missed_odds / odds)


@inner
def _update_beliefs(members: Ints, items: Rows, unseen_log_odds: float) -> float:
    """Finish the E-step, and return the largest change."""
    change = 0.0
    for member in members:
        item = items[member]
        belief = 1 / (1 + math.exp(min(-unseen_log_odds - item.log_odds, 50.0)))
        change = max(change, abs(belief - item.belief))
        item.belief, item.log_odds = belief, 0.0
    return change
