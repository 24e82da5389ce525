"""The cues that a pair hides a visit: mostly how it compares with the user's own rhythm."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Rows, f32, inner, summing
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.trajectories import DAY, HOUR, WEEK, local_time
from sojourn.models.core.venues import same_venue
from sojourn.models.fused.clock import DAWN, OUTING, Window, fade, freshness, recurrences, window_of

# The rhythm is read from this many of the user's earlier pairs.
DEPTH = 192
_BINS = 4096  # of venues, which seldom share one


class Cue(IntEnum):
    # The pair, and those just before it.
    HOURS = 0
    KM = 1
    EXPECTED_HOURS = 2  # ALPM's Algorithm 1
    HOURS_BEFORE = 3
    KM_BEFORE = 4
    BUSTLE = 5  # of the whole feed meanwhile
    # The user's pace, in hours per check-in.
    PACE_OF_8 = 6
    PACE_OF_32 = 7
    PACE_OF_ALL = 8
    KNOWN = 9
    # The user's earlier pairs, faded with age.
    ALL = 10
    THIS_WEEK = 11
    SHORTER = 12
    A_LITTLE_SHORTER = 13
    AS_LONG = 14
    MINUTES_LONG = 15
    IN_OUTINGS = 16
    AT_THESE_HOURS = 17
    ON_THESE_WEEKDAYS = 18
    FROM_START = 19
    FROM_START_SOONER = 20
    TO_END = 21
    TO_END_SOONER = 22
    DIRECT = 23
    DIRECT_AS_LONG = 24
    # How far the user returns to the same venues, which makes a hidden one easy to name.
    RETURNS = 25
    RETURNS_AT_THESE_HOURS = 26
    RETURNS_TO_FAVOURITES = 27
    # Everybody's visits to the two ends.
    START_VISITORS = 28
    END_VISITORS = 29
    COMPANIONS_OUT = 30
    # From here on, cues do not enter as logarithms.
    START_SOON_BEFORE = 31
    END_SOON_AFTER = 32
    START_LINKS = 33
    END_LINKS = 34
    START_QUARTER = 35
    END_QUARTER = 36
    SAME_VENUE = 37
    BACK_TO_PREVIOUS = 38
    NIGHTS = 39


CUE_FLOORS = np.full(len(Cue), 0.2, np.float32)
CUE_FLOORS[: Cue.PACE_OF_8] = 0.01
CUE_FLOORS[[Cue.AT_THESE_HOURS, Cue.ON_THESE_WEEKDAYS, Cue.RETURNS_AT_THESE_HOURS]] = 0.03
CUE_FLOORS[Cue.COMPANIONS_OUT] = 0.01
CUE_FLOORS[Cue.START_SOON_BEFORE :] = 0


class Past(NamedTuple):
    """Working memory: the user's earlier pairs, as columns that vectorise."""

    earlier: Floats  # how long before the gap it opened, on the local clock
    seconds: Floats
    from_start: Floats  # 1 or 0
    to_end: Floats
    visits: Floats  # to the venue where it opened
    visits_by_bin: Floats


def new_past() -> Past:
    earlier, seconds, from_start, to_end, visits = np.zeros((5, DEPTH), np.float32)
    return Past(earlier, seconds, from_start, to_end, visits, np.zeros(_BINS, np.float32))


@inner
def add_rhythm(cues: Floats, history: Rows, past: Past) -> None:
    start, end = history[-2], history[-1]
    window, count = window_of(start, end), min(len(history) - 2, DEPTH)
    older = history[len(history) - 2 - count :]
    for pair in range(count):
        opening, closing = older[pair], older[pair + 1]
        past.earlier[pair] = window.opens - local_time(opening)
        past.seconds[pair] = closing.time - opening.time
        past.from_start[pair], past.to_end[pair] = same_venue(opening, start), same_venue(closing, end)
    _count_visits(past, older[:count])
    _add_pair(cues, history)
    _add_durations(cues, past, count, f32(end.time - start.time))
    _add_timing(cues, past, count, window)


@inner
def _count_visits(past: Past, checkins: Rows) -> None:
    bins, mask = past.visits_by_bin, np.uint64(_BINS - 1)
    for row in range(len(checkins)):
        bins[checkins[row].venue & mask] += 1
    for row in range(len(checkins)):
        past.visits[row] = bins[checkins[row].venue & mask]
    for row in range(len(checkins)):
        bins[checkins[row].venue & mask] = 0


