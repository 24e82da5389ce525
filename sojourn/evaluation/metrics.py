"""The papers' metrics: ALPM's equations 13 to 15 and 19 to 24, and UHLI's Table III."""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints


class Outcomes(NamedTuple):
    """How the predictions for some pairs fared against the venues hidden in them."""

    user: Ints  # by pair
    listed: Ints  # by pair: the length of its list, 0 without a prediction
    pair: Ints  # by hidden venue
    turn: Ints  # by hidden venue: 1 for the first one visited within its pair
    rank: Ints  # by hidden venue: 1 for the top of the list, 0 if it is not there


class VenueScores(NamedTuple):
    precision: float
    recall: float
    f1: float
    positional_rank: float
    mrr: float
    dcg: float


def score_venues(outcomes: Outcomes, top: int) -> VenueScores:
    """Score the first `top` of each list. Each figure is a mean over users, and F1 is of the means.

    As in equation 19, a miss costs nothing in positional rank, so it must be read beside recall.
    """
    listed = np.minimum(outcomes.listed, top)
    hit = (outcomes.rank >= 1) & (outcomes.rank <= top)
    rank, length = outcomes.rank[hit], listed[outcomes.pair[hit]]
    displacement = np.abs(rank - np.minimum(outcomes.turn[hit], length)) / length

    owner = outcomes.user[outcomes.pair]
    predicted = np.bincount(outcomes.user, listed)
    hidden = np.bincount(owner, minlength=len(predicted))

    def mean_share(gains: Floats, totals: Floats | Ints) -> float:
        shares = np.bincount(owner[hit], gains, len(totals))[totals > 0] / totals[totals > 0]
        return float(shares.mean()) if len(shares) else 0.0

    precision, recall = mean_share(np.ones(len(rank)), predicted), mean_share(np.ones(len(rank)), hidden)
    return VenueScores(
        precision,
        recall,
        f1=2 * precision * recall / (precision + recall) if recall else 0.0,
        positional_rank=1 - mean_share(displacement, hidden),
        mrr=mean_share(1 / rank, hidden),
        dcg=mean_share(1 / np.log2(rank + 1), hidden),
    )


def average_error(errors: Floats, percent: int) -> float:
    """AED@top-k%: the mean error of the users who were placed best."""
    return float(np.sort(errors)[: math.ceil(len(errors) * percent / 100)].mean())


def accuracy_within(errors: Floats, distance: float) -> float:
    """ACC@M: the share of users placed closer than this."""
    return float(np.mean(errors < distance))
