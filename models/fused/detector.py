"""The probability that a pair hides a visit, and whether that makes it an alert."""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.pair_selection import expected_seconds
from sojourn.models.arrays import Bools, Floats, Ints, Rows, inner, kernel
from sojourn.models.fused.crowd import Crowd
from sojourn.models.fused.feed import Feed, bustle
from sojourn.models.fused.histories import Histories, histories_of
from sojourn.models.fused.network import Block, Network, evaluate, new_block, read_inputs
from sojourn.models.fused.rhythm import Cue, Past, add_rhythm, new_past
from sojourn.models.fused.traits import ORDINARY_SHARE
from sojourn.models.keys import ABSENT
from sojourn.models.method import Alerting
from sojourn.models.trajectories import HOUR, Trajectories
from sojourn.models.venues import VenueTable, find_venue

ALERT_SHARE = 0.1
_BLOCK = 128


class Scored(NamedTuple):
    """Pairs as the detector sees them. A sample of recent ones calibrates it."""

    log_odds: Floats
    seconds: Ints


class _Others(NamedTuple):
    """The little that the detector reads of the crowd. A kernel compiles slower for every array it takes."""

    venue_table: VenueTable
    venues: Rows
    traits: Rows
    feed: Feed


def score(
    network: Network, crowd: Crowd, trajectories: Trajectories, closing: Ints, inputs: Floats | None = None
) -> Scored:
    """Score the pairs that these rows close. `inputs`, if given, receives the network's, to learn from."""
    times = trajectories.checkins["time"]
    expected = expected_seconds(crowd.moves, crowd.census, trajectories, closing)
    if inputs is None:
        inputs = np.empty((0, len(Cue)), np.float32)
    pairs, log_odds = histories_of(crowd.census, trajectories, closing), np.empty(len(closing))
    others = _Others(crowd.census.venue_table, crowd.census.venues, crowd.traits, crowd.feed)
    _score(network, others, pairs, expected, new_past(), new_block(network, _BLOCK), log_odds, inputs)
    return Scored(log_odds, times[closing] - times[closing - 1])


def decide(scored: Scored, sample: Scored, alerting: Alerting) -> tuple[Floats, Bools]:
    """Each pair's probability, and whether it is an alert.

    If a share of visits is hidden at random, that same share of pairs hides one: the sample is made to.
    """
    shift = _shift(sample.log_odds, alerting.withheld_share)
    probability = _logistic(scored.log_odds + shift)
    if alerting.threshold is not None:
        likely = probability >= alerting.threshold
    else:
        # Pairs that are absences cannot be alerts, and the least likely never are, however many those be.
        eligible = np.sort(np.where(sample.seconds <= alerting.absence_seconds, sample.log_odds, -np.inf))
        bar = eligible[int((1 - ALERT_SHARE) * len(eligible))]
        likely = (scored.log_odds > bar) & (probability > alerting.withheld_share / 2)
    return probability, likely & (scored.seconds <= alerting.absence_seconds)


def travel_seconds(km: Floats) -> Floats:
    """A move with no stop: on foot across a street, by road across a town, by air across an ocean."""
    km_per_hour = np.minimum(5 * (1 + km) ** 0.6, 800)
    seconds: Floats = HOUR * km / km_per_hour
    return seconds


def _shift(log_odds: Floats, mean: float) -> float:
    shift = 0.0
    for _ in range(8):
        reached = _logistic(log_odds + shift).mean()
        shift += np.log(mean / (1 - mean) * (1 - reached) / reached)
    return shift


def _logistic(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -20, 20)))
    return probability


@kernel
def _score(
    network: Network,
    others: _Others,
    pairs: Histories,
    expected: Floats,
    past: Past,
    block: Block,
    log_odds: Floats,
    inputs: Floats,
) -> None:
    for first in range(0, len(pairs.users), _BLOCK):
        cases = min(_BLOCK, len(pairs.users) - first)
        for case in range(cases):
            pair, cues = first + case, block.signals[:, case]
            history = pairs.checkins[pairs.begins[pair] : pairs.ends[pair]]
            cues[Cue.EXPECTED_HOURS] = expected[pair] / HOUR
            add_rhythm(cues, history, past)
            _add_others(cues, others, history)
        evaluate(network, block, cases)
        for case in range(cases):
            log_odds[first + case] = block.scores[0, case]
            if len(inputs):
                read_inputs(block, case, inputs[first + case])


@inner
def _add_others(cues: Floats, others: _Others, history: Rows) -> None:
    venues, traits = others.venues, others.traits
    start = find_venue(others.venue_table, venues, history[-2])
    end = find_venue(others.venue_table, venues, history[-1])
    cues[Cue.START_VISITORS] = 0 if start == ABSENT else venues[start].visitors
    cues[Cue.START_SOON_BEFORE] = 255 * ORDINARY_SHARE if start == ABSENT else traits[start].soon_before
    cues[Cue.END_VISITORS] = 0 if end == ABSENT else venues[end].visitors
    cues[Cue.END_SOON_AFTER] = 255 * ORDINARY_SHARE if end == ABSENT else traits[end].soon_after
    cues[Cue.BUSTLE] = bustle(others.feed, history[-2], history[-1])
