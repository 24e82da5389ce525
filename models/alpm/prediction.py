"""Location prediction (ALPM, section 4.4 and Algorithm 3).

The candidates for a gap are the HMM's venue, those associated with its start, and those near
either end. A ranker orders them.

Departures: a venue that would give away somebody else's place is left out, and a second list
holds the best of the venues that the user has never published.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.entropy_distance import entropy_distance
from sojourn.models.alpm.flp_tree import FlpTree, count_consequents, grow
from sojourn.models.alpm.hidden_states import Decoder, decode
from sojourn.models.alpm.hlpl import propose_corridor
from sojourn.models.alpm.jacos import NEIGHBOURS
from sojourn.models.alpm.proximal import propose_proximal
from sojourn.models.alpm.rankers import Ranker, bayesian_inference, collaborative_filtering
from sojourn.models.alpm.statistics import Statistics
from sojourn.models.alpm.variants import Variant
from sojourn.models.core.accumulators import SparseAccumulator, add, clear, label_of, push_top_k, set_label
from sojourn.models.core.arrays import Floats, Ints, Row, Rows, Sparse, inner, kernel
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.results import Predictions, Ranking, Reason
from sojourn.models.core.trajectories import CHECKIN, HISTORY, Trajectories
from sojourn.models.core.venues import find_venue

_OVERALL, _UNSEEN = 0, 1
_ALLOWED, _BARRED = 0, 1


class _GapsByUser(NamedTuple):
    """The gaps of `users[u]` are `order[starts[u]:starts[u + 1]]`."""

    users: Ints  # numbered as in the interactions
    first_rows: Ints  # by user: where their trajectory begins
    starts: Ints
    order: Ints
    ends: Ints  # by gap: the row after the closing one
    votes: Sparse  # by user, for collaborative filtering


class _Workspace(NamedTuple):
    """Working memory, first for the current user and then for the gap."""

    paths: Ints  # the neighbours' paths, then the user's own
    tree: FlpTree  # of the neighbours' paths
    access: (
        SparseAccumulator  # `_ALLOWED` or `_BARRED`, for each venue that the user had visited by the refit
    )
    votes: SparseAccumulator
    visits: SparseAccumulator  # the user's, in the check-ins that lead up to the gap
    consequents: SparseAccumulator
    decoder: Decoder
    waypoint: Rows
    candidates: SparseAccumulator  # labelled with reasons
    best: Ints  # by list and place
    scores: Floats

    @classmethod
    def blank(cls, venues: int, top: int) -> "_Workspace":
        room = (NEIGHBOURS + 1) * (HISTORY + 1)
        return cls(
            paths=np.empty(room, np.int32),
            tree=FlpTree.blank(room, venues),
            access=SparseAccumulator.blank(venues),
            votes=SparseAccumulator.blank(venues),
            visits=SparseAccumulator.blank(venues),
            consequents=SparseAccumulator.blank(venues),
            decoder=Decoder.blank(venues),
            waypoint=np.zeros(1, CHECKIN),
            candidates=SparseAccumulator.blank(venues),
            best=np.zeros((2, top), np.int32),
            scores=np.zeros((2, top)),
        )


def predict(
    variant: Variant, statistics: Statistics, trajectories: Trajectories, closing: Ints, top: int
) -> Predictions:
    order = np.argsort(closing)
    present, starts = np.unique(trajectories.users_of(closing[order]), return_index=True)
    users = find_all(statistics.interactions.user_table, trajectories.users[present])
    votes = collaborative_filtering(statistics.interactions, statistics.neighbours, users, variant.ranker)
    gaps = _GapsByUser(
        users, trajectories.starts[present], np.append(starts, len(order)), order, closing + 1, votes
    )
    predictions = Predictions(Ranking.blank(len(closing), top), Ranking.blank(len(closing), top))
    workspace = _Workspace.blank(len(statistics.interactions.venues), top)
    _predict(variant, statistics, trajectories.checkins, gaps, workspace, predictions)
    return predictions


@kernel
def _predict(
    variant: Variant,
    statistics: Statistics,
    checkins: Rows,
    gaps: _GapsByUser,
    workspace: _Workspace,
    predictions: Predictions,
) -> None:
    for index, user in enumerate(gaps.users):
        neighbour_steps = _copy_neighbour_paths(statistics, user, workspace.paths)
        if variant.associated:
            grow(workspace.tree, workspace.paths[:neighbour_steps])
        _note_access(statistics, user, workspace.access)
        clear(workspace.votes)
        for entry in range(gaps.votes.starts[index], gaps.votes.starts[index + 1]):
            add(workspace.votes, gaps.votes.columns[entry], np.float64(gaps.votes.values[entry]))

        for gap in gaps.order[gaps.starts[index] : gaps.starts[index + 1]]:
            end = gaps.ends[gap]
            history = checkins[max(gaps.first_rows[index], end - HISTORY) : end]
            paths = workspace.paths[: neighbour_steps + len(history)]
            _copy_own_path(statistics, history, paths[neighbour_steps:], workspace.visits)
            _propose(variant, statistics, history, paths, workspace)
            _rank(variant.ranker, statistics, history[-2], history[-1], paths[-2], workspace)
            _write_ranking(statistics.interactions.venues, workspace, _OVERALL, predictions.venues, gap)
            _write_ranking(statistics.interactions.venues, workspace, _UNSEEN, predictions.unseen, gap)


@inner
def _copy_neighbour_paths(statistics: Statistics, user: int, paths: Ints) -> int:
    if user == ABSENT:
        return 0
    length, neighbours = 0, statistics.neighbours
    for other in neighbours.columns[neighbours.starts[user] : neighbours.starts[user + 1]]:
        for venue in statistics.paths.venues[
            statistics.paths.starts[other] : statistics.paths.starts[other + 1]
        ]:
            paths[length] = venue
            length += 1
    return length


@inner
def _copy_own_path(statistics: Statistics, history: Rows, path: Ints, visits: SparseAccumulator) -> None:
    clear(visits)
    for step in range(len(history)):
        path[step] = find_venue(
            statistics.interactions.venue_table, statistics.interactions.venues, history[step]
        )
        if path[step] != ABSENT:
            add(visits, path[step], 1.0)


@inner
def _note_access(statistics: Statistics, user: int, access: SparseAccumulator) -> None:
    clear(access)
    if user != ABSENT:
        visits = statistics.interactions.visits
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            set_label(
                access, visits.columns[entry], _BARRED if statistics.privacy.barred[entry] else _ALLOWED
            )


@inner
def _propose(
    variant: Variant, statistics: Statistics, history: Rows, paths: Ints, workspace: _Workspace
) -> None:
    venues, candidates = statistics.interactions.venues, workspace.candidates
    clear(candidates)
    if variant.decoded:
        states = decode(workspace.decoder, paths, len(history))
        for venue in workspace.decoder.likeliest[: min(states, variant.decoded)]:
            set_label(candidates, venue, Reason.DECODED_BY_THE_HMM.value)
    if variant.associated and paths[-2] != ABSENT:
        _propose_associated(statistics.rules, paths[-2], workspace)
    if variant.proximal:
        propose_proximal(statistics.grid, venues, history[-2], candidates)
        propose_proximal(statistics.grid, venues, history[-1], candidates)
    if variant.corridor:
        propose_corridor(statistics.grid, venues, history[-2], history[-1], workspace.waypoint[0], candidates)
    if variant.visited:
        for venue in workspace.visits.venues[: workspace.visits.size[0]]:
            set_label(candidates, venue, Reason.OFTEN_VISITED.value)


@inner
def _propose_associated(rules: Sparse, start: int, workspace: _Workspace) -> None:
    """Follow the rules of the user's neighbours, then those of all users."""
    counts = workspace.consequents
    count_consequents(workspace.tree, start, counts)
    for venue in counts.venues[: counts.size[0]]:
        if counts.sums[venue] >= workspace.tree.support[0]:
            set_label(workspace.candidates, venue, Reason.ASSOCIATED_WITH_THE_START.value)
    for venue in rules.columns[rules.starts[start] : rules.starts[start + 1]]:
        set_label(workspace.candidates, venue, Reason.ASSOCIATED_WITH_THE_START.value)


