"""Rank the venues that a gap may hide. One head ranks all candidates, the other the unseen ones."""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Bools, Floats, Ints, Keys, Rows, f32, i64, inner, kernel
from sojourn.models.findings import Predictions, Ranking
from sojourn.models.fused.best import choose_best
from sojourn.models.fused.candidates import gather
from sojourn.models.fused.crowd import BARRED, NEVER, Crowd, acquaintance
from sojourn.models.fused.histories import Histories
from sojourn.models.fused.network import Block, Network, evaluate, new_block
from sojourn.models.fused.pool import CAPACITY, COLUMNS, Pool, new_pool
from sojourn.models.fused.reasons import reason_for
from sojourn.models.keys import ABSENT
from sojourn.models.trajectories import HISTORY

VENUES, UNSEEN = 0, 1
_RULED_OUT = np.float32(-1e30)


class Candidates(NamedTuple):
    """What the ranker saw, to learn from. Gap `g` has the rows from `starts[g]` to `starts[g + 1]`."""

    starts: Ints
    venues: Keys
    unseen: Bools
    inputs: Floats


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
    _rank(network, crowd, gaps, new_pool(block.signals), block, np.empty(top, np.int32), predictions, found)
    return predictions, found


@kernel
def _rank(
    network: Network,
    crowd: Crowd,
    gaps: Histories,
    pool: Pool,
    block: Block,
    chosen: Ints,
    predictions: Predictions,
    found: Candidates,
) -> None:
    for gap in range(len(gaps.users)):
        user, history = i64(gaps.users[gap]), gaps.checkins[gaps.begins[gap] : gaps.ends[gap]]
        own = gather(pool, crowd, user, history)
        evaluate(network, block, pool.size[0])
        # Only a full history can have lost sight of a venue that the user has published.
        doubtful = pool.size[0] if len(history) == HISTORY else own
        _rule_out(
            block.scores,
            pool.candidates[:doubtful],
            own,
            crowd.traits,
            crowd.visited,
            crowd.census.visits.starts,
            user,
        )
        _report(pool, block.scores[VENUES], chosen, predictions.venues, gap)
        _report(pool, block.scores[UNSEEN], chosen, predictions.unseen, gap)
        if gap + 1 < len(found.starts):
            _keep(pool, block, found, gap)


@inner
def _rule_out(
    scores: Floats, candidates: Rows, own: int, traits: Rows, visited: Ints, starts: Ints, user: int
) -> None:
    """What the user has published is not unseen, and another's home is not suggested at all."""
    for column in range(len(candidates)):
        venue, known = i64(candidates[column].number), NEVER
        if venue != ABSENT and (column >= own or not traits[venue].shared):
            known = acquaintance(visited, starts, user, venue)
        if column < own or known != NEVER:
            scores[UNSEEN, column] = _RULED_OUT
        if known == BARRED:
            scores[VENUES, column] = _RULED_OUT


@inner
def _report(pool: Pool, scores: Floats, chosen: Ints, ranking: Ranking, gap: int) -> None:
    """A suggestion's score is its share of the softmax over all candidates."""
    size = ranking.sizes[gap] = choose_best(scores, pool.size[0], _RULED_OUT, chosen)
    best, total = scores[chosen[0]], f32(0)
    for column in range(pool.size[0]):
        if scores[column] > best - f32(12):
            total += np.exp(scores[column] - best)
    for place in range(size):
        column, suggestion = chosen[place], ranking.suggestions[gap, place]
        candidate = pool.candidates[column]
        suggestion.venue, suggestion.lat_e7, suggestion.lon_e7 = (
            candidate.venue,
            candidate.lat_e7,
            candidate.lon_e7,
        )
        suggestion.score = np.exp(scores[column] - best) / total
        suggestion.reason = reason_for(pool.signals[:, column]).value


@inner
def _keep(pool: Pool, block: Block, found: Candidates, gap: int) -> None:
    row = found.starts[gap]
    for column in range(pool.size[0]):
        if block.scores[VENUES, column] > _RULED_OUT:
            found.venues[row] = pool.candidates[column].venue
            found.unseen[row] = block.scores[UNSEEN, column] > _RULED_OUT
            for signal in range(len(block.inputs)):
                found.inputs[row, signal] = block.inputs[signal, column]
            row += 1
    found.starts[gap + 1] = row
