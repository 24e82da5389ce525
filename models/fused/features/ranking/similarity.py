"""Sparse products for collaborative filtering, by venue and by user. Each row keeps its best few."""

import numpy as np

from sojourn.models.core.accumulators import SparseAccumulator, add, clear, push_top_k
from sojourn.models.core.arrays import Bools, Ints, Rows, Sparse, f32, group, i64, inner, kernel, owners
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.keys import ABSENT
from sojourn.models.fused.features.clock import OUTING, decay

_LINKS = 16
_RECOMMENDED = 24
_REACH = 3  # check-ins this far apart in a trajectory still link their venues
_SOURCES = 100  # a recommendation draws on this many peers or venues at most,
_PER_SOURCE = 300  # and on this many venues of each

_STOP = np.dtype([("time", "<i8"), ("user", "<i4"), ("target", "<i4")])


def link_venues(dataset: Dataset, shared: Bools) -> Sparse:
    """Venue by venue: ALPM's associations, but weighted by closeness in time instead of mined by support."""
    venue_of = dataset.venue_of
    stops = np.empty(len(venue_of), _STOP)
    stops["time"], stops["user"] = dataset.trajectories.checkins["time"], owners(dataset.trajectories.starts)
    stops["target"] = np.where(shared[venue_of], venue_of, ABSENT)
    links = _blank(len(shared), min(len(shared) * _LINKS, 2 * _REACH * len(venue_of) + _LINKS))
    _link(*group(venue_of, len(shared)), stops, SparseAccumulator.blank(len(shared)), links)
    return _trimmed(links)


def liked_venues(visits: Sparse, shared: Bools) -> Sparse:
    """User by venue: how much each likes the shared venues that they have visited."""
    kept = np.flatnonzero(shared[visits.columns])
    counts = visits.values[kept]
    return Sparse(np.searchsorted(kept, visits.starts), visits.columns[kept], counts / (counts + 2))


def recommend(sources: Sparse, scores: Sparse, interactions: Interactions) -> Sparse:
    """User by venue: the product of `sources` and `scores`, among venues new to the user."""
    users = len(sources.starts) - 1
    result = _blank(users, users * _RECOMMENDED)
    _recommend(
        sources, scores, interactions.visits, SparseAccumulator.blank(len(interactions.venues)), result
    )
    return _trimmed(result)


@kernel
def _link(starts: Ints, rows: Ints, stops: Rows, accumulator: SparseAccumulator, links: Sparse) -> None:
    for venue in range(len(starts) - 1):
        repeats, user = 0, ABSENT
        for entry in range(starts[venue], starts[venue + 1]):
            row, here = rows[entry], stops[rows[entry]]
            # A regular's hundredth visit says less about the venue than a newcomer's first.
            repeats, user = repeats + 1 if here.user == user else 1, here.user
            for near in range(max(row - _REACH, 0), min(row + _REACH + 1, len(stops))):
                there = stops[near]
                if there.user == user and there.target != ABSENT and there.target != venue:
                    closeness = decay(f32(there.time - here.time), f32(2 * OUTING)) + f32(0.15)
                    add(accumulator, there.target, closeness / f32(abs(near - row) * repeats))
        _keep_top_k(accumulator, i64(_LINKS), links, venue)


@kernel
def _recommend(
    sources: Sparse, scores: Sparse, visits: Sparse, accumulator: SparseAccumulator, result: Sparse
) -> None:
    for user in range(len(sources.starts) - 1):
        last = sources.starts[user + 1]
        for link in range(max(sources.starts[user], last - _SOURCES), last):
            begin, end = scores.starts[sources.columns[link]], scores.starts[sources.columns[link] + 1]
            for entry in range(max(begin, end - _PER_SOURCE), end):
                add(accumulator, scores.columns[entry], sources.values[link] * scores.values[entry])
        for entry in range(visits.starts[user], visits.starts[user + 1]):
            accumulator.sums[visits.columns[entry]] = 0
        _keep_top_k(accumulator, i64(_RECOMMENDED), result, user)


@inner
def _keep_top_k(accumulator: SparseAccumulator, most: int, result: Sparse, row: int) -> None:
    begin, pushed = result.starts[row], 0
    venues, scores = result.columns[begin : begin + most], result.values[begin : begin + most]
    for venue in accumulator.venues[: accumulator.size[0]]:
        if accumulator.sums[venue] > scores[-1]:
            push_top_k(venues, scores, venue, accumulator.sums[venue])
            pushed += 1
    result.starts[row + 1] = begin + min(pushed, most)
    clear(accumulator)


def _blank(rows: int, entries: int) -> Sparse:
    return Sparse(np.zeros(rows + 1, np.int64), np.empty(entries, np.int32), np.zeros(entries, np.float32))


def _trimmed(matrix: Sparse) -> Sparse:
    used = matrix.starts[-1]
    return Sparse(matrix.starts, matrix.columns[:used].copy(), matrix.values[:used].copy())
