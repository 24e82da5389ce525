"""Location prediction (ALPM, section 4.4 and Algorithm 3).

The candidates for a gap are the HMM's venue, those associated with its start, and those near
either end. A ranker orders them.

Departures: a venue that would give away somebody else's place is left out, and a second list
holds the best of the venues that the user has never published.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sojourn.models.alpm.entropy_distance import entropy_distance
from sojourn.models.alpm.flp_tree import FlpTree, count_consequents, grow
from sojourn.models.alpm.hidden_states import Decoder, decode
from sojourn.models.alpm.hlpl import propose_corridor
from sojourn.models.alpm.jacos import NEIGHBOURS
from sojourn.models.alpm.proximal import propose_proximal
from sojourn.models.alpm.rankers import Ranker, bayesian_inference, collaborative_filtering
from sojourn.models.core.accumulators import SparseAccumulator, add, clear, label_of, push_top_k, set_label
from sojourn.models.core.arrays import Floats, Ints, Row, Rows, Sparse, inner, kernel
from sojourn.models.core.findings import Predictions, Ranking, Reason
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.trajectories import CHECKIN, HISTORY, Trajectories

if TYPE_CHECKING:
    from sojourn.models.alpm.model import Alpm
from sojourn.models.core.venues import find_venue

_OVERALL, _UNSEEN = 0, 1
_ALLOWED, _BARRED = 0, 1


class _Gaps(NamedTuple):
    """Gaps by user. Those of `users[u]` are `order[starts[u]:starts[u + 1]]`."""

    users: Ints  # numbered as in the interactions
    first_rows: Ints  # by user: where their trajectory begins
    starts: Ints
    order: Ints
    ends: Ints  # by gap: the row after the closing one
    votes: Sparse  # by user, for collaborative filtering


class _Desk(NamedTuple):
    """Working memory, first for the user in hand and then for the gap."""

    paths: Ints  # the neighbours' paths, then the user's own
    tree: FlpTree  # of the neighbours' paths
    standing: SparseAccumulator  # labels the user's venues in the interactions
    votes: SparseAccumulator
    visits: SparseAccumulator  # the user's, in the check-ins that lead up to the gap
    consequents: SparseAccumulator
    decoder: Decoder
    waypoint: Rows
    candidates: SparseAccumulator  # labelled with reasons
    best: Ints  # by list and place
    scores: Floats

    @classmethod
    def blank(cls, venues: int, top: int) -> "_Desk":
        room = (NEIGHBOURS + 1) * (HISTORY + 1)
        return cls(
            paths=np.empty(room, np.int32),
            tree=FlpTree.blank(room, venues),
            standing=SparseAccumulator.blank(venues),
            votes=SparseAccumulator.blank(venues),
            visits=SparseAccumulator.blank(venues),
            consequents=SparseAccumulator.blank(venues),
            decoder=Decoder.blank(venues),
            waypoint=np.zeros(1, CHECKIN),
            candidates=SparseAccumulator.blank(venues),
            best=np.zeros((2, top), np.int32),
            scores=np.zeros((2, top)),
        )


def predict(model: "Alpm", trajectories: Trajectories, closing: Ints, top: int) -> Predictions:
    order = np.argsort(closing)
    present, starts = np.unique(trajectories.users_of(closing[order]), return_index=True)
    users = find_all(model.interactions.user_table, trajectories.users[present])
    votes = collaborative_filtering(model.interactions, model.neighbours, users, model.recipe.ranker)
    gaps = _Gaps(
        users, trajectories.starts[present], np.append(starts, len(order)), order, closing + 1, votes
    )
    predictions = Predictions(Ranking.blank(len(closing), top), Ranking.blank(len(closing), top))
    _predict(
        model, trajectories.checkins, gaps, _Desk.blank(len(model.interactions.venues), top), predictions
    )
    return predictions


@kernel
def _predict(model: "Alpm", checkins: Rows, gaps: _Gaps, desk: _Desk, predictions: Predictions) -> None:
    for index, user in enumerate(gaps.users):
        borrowed = _lay_out_neighbours(model, user, desk.paths)
        if model.recipe.associated:
            grow(desk.tree, desk.paths[:borrowed])
        _note_standing(model, user, desk.standing)
        clear(desk.votes)
        for entry in range(gaps.votes.starts[index], gaps.votes.starts[index + 1]):
            add(desk.votes, gaps.votes.columns[entry], np.float64(gaps.votes.values[entry]))

        for gap in gaps.order[gaps.starts[index] : gaps.starts[index + 1]]:
            end = gaps.ends[gap]
            history = checkins[max(gaps.first_rows[index], end - HISTORY) : end]
            paths = desk.paths[: borrowed + len(history)]
            _lay_out_history(model, history, paths[borrowed:], desk.visits)
            _propose(model, history, paths, desk)
            _rank(model, history[-2], history[-1], paths[-2], desk)
            _publish(model.interactions.venues, desk, _OVERALL, predictions.venues, gap)
            _publish(model.interactions.venues, desk, _UNSEEN, predictions.unseen, gap)


@inner
def _lay_out_neighbours(model: "Alpm", user: int, paths: Ints) -> int:
    if user == ABSENT:
        return 0
    length, neighbours = 0, model.neighbours
    for other in neighbours.columns[neighbours.starts[user] : neighbours.starts[user + 1]]:
        for venue in model.paths.venues[model.paths.starts[other] : model.paths.starts[other + 1]]:
            paths[length] = venue
            length += 1
    return length


@inner
def _lay_out_history(model: "Alpm", history: Rows, path: Ints, visits: SparseAccumulator) -> None:
    clear(visits)
    for step in range(len(history)):
        path[step] = find_venue(model.interactions.venue_table, model.interactions.venues, history[step])
        if path[step] != ABSENT:
            add(visits, path[step], 1.0)


@inner
def _note_standing(model: "Alpm", user: int, standing: SparseAccumulator) -> None:
    clear(standing)
    if user != ABSENT:
        visits = model.interactions.visits
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            set_label(standing, visits.columns[entry], _BARRED if model.privacy.barred[entry] else _ALLOWED)


@inner
def _propose(model: "Alpm", history: Rows, paths: Ints, desk: _Desk) -> None:
    recipe, venues, candidates = model.recipe, model.interactions.venues, desk.candidates
    clear(candidates)
    if recipe.decoded:
        states = decode(desk.decoder, paths, len(history))
        for venue in desk.decoder.likeliest[: min(states, recipe.decoded)]:
            set_label(candidates, venue, Reason.DECODED_BY_THE_HMM.value)
    if recipe.associated and paths[-2] != ABSENT:
        _propose_associated(model.rules, paths[-2], desk)
    if recipe.proximal:
        propose_proximal(model.grid, venues, history[-2], candidates)
        propose_proximal(model.grid, venues, history[-1], candidates)
    if recipe.corridor:
        propose_corridor(model.grid, venues, history[-2], history[-1], desk.waypoint[0], candidates)
    if recipe.visited:
        for venue in desk.visits.venues[: desk.visits.size[0]]:
            set_label(candidates, venue, Reason.OFTEN_VISITED.value)


@inner
def _propose_associated(rules: Sparse, start: int, desk: _Desk) -> None:
    """Follow the rules of the user's neighbours, then those of all users."""
    counts = desk.consequents
    count_consequents(desk.tree, start, counts)
    for venue in counts.venues[: counts.size[0]]:
        if counts.sums[venue] >= desk.tree.support[0]:
            set_label(desk.candidates, venue, Reason.ASSOCIATED_WITH_THE_START.value)
    for venue in rules.columns[rules.starts[start] : rules.starts[start + 1]]:
        set_label(desk.candidates, venue, Reason.ASSOCIATED_WITH_THE_START.value)