@inner
def _add_pair(cues: Floats, history: Rows) -> None:
    start, end, known = history[-2], history[-1], len(history)
    scale = east_scale(start)
    cues[Cue.HOURS], cues[Cue.KM] = (end.time - start.time) / HOUR, flat_km(start, end, scale)
    cues[Cue.SAME_VENUE], cues[Cue.KNOWN] = same_venue(start, end), known
    cues[Cue.NIGHTS] = min((local_time(end) - DAWN) // DAY - (local_time(start) - DAWN) // DAY, 3)
    cues[Cue.HOURS_BEFORE] = (start.time - history[-3].time) / HOUR if known > 2 else 1000
    cues[Cue.KM_BEFORE] = flat_km(start, history[-3], scale) if known > 2 else 1
    cues[Cue.BACK_TO_PREVIOUS] = known > 2 and same_venue(history[-3], end)
    cues[Cue.PACE_OF_8] = _pace(history, min(known, 8))
    cues[Cue.PACE_OF_32] = _pace(history, min(known, 32))
    cues[Cue.PACE_OF_ALL] = _pace(history, known)


@inner
def _pace(history: Rows, checkins: int) -> float:
    return float(history[-1].time - history[-checkins].time) / HOUR / (checkins - 1)


@summing
def _add_durations(cues: Floats, past: Past, count: int, seconds: float) -> None:
    total = shorter = a_little = as_long = minutes = outings = f32(0)
    from_start = from_sooner = to_end = to_sooner = direct = direct_as_long = f32(0)
    for pair in range(count):
        weight, took = freshness(past.earlier[pair]), past.seconds[pair]
        leaves, arrives = past.from_start[pair], past.to_end[pair]
        sooner = weight if took < f32(0.8) * seconds else f32(0)
        alike = weight - sooner if took <= f32(2) * seconds else f32(0)
        total += weight
        shorter += sooner
        a_little += sooner if took > f32(0.25) * seconds else f32(0)
        as_long += alike
        minutes += weight if took < f32(300) else f32(0)
        outings += weight * fade(took, f32(OUTING))
        from_start += weight * leaves
        from_sooner += sooner * leaves * (f32(1) - arrives)
        to_end += weight * arrives
        to_sooner += sooner * arrives * (f32(1) - leaves)
        direct += weight * leaves * arrives
        direct_as_long += alike * leaves * arrives
    cues[Cue.ALL], cues[Cue.SHORTER], cues[Cue.A_LITTLE_SHORTER] = total, shorter, a_little
    cues[Cue.AS_LONG], cues[Cue.MINUTES_LONG], cues[Cue.IN_OUTINGS] = as_long, minutes, outings
    cues[Cue.FROM_START], cues[Cue.FROM_START_SOONER] = from_start, from_sooner
    cues[Cue.TO_END], cues[Cue.TO_END_SOONER] = to_end, to_sooner
    cues[Cue.DIRECT], cues[Cue.DIRECT_AS_LONG] = direct, direct_as_long


@summing
def _add_timing(cues: Floats, past: Past, count: int, window: Window) -> None:
    """How many check-ins the user's habits would put inside the gap."""
    this_week = daily = weekly = returns = timely_returns = favourites = f32(0)
    for pair in range(count):
        earlier, others = past.earlier[pair], past.visits[pair] - f32(1)
        weight = freshness(earlier)
        this_week += fade(earlier, f32(WEEK))
        timely = weight * recurrences(window, earlier, f32(DAY), f32(2 * HOUR))
        daily += timely
        weekly += weight * recurrences(window, earlier, f32(WEEK), f32(3 * HOUR))
        habit = others / (others + f32(1))
        returns += weight * habit
        timely_returns += timely * habit
        favourites += weight * others / (others + f32(0.05 * count + 2))
    cues[Cue.THIS_WEEK] = this_week
    cues[Cue.AT_THESE_HOURS], cues[Cue.ON_THESE_WEEKDAYS] = max(daily, f32(0)), max(weekly, f32(0))
    cues[Cue.RETURNS], cues[Cue.RETURNS_TO_FAVOURITES] = returns, favourites
    cues[Cue.RETURNS_AT_THESE_HOURS] = max(timely_returns, f32(0))
