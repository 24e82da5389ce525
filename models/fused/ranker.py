"""Rank the venues that a gap may hide.

One head weighs all candidates against each other and against "none of these", whose score is 0.
The other shares out, among the unseen candidates, the belief that the first gives them together.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import TopK, select_top_k
from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, f32, i64, inner, kernel, summing
from sojourn.models.core.findings import Predictions, Ranking
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import HISTORY
from sojourn.models.fused.candidates import gather
from sojourn.models.fused.crowd import NEVER, PUBLISHED, Crowd, acquaintance
from sojourn.models.fused.habits import Diary, new_diary
from sojourn.models.fused.histories import Histories
from sojourn.models.fused.network import Block, Network, evaluate, new_block, padded, read_inputs
from sojourn.models.fused.pool import CAPACITY, COLUMNS, Pool, new_pool
from sojourn.models.fused.reasons import reason_for
from sojourn.models.fused.signals import OWN_SIGNALS, VARYING_SIGNALS

VENUES, UNSEEN = 0, 1
_RULED_OUT = f32(-1e30)
# The second head also learns from habits that are hidden whole, which are easier to guess than one visit.
_UNSEEN_SHARPNESS = f32(0.8)


class Candidates(NamedTuple):
    """What the ranker saw, to learn from. Gap `g` has the rows from `starts[g]` to `starts[g + 1]`."""

    starts: Ints
    venues: Keys
    unseen: Bools
    inputs: Floats


class _Desk(NamedTuple):
    """Working memory."""

    block: Block
    pool: Pool
    diary: Diary
    best: TopK
    order: Ints  # of the gaps


def rank(network: Network, crowd: Crowd, gaps: Histories, top: int) -> Predictions:
    return _run(network, crowd, gaps, top, kept=0)[0]


def list_candidates(network: Network, crowd: Crowd, gaps: Histories) -> Candidates:
    found = _run(network, crowd, gaps, top=1, kept=len(gaps.users))[1]
    used = found.starts[-1]
    return Candidates(found.starts, found.venues[:used], found.unseen[:used], found.inputs[:used])


def _run(
    network: Network, crowd: Crowd, gaps: Histories, top: int, kept: int
) -> tuple[Predictions, Candidates]:
    """One kernel serves both callers, since each kernel would compile all the signals again."""
    predictions = Predictions(Ranking.blank(len(gaps.users), top), Ranking.blank(len(gaps.users), top))
    found = Candidates(
        np.zeros(kept + 1, np.int64),
        np.empty(kept * CAPACITY, np.uint64),
        np.empty(kept * CAPACITY, np.bool_),
        np.empty((kept * CAPACITY, len(network.floors)), np.float32),
    )
    block = new_block(network, COLUMNS)
    block.extents[VARYING_SIGNALS:] = 0
    # One user's gaps read much the same memory. Candidates, though, are listed in the order given.
    order = np.arange(kept) if kept else np.argsort(gaps.ends)
    desk = _Desk(block, new_pool(block), new_diary(), TopK.blank(top), order)
    _rank(network, crowd, gaps, desk, predictions, found)
    return predictions, found


@kernel
def _rank(
    network: Network, crowd: Crowd, gaps: Histories, desk: _Desk, predictions: Predictions, found: Candidates
) -> None:
    block, pool = desk.block, desk.pool
    for gap in desk.order:
        user, history = i64(gaps.users[gap]), gaps.checkins[gaps.begins[gap] : gaps.ends[gap]]
        own = gather(pool, desk.diary, crowd, user, history)
        for signal in range(OWN_SIGNALS):
            block.extents[signal] = padded(own)
        evaluate(network, block, pool.size[0])
        # Only a full history can have lost sight of a venue that the user has published.
        doubtful = pool.size[0] if len(history) == HISTORY else own
        _rule_out(block.scores, pool, own, doubtful, crowd, user)
        venues, unseen = block.scores[VENUES, : pool.size[0]], block.scores[UNSEEN, : pool.size[0]]
        log_total = _join_heads(venues, unseen)
        _report(pool, venues, log_total, desk.best, predictions.venues, gap)
        _report(pool, unseen, log_total, desk.best, predictions.unseen, gap)
        if gap + 1 < len(found.starts):
            _keep(pool, block, found, gap)


@inner
def _rule_out(scores: Floats, pool: Pool, own: int, doubtful: int, crowd: Crowd, user: int) -> None:
    """What the user has published is not unseen, and a home goes only to its known residents."""
    for column in range(doubtful):
        venue, known = i64(pool.candidates[column].number), NEVER
        labelled = pool.candidates[column].role == Role.HOME.value
        home = labelled or (venue != ABSENT and pool.traits[column].home)
        if venue != ABSENT and (home or column >= own):
            known = acquaintance(crowd.visited, crowd.interactions.visits.starts, user, venue)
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
def _report(pool: Pool, scores: Floats, log_total: float, best: TopK, ranking: Ranking, gap: int) -> None:
    """A suggestion's score is its share of the softmax over the candidates of its list."""
    size = ranking.sizes[gap] = select_top_k(best, scores, _RULED_OUT)
    highest = best.scores[0]
    total = _total_odds(scores, highest)
    for place in range(size):
        column, suggestion = best.indices[place], ranking.suggestions[gap, place]
        candidate = pool.candidates[column]
        suggestion.venue = candidate.venue
        suggestion.lat_e7, suggestion.lon_e7 = candidate.lat_e7, candidate.lon_e7
        suggestion.score = _odds(best.scores[place] - highest) / total
        suggestion.chance = _odds(best.scores[place] - log_total)
        suggestion.reason = reason_for(pool.signals[:, column], pool.context).value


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
def _keep(pool: Pool, block: Block, found: Candidates, gap: int) -> None:
    row = found.starts[gap]
    for column in range(pool.size[0]):
        if block.scores[VENUES, column] > _RULED_OUT:
            found.venues[row] = pool.candidates[column].venue
            found.unseen[row] = block.scores[UNSEEN, column] > _RULED_OUT
            read_inputs(block, column, found.inputs[row])
            row += 1
    found.starts[gap + 1] = row