@inner
def _rank(
    ranker: int, statistics: Statistics, opened: Row, closed: Row, start: int, workspace: _Workspace
) -> None:
    venues = statistics.interactions.venues
    opened_scale, closed_scale = east_scale(opened), east_scale(closed)
    workspace.scores[:] = -1
    for found, venue in enumerate(workspace.candidates.venues[: workspace.candidates.size[0]]):
        access = label_of(workspace.access, venue)
        if access == _BARRED or (access == ABSENT and not statistics.privacy.shared[venue]):
            continue
        if ranker == Ranker.ENTROPY_DISTANCE.value:
            to_start = flat_km(opened, venues[venue], opened_scale)
            score = entropy_distance(
                statistics.entropy[venue], to_start, flat_km(closed, venues[venue], closed_scale)
            )
        elif ranker == Ranker.BAYESIAN_INFERENCE.value:
            score = bayesian_inference(statistics.moves, start, venue)
        elif ranker == Ranker.OWN_VISITS.value:
            score = workspace.visits.sums[venue]
        elif ranker == Ranker.AS_FOUND.value:
            score = 1 / (found + 1)
        else:
            score = workspace.votes.sums[venue]
        push_top_k(workspace.best[_OVERALL], workspace.scores[_OVERALL], venue, score)
        if access == ABSENT and not workspace.visits.sums[venue]:
            push_top_k(workspace.best[_UNSEEN], workspace.scores[_UNSEEN], venue, score)


@inner
def _write_ranking(venues: Rows, workspace: _Workspace, which: int, ranking: Ranking, gap: int) -> None:
    for place, venue in enumerate(workspace.best[which]):
        if workspace.scores[which, place] >= 0:
            suggestion, known = ranking.suggestions[gap, place], venues[venue]
            suggestion.venue, suggestion.lat_e7, suggestion.lon_e7 = known.venue, known.lat_e7, known.lon_e7
            suggestion.score, suggestion.reason = (
                workspace.scores[which, place],
                label_of(workspace.candidates, venue),
            )
            suggestion.chance = np.nan
            ranking.sizes[gap] += 1
