"""Rank the venues that a gap may hide.

One head weighs all candidates against each other and against "none of these", whose score is 0.
The other shares out, among the unseen candidates, the probability that the first gives them together.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import TopK, select_top_k
from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, f32, i64, inner, kernel, summing
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.results import Predictions, Ranking
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import HISTORY
from sojourn.models.fused.candidates import generate_candidates
from sojourn.models.fused.features.ranking.buffer import (
    CAPACITY,
    COLUMNS,
    CandidateBuffer,
    new_candidate_buffer,
)
from sojourn.models.fused.features.ranking.gap import VARYING_FEATURES
from sojourn.models.fused.features.ranking.user import OWN_FEATURES, VisitBuffer, new_visit_buffer
from sojourn.models.fused.histories import Histories
from sojourn.models.fused.network.inference import (
    Network,
    NetworkBuffer,
    evaluate,
    new_network_buffer,
    padded,
    read_inputs,
)
from sojourn.models.fused.population import NEVER, PUBLISHED, Population, visit_status
from sojourn.models.fused.reasons import reason_for

VENUES, UNSEEN = 0, 1
_RULED_OUT = f32(-1e30)
# The second head also learns from venues whose every visit is hidden, which are easier to guess.
_UNSEEN_SHARPNESS = f32(0.8)


class CandidateInputs(NamedTuple):
    """What the ranker saw, to learn from. Gap `g` has the rows from `starts[g]` to `starts[g + 1]`."""

    starts: Ints
    venues: Keys
    unseen: Bools
    inputs: Floats


class RankerWorkspace(NamedTuple):
    """Working memory."""

    layers: NetworkBuffer
    buffer: CandidateBuffer
    past: VisitBuffer
    best: TopK
    order: Ints  # of the gaps


def rank(network: Network, population: Population, gaps: Histories, top: int) -> Predictions:
    return _run(network, population, gaps, top, kept=0)[0]


def list_candidates(network: Network, population: Population, gaps: Histories) -> CandidateInputs:
    found = _run(network, population, gaps, top=1, kept=len(gaps.users))[1]
    used = found.starts[-1]
    return CandidateInputs(found.starts, found.venues[:used], found.unseen[:used], found.inputs[:used])


def _run(
    network: Network, population: Population, gaps: Histories, top: int, kept: int
) -> tuple[Predictions, CandidateInputs]:
    """One kernel serves both callers, since each kernel would compile all the features again."""
    predictions = Predictions(Ranking.blank(len(gaps.users), top), Ranking.blank(len(gaps.users), top))
    found = CandidateInputs(
        np.zeros(kept + 1, np.int64),
        np.empty(kept * CAPACITY, np.uint64),
        np.empty(kept * CAPACITY, np.bool_),
        np.empty((kept * CAPACITY, len(network.floors)), np.float32),
    )
    layers = new_network_buffer(network, COLUMNS)
    layers.extents[VARYING_FEATURES:] = 0
    # One user's gaps read much the same memory. Candidates, though, are listed in the order given.
    order = np.arange(kept) if kept else np.argsort(gaps.ends)
    buffer = new_candidate_buffer(layers.features[:VARYING_FEATURES], layers.common, population.venue_stats)
    workspace = RankerWorkspace(layers, buffer, new_visit_buffer(), TopK.blank(top), order)
    _rank(network, population, gaps, workspace, predictions, found)
    return predictions, found


@kernel
def _rank(
    network: Network,
    population: Population,
    gaps: Histories,
    workspace: RankerWorkspace,
    predictions: Predictions,
    found: CandidateInputs,
) -> None:
    layers, buffer = workspace.layers, workspace.buffer
    for gap in workspace.order:
        user, history = i64(gaps.users[gap]), gaps.checkins[gaps.begins[gap] : gaps.ends[gap]]
        own = generate_candidates(buffer, workspace.past, population, user, history)
        for feature in range(OWN_FEATURES):
            layers.extents[feature] = padded(own)
        evaluate(network, layers, buffer.size[0])
        # Only a full history can have lost sight of a venue that the user has published.
        checked = buffer.size[0] if len(history) == HISTORY else own
        _rule_out(layers.scores, buffer, own, checked, population, user)
        venues, unseen = layers.scores[VENUES, : buffer.size[0]], layers.scores[UNSEEN, : buffer.size[0]]
        log_total = _join_heads(venues, unseen)
        _write_ranking(buffer, venues, log_total, workspace.best, predictions.venues, gap)
        _write_ranking(buffer, unseen, log_total, workspace.best, predictions.unseen, gap)
        if gap + 1 < len(found.starts):
            _write_inputs(buffer, layers, found, gap)


@inner
def _rule_out(
    scores: Floats, buffer: CandidateBuffer, own: int, checked: int, population: Population, user: int
) -> None:
    """What the user has published is not unseen, and a home goes only to its known residents."""
    for column in range(checked):
        venue, known = i64(buffer.candidates[column].number), NEVER
        labelled = buffer.candidates[column].role == Role.HOME.value
        home = labelled or (venue != ABSENT and buffer.venue_stats[column].home)
        if venue != ABSENT and (home or column >= own):
            known = visit_status(population.visited, population.interactions.visits.starts, user, venue)
        if column < own or known != NEVER:
            scores[UNSEEN, column] = _RULED_OUT
        if home and known != PUBLISHED:
            scores[VENUES, column] = _RULED_OUT


@summing
def _join_heads(venues: Floats, unseen: Floats) -> float:
    """Give each unseen candidate one score in both lists. Returns the logarithm of all the odds."""
    highest, highest_unseen = f32(0), _RULED_OUT
    for column in range(len(venues)):
        unseen[column] *= _UNSEEN_SHARPNESS if unseen[column] > _RULED_OUT else f32(1)
        highest, highest_unseen = max(highest, venues[column]), max(highest_unseen, unseen[column])
    total, allotted = _odds(-highest), f32(0)
    for column in range(len(venues)):
        odds = _odds(venues[column] - highest)
        total += odds
        allotted += odds if unseen[column] > _RULED_OUT else f32(0)
    if allotted:
        shift = highest - highest_unseen + np.log(allotted / _total_odds(unseen, highest_unseen))
        for column in range(len(venues)):
            if unseen[column] > _RULED_OUT:
                venues[column] = unseen[column] = unseen[column] + shift
    return f32(highest + np.log(total))


@inner
def _write_ranking(
    buffer: CandidateBuffer, scores: Floats, log_total: float, best: TopK, ranking: Ranking, gap: int
) -> None:
    """A suggestion's score is its share of the softmax over the candidates of its list."""
    size = ranking.sizes[gap] = select_top_k(best, scores, _RULED_OUT)
    highest = best.scores[0]
    total = _total_odds(scores, highest)
    for place in range(size):
        column, suggestion = best.indices[place], ranking.suggestions[gap, place]
        candidate = buffer.candidates[column]
        suggestion.venue = candidate.venue
        suggestion.lat_e7, suggestion.lon_e7 = candidate.lat_e7, candidate.lon_e7
        suggestion.score = _odds(best.scores[place] - highest) / total
        suggestion.chance = _odds(best.scores[place] - log_total)
        suggestion.reason = reason_for(buffer.features[:, column], buffer.context).value


@summing
def _total_odds(scores: Floats, highest: float) -> float:
    total = f32(0)
    for column in range(len(scores)):
        total += _odds(scores[column] - highest)
    return total


@inner
def _odds(log_odds: float) -> float:
    """The exponential, by squaring, which vectorises. It is within 1% wherever it is over 1%."""
    odds = f32(1) + max(log_odds, f32(-40)) * f32(2.0**-11)
    for _ in range(11):
        odds *= odds
    return odds


@inner
def _write_inputs(buffer: CandidateBuffer, layers: NetworkBuffer, found: CandidateInputs, gap: int) -> None:
    row = found.starts[gap]
    for column in range(buffer.size[0]):
        if layers.scores[VENUES, column] > _RULED_OUT:
            found.venues[row] = buffer.candidates[column].venue
            found.unseen[row] = layers.scores[UNSEEN, column] > _RULED_OUT
            read_inputs(layers, column, found.inputs[row])
            row += 1
    found.starts[gap + 1] = row
