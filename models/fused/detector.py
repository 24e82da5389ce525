"""Score each pair: does it hide a visit, and would its prediction name the venue?"""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.pair_selection import expected_seconds
from sojourn.models.core.arrays import Floats, Ints, Keys, Rows, Sparse, i64, inner, kernel
from sojourn.models.core.geo import km_between
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import HOUR, Trajectories
from sojourn.models.core.venues import VenueTable, find_venue
from sojourn.models.fused.alerts import SCORE, travel_seconds
from sojourn.models.fused.crowd import Crowd
from sojourn.models.fused.feed import Feed, bustle, sightings
from sojourn.models.fused.histories import Histories, histories_of
from sojourn.models.fused.network import Block, Network, evaluate, new_block, read_inputs
from sojourn.models.fused.rhythm import Cue, Past, add_rhythm, new_past
from sojourn.models.fused.traits import ORDINARY_SHARE

# The network's outputs, as log odds: that a visit is hidden, and that one would be among the first ten.
HIDES, NAMEABLE = 0, 1
_BLOCK = 128


class _Others(NamedTuple):
    """The little that the detector reads of the crowd. A kernel compiles slower for every array it takes."""

    venue_table: VenueTable
    venues: Rows
    traits: Rows
    users: Keys
    companions: Sparse
    feed: Feed


def score(
    network: Network, crowd: Crowd, trajectories: Trajectories, closing: Ints, inputs: Floats | None = None
) -> Rows:
    """Score the pairs that these rows close. `inputs`, if given, receives the network's, to learn from."""
    interactions, opened, closed = (
        crowd.interactions,
        *(trajectories.checkins.take(closing - back) for back in (1, 0)),
    )
    expected = expected_seconds(crowd.moves, interactions, trajectories, closing)
    if inputs is None:
        inputs = np.empty((0, len(Cue)), np.float32)
    pairs, outputs = (
        histories_of(interactions, trajectories, closing),
        np.empty((2, len(closing)), np.float32),
    )
    others = _Others(
        interactions.venue_table,
        interactions.venues,
        crowd.traits,
        interactions.user_table.keys,
        crowd.companions,
        crowd.feed,
    )
    _score(network, others, pairs, expected, new_past(), new_block(network, _BLOCK), outputs, inputs)

    scores = np.empty(len(closing), SCORE)
    scores["log_odds"] = outputs[HIDES]
    guess = outputs[HIDES] - np.logaddexp(0, -outputs[NAMEABLE], dtype=np.float64)
    scores["guess"] = scores["priority"] = guess
    scores["seconds"] = closed["time"] - opened["time"]
    scores["travel_seconds"] = travel_seconds(km_between(opened, closed))
    return scores


@kernel
def _score(
    network: Network,
    others: _Others,
    pairs: Histories,
    expected: Floats,
    past: Past,
    block: Block,
    outputs: Floats,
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
            cues[Cue.COMPANIONS_OUT] = _companions_out(others, i64(pairs.users[pair]), history)
        evaluate(network, block, cases)
        for case in range(cases):
            for head in range(len(outputs)):
                outputs[head, first + case] = block.scores[head, case]
            if len(inputs):
                read_inputs(block, case, inputs[first + case])


@inner
def _add_others(cues: Floats, others: _Others, history: Rows) -> None:
    venues, traits = others.venues, others.traits
    start = find_venue(others.venue_table, venues, history[-2])
    end = find_venue(others.venue_table, venues, history[-1])
    # One visitor at the least, so that a pair scores alike before and after the snapshot has seen it.
    cues[Cue.START_VISITORS] = 1 if start == ABSENT else venues[start].visitors
    cues[Cue.START_SOON_BEFORE] = 255 * ORDINARY_SHARE if start == ABSENT else traits[start].soon_before
    cues[Cue.START_LINKS] = 0 if start == ABSENT else traits[start].links
    cues[Cue.START_QUARTER] = 0 if start == ABSENT else traits[start].quarter
    cues[Cue.END_VISITORS] = 1 if end == ABSENT else venues[end].visitors
    cues[Cue.END_SOON_AFTER] = 255 * ORDINARY_SHARE if end == ABSENT else traits[end].soon_after
    cues[Cue.END_LINKS] = 0 if end == ABSENT else traits[end].links
    cues[Cue.END_QUARTER] = 0 if end == ABSENT else traits[end].quarter
    cues[Cue.BUSTLE] = bustle(others.feed, history[-2], history[-1])


@inner
def _companions_out(others: _Others, user: int, history: Rows) -> float:
    """The check-ins that the user's companions made during the gap, at other venues than its ends."""
    if user == ABSENT:
        return 0.0
    companions, everybody, start, end = others.companions, others.feed.checkins, history[-2], history[-1]
    total = 0.0
    for link in range(companions.starts[user], companions.starts[user + 1]):
        for row in sightings(everybody, others.users[companions.columns[link]], start, end):
            venue = everybody.checkins[row].venue
            total += companions.values[link] * ((venue != start.venue) & (venue != end.venue))
    return total