@inner
def _rank(model: "Alpm", opened: Row, closed: Row, start: int, desk: _Desk) -> None:
    ranker, venues = model.recipe.ranker, model.interactions.venues
    opened_scale, closed_scale = east_scale(opened), east_scale(closed)
    desk.scores[:] = -1
    for found, venue in enumerate(desk.candidates.venues[: desk.candidates.size[0]]):
        standing = label_of(desk.standing, venue)
        if standing == _BARRED or (standing == ABSENT and not model.privacy.shared[venue]):
            continue
        if ranker == Ranker.ENTROPY_DISTANCE.value:
            to_start = flat_km(opened, venues[venue], opened_scale)
            score = entropy_distance(
                model.entropy[venue], to_start, flat_km(closed, venues[venue], closed_scale)
            )
        elif ranker == Ranker.BAYESIAN_INFERENCE.value:
            score = bayesian_inference(model.moves, start, venue)
        elif ranker == Ranker.OWN_VISITS.value:
            score = desk.visits.sums[venue]
        elif ranker == Ranker.AS_FOUND.value:
            score = 1 / (found + 1)
        else:
            score = desk.votes.sums[venue]
        push_top_k(desk.best[_OVERALL], desk.scores[_OVERALL], venue, score)
        if standing == ABSENT and not desk.visits.sums[venue]:
            push_top_k(desk.best[_UNSEEN], desk.scores[_UNSEEN], venue, score)


@inner
def _publish(venues: Rows, desk: _Desk, which: int, ranking: Ranking, gap: int) -> None:
    for place, venue in enumerate(desk.best[which]):
        if desk.scores[which, place] >= 0:
            suggestion, known = ranking.suggestions[gap, place], venues[venue]
            suggestion.venue, suggestion.lat_e7, suggestion.lon_e7 = known.venue, known.lat_e7, known.lon_e7
            suggestion.score, suggestion.reason = desk.scores[which, place], label_of(desk.candidates, venue)
            suggestion.chance = np.nan
            ranking.sizes[gap] += 1
