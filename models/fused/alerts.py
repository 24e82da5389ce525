"""From the detector's scores to probabilities and alerts, by comparison with each region's recent pairs.

The alerts are the pairs likeliest to hide a visit that their prediction names. Ranking every pair would be
slow, so the detector guesses the chance of naming it, and the ranker decides among a shortlist.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints, Row, Rows, group, inner, kernel, spread
from sojourn.models.core.grid import cell_keys
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT, KeyTable, find_all, number
from sojourn.models.core.results import GapScores
from sojourn.models.core.trajectories import DAY, HOUR, WEEK
from sojourn.models.method import AlertSettings

ALERT_SHARE = 0.1
SHORTLIST_SHARE = 0.18
SHORTEST_STOP = 300
SAMPLE = 1024

SCORE = np.dtype(
    [
        ("log_odds", "<f4"),  # that the pair hides a visit, before calibration
        ("guess", "<f4"),  # the log odds that it hides one that is named, by the detector alone
        ("priority", "<f4"),  # the same by the ranker, where the pair has been ranked
        ("seconds", "<f4"),
        ("travel_seconds", "<f4"),
    ]
)
_LIMITS = np.dtype([("odds_factor", "<f8"), ("guess", "<f8"), ("priority", "<f8")])
_REGION_KM = 200.0
_LEAST_PAIRS = 256
_QUANTILES = 32
_USUAL_ABSENCE = 2.0 * DAY


class Samples(NamedTuple):
    """Recent pairs: a row for each region that has enough, and a last row for everywhere else."""

    regions: KeyTable
    checkins: Ints  # that the region had when it was sampled
    scores: Rows  # the highest guess first
    odds: Floats  # evenly spaced quantiles

    @classmethod
    def of(cls, regions: KeyTable, checkins: Ints, scores: Rows) -> "Samples":
        step = SAMPLE // _QUANTILES
        odds = np.exp(np.sort(scores["log_odds"])[:, step // 2 :: step].clip(-20, 20))
        order = np.argsort(-scores["guess"], kind="stable")
        return cls(regions, checkins, np.take_along_axis(scores, order, axis=1), odds)

    @classmethod
    def everywhere(cls, scores: Rows) -> "Samples":
        return cls.of(number(np.empty(0, np.uint64))[0], np.zeros(1, np.int64), scores[None])


def resample(previous: Samples, dataset: Dataset, closing: Ints, score: Callable[[Ints], Rows]) -> Samples:
    """Sample the pairs that these rows close. A region with little news keeps the sample that it has."""
    cells, cell_of = number(cell_keys(dataset.interactions.venues, _REGION_KM))
    pair_cells = cell_of[dataset.venue_of[closing]]
    regions, _ = number(cells.keys[np.bincount(pair_cells, minlength=len(cells.keys)) >= _LEAST_PAIRS])
    rows = len(regions.keys) + 1
    region_of = find_all(regions, cells.keys) % rows
    starts, by_region = group(region_of[pair_cells], rows)
    checkins = np.bincount(region_of[cell_of], dataset.interactions.venues["checkins"], rows).astype(np.int64)

    before = np.append(find_all(previous.regions, regions.keys), ABSENT)
    scores, sampled_at = previous.scores[before], previous.checkins[before]
    due = np.abs(checkins - sampled_at) >= np.minimum(checkins // 4, SAMPLE // 2)
    due[:-1] |= before[:-1] == ABSENT
    for region in np.flatnonzero(due & (np.diff(starts) >= _LEAST_PAIRS)):
        pairs = closing[by_region[starts[region] : starts[region + 1]]]
        recent = pairs.compress(_are_recent(dataset.trajectories.checkins["time"][pairs]))
        scores[region] = spread(score(spread(recent, min(len(recent), SAMPLE))), SAMPLE)
        sampled_at[region] = checkins[region]
    return Samples.of(regions, sampled_at, scores)


def rank_shortlist(scores: Rows, chance_of_naming: Callable[[Ints], Floats]) -> Rows:
    """Set the priority of the pairs that default settings would shortlist, given their places."""
    eligible = np.flatnonzero(_are_eligible(scores, _USUAL_ABSENCE))
    best = eligible[np.argsort(-scores["guess"][eligible])[: int(SHORTLIST_SHARE * len(scores)) + 1]]
    scores["priority"][best] = scores["log_odds"][best] + np.log(chance_of_naming(best) + 1e-6)
    return scores


def screen(scores: Rows, closing: Rows, samples: Samples, alerting: AlertSettings) -> GapScores:
    """`closing` holds the check-in that closes each pair, which gives its region."""
    region = find_all(samples.regions, cell_keys(closing, _REGION_KM))
    limits, absence_seconds = np.zeros(len(samples.scores), _LIMITS), float(alerting.absence_seconds)
    _calibrate(samples, region, alerting.withheld_share, absence_seconds, limits)
    limits, log_odds = limits.take(region), scores["log_odds"].clip(-20, 20).astype(np.float64)
    odds = np.exp(log_odds) * limits["odds_factor"]
    probability = odds / (1 + odds)
    if alerting.threshold is not None:
        likely, least_chance = probability >= alerting.threshold, np.zeros(len(scores))
    else:
        # The least likely pairs are never alerts, however few that leaves.
        likely = (scores["guess"] > limits["guess"]) & (probability > alerting.withheld_share / 2)
        least_chance = np.exp(limits["priority"] - log_odds)
    shortlisted = likely & _are_eligible(scores, absence_seconds) & (least_chance <= 1)
    return GapScores(probability, scores["travel_seconds"], shortlisted, least_chance)


def travel_seconds(km: Floats) -> Floats:
    """A move with no stop: on foot across a street, by road across a town, by air across an ocean."""
    km_per_hour = np.minimum(5 * (1 + km) ** 0.6, 800)
    seconds: Floats = HOUR * km / km_per_hour
    return seconds


def _are_recent(times: Ints) -> Bools:
    """The newest thousand or so, and a week at least, as days and hours differ."""
    newest = np.partition(times, [max(len(times) - SAMPLE, 0), len(times) - _LEAST_PAIRS])
    recent: Bools = times >= min(newest[max(len(times) - SAMPLE, 0)], newest[-_LEAST_PAIRS] - WEEK)
    return recent


@kernel
def _are_eligible(scores: Rows, absence_seconds: float) -> Bools:
    eligible = np.empty(len(scores), np.bool_)
    for pair in range(len(scores)):
        eligible[pair] = _is_eligible(scores[pair], absence_seconds)
    return eligible


@inner
def _is_eligible(score: Row, absence_seconds: float) -> bool:
    """An alert has room for a stop, and is no absence."""
    return bool(np.rint(score.travel_seconds) + SHORTEST_STOP <= score.seconds <= absence_seconds)


@kernel
def _calibrate(samples: Samples, regions: Ints, share: float, absence_seconds: float, limits: Rows) -> None:
    """Fill in the limits of these regions."""
    priorities = np.empty(SAMPLE, np.float32)
    for region in regions:
        if not limits[region].odds_factor:
            limits[region].odds_factor = _odds_factor(samples.odds[region], share)
            _set_limits(samples.scores[region], absence_seconds, priorities, limits[region])


@inner
def _odds_factor(odds: Floats, share: float) -> float:
    """If a share of visits is hidden at random, that share of pairs hides one: the sample is made to."""
    factor = 1.0
    for _ in range(12):
        reached = 0.0
        for each in odds:
            reached += each * factor / (1 + each * factor) / len(odds)
        factor *= share / (1 - share) * (1 - reached) / reached
    return factor


@inner
def _set_limits(sample: Rows, absence_seconds: float, priorities: Floats, limits: Row) -> None:
    """The guess that `SHORTLIST_SHARE` of the sample exceeds, and the priority for `ALERT_SHARE`."""
    limits.guess, shortlisted = -np.inf, 0
    for pair in range(SAMPLE):
        if _is_eligible(sample[pair], absence_seconds):
            if shortlisted > SHORTLIST_SHARE * SAMPLE:
                limits.guess = sample[pair].guess
                break
            priorities[shortlisted] = sample[pair].priority
            shortlisted += 1
    limits.priority = _exceeded_by(priorities[:shortlisted], ALERT_SHARE * SAMPLE)


@inner
def _exceeded_by(log_odds: Floats, count: float) -> float:
    low, high = -32.0, 32.0
    for _ in range(14):
        middle, above = (low + high) / 2, 0
        for each in log_odds:
            above += each > middle
        low, high = (middle, high) if above > count else (low, middle)
    return high
