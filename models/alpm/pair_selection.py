"""Consecutive location pair selection (ALPM, section 4.1 and Algorithm 1).

A pair is a gap when it took at least T_max: the larger of its distance over the network's mean
speed, and the mean time that other users took between the same two venues.

Departures: the paper does not say how speeds are averaged. Here it is total distance over total
time, since a mean of ratios is ruled by check-ins that are seconds apart, and a large trace is
sampled evenly for it. Until somebody has moved, the speed is a walking pace.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Keys, Rows, bisect, inner, kernel, starts_of
from sojourn.models.core.geo import km_between
from sojourn.models.core.interactions import Dataset, Interactions
from sojourn.models.core.keys import ABSENT, find
from sojourn.models.core.trajectories import HOUR, Trajectories
from sojourn.models.core.venues import find_venue

_WALKING_KM_PER_SECOND = 5 / HOUR
_SPEED_SAMPLE = 50_000
_ARRIVAL = np.dtype([("origin", "<i4"), ("user", "<i4"), ("seconds", "<i8")])


class Moves(NamedTuple):
    """Every consecutive pair. Those that leave venue `v` are `keys[starts[v]:starts[v + 1]]`."""

    starts: Ints
    keys: Ints  # destination << 32 | user, ascending
    elapsed: Ints  # the seconds that all moves before this one took; one longer than `keys`
    km_per_second: float


def fit_moves(dataset: Dataset) -> Moves:
    """Sort the moves by origin, destination and user, in two counting passes."""
    trajectories, venue_of = dataset.trajectories, dataset.venue_of
    checkins = dataset.interactions.venues["checkins"]
    firsts, lasts = venue_of[trajectories.starts[:-1]], venue_of[trajectories.starts[1:] - 1]
    into = starts_of(checkins - np.bincount(firsts, minlength=len(checkins)))
    out_of = starts_of(checkins - np.bincount(lasts, minlength=len(checkins)))

    arrivals = np.empty(into[-1], _ARRIVAL)
    _group_by_destination(trajectories, venue_of, into.copy(), arrivals)
    keys, elapsed = np.empty(len(arrivals), np.int64), np.zeros(len(arrivals) + 1, np.int64)
    moves = Moves(out_of, keys, elapsed, _mean_speed(trajectories))
    _group_by_origin(arrivals, into, out_of.copy(), moves)
    np.cumsum(elapsed, out=elapsed)
    return moves


def expected_seconds(
    moves: Moves, interactions: Interactions, trajectories: Trajectories, closing: Ints
) -> Floats:
    """T_max for the pairs that these rows close."""
    opened, closed = trajectories.checkins.take(closing - 1), trajectories.checkins.take(closing)
    users = trajectories.users[trajectories.users_of(closing)]
    by_others = np.zeros(len(closing))
    _mean_of_others(moves, interactions, users, opened, closed, by_others)
    longer: Floats = np.maximum(km_between(opened, closed) / moves.km_per_second, by_others)
    return longer


@inner
def first_move(moves: Moves, origin: int, destination: int, user: int) -> int:
    """Where the moves of this user, or the next, from `origin` to `destination` begin."""
    key = (np.int64(destination) << 32) + user
    return bisect(moves.keys, moves.starts[origin], moves.starts[origin + 1], key)


@kernel
def _mean_of_others(
    moves: Moves, interactions: Interactions, users: Keys, opened: Rows, closed: Rows, means: Floats
) -> None:
    for pair in range(len(users)):
        origin = find_venue(interactions.venue_table, interactions.venues, opened[pair])
        destination = find_venue(interactions.venue_table, interactions.venues, closed[pair])
        if origin == ABSENT or destination == ABSENT:
            continue
        begin = first_move(moves, origin, destination, 0)
        if begin == moves.starts[origin + 1] or moves.keys[begin] >> 32 != destination:
            continue
        end = first_move(moves, origin, destination + 1, 0)
        user = find(interactions.user_table, users[pair])
        own_begin = first_move(moves, origin, destination, user)
        own_end = first_move(moves, origin, destination, user + 1)
        others = (end - begin) - (own_end - own_begin)
        if others:
            own_seconds = moves.elapsed[own_end] - moves.elapsed[own_begin]
            means[pair] = (moves.elapsed[end] - moves.elapsed[begin] - own_seconds) / others


@kernel
def _group_by_destination(trajectories: Trajectories, venue_of: Ints, cursor: Ints, arrivals: Rows) -> None:
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user] + 1, trajectories.starts[user + 1]):
            arrival = arrivals[cursor[venue_of[row]]]
            cursor[venue_of[row]] += 1
            arrival.origin, arrival.user = venue_of[row - 1], user
            arrival.seconds = trajectories.checkins[row].time - trajectories.checkins[row - 1].time


@kernel
def _group_by_origin(arrivals: Rows, into: Ints, cursor: Ints, moves: Moves) -> None:
    for destination in range(len(into) - 1):
        for index in range(into[destination], into[destination + 1]):
            arrival = arrivals[index]
            move = cursor[arrival.origin]
            cursor[arrival.origin] += 1
            moves.keys[move] = destination << 32 | arrival.user
            moves.elapsed[move + 1] = arrival.seconds


def _mean_speed(trajectories: Trajectories) -> float:
    checkins = trajectories.checkins
    closing = trajectories.closing(np.arange(0, len(checkins), len(checkins) // _SPEED_SAMPLE + 1 | 1))
    opened, closed = checkins.take(closing - 1), checkins.take(closing)
    km, seconds = km_between(opened, closed).sum(), (closed["time"] - opened["time"]).sum()
    return float(km / seconds) if km and seconds else _WALKING_KM_PER_SECOND
