"""Candidates and signals from the user's own trajectory. A `history` ends with the gap's two ends."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sojourn.models.core.arrays import Floats, Rows, f32, i64, inner
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, HISTORY, HOUR, WEEK, local_time
from sojourn.models.fused.clock import OUTING, Window, fade, freshness, is_weekend, recurrences
from sojourn.models.fused.pool import CATEGORY_BINS, COLUMNS, OWN_CAPACITY, Pool, admit, end_columns
from sojourn.models.fused.signals import OWN_SIGNALS, Signal

# A visit is compared with this many neighbours on each side, so the diary is padded by as many.
_AROUND = 3
_NOWHERE, _NEVER = COLUMNS, 1e9


class Diary(NamedTuple):
    """Working memory: the visits before a gap, newest first, as columns that vectorise.

    The gap's start is the last of the padding in front.
    """

    columns: NDArray[np.unsignedinteger[Any]]  # of each visit's venue, in the pool
    ages: Floats  # seconds before the gap's start
    earlier: Floats  # seconds before the window opens, on a weekly clock
    alike: Floats  # how much its kind of day is like the gap's
    terms: Floats  # signal by visit: what the visit adds to its venue's signal


def new_diary() -> Diary:
    size = HISTORY + 2 * _AROUND
    ages, earlier, alike = np.zeros((3, size), np.float32)
    terms = np.zeros((OWN_SIGNALS, HISTORY), np.float32)
    return Diary(np.full(size, _NOWHERE, np.uint32), ages, earlier, alike, terms)


@inner
def add_habits(pool: Pool, diary: Diary, history: Rows, window: Window) -> None:
    visits = len(history) - 2
    _read(pool, diary, history, window)
    start, end = end_columns(history)
    _weigh_recency(diary, visits)
    _weigh_timing(diary, visits, window)
    _weigh_steps(diary, visits, start, end)
    _weigh_outings(diary, visits, start, end)
    _add_up(pool.signals, diary, visits)
    pool.signals[Signal.IS_START, start] = pool.signals[Signal.IS_END, end] = 1


@inner
def _read(pool: Pool, diary: Diary, history: Rows, window: Window) -> None:
    opened = history[-2].time
    for back in range(len(history)):
        checkin, entry = history[len(history) - 1 - back], back + _AROUND - 2
        column = admit(pool, checkin, i64(ABSENT), i64(OWN_CAPACITY))
        pool.signals[Signal.VISITS, column] += 1
        pool.categories[checkin.category % CATEGORY_BINS] += checkin.category > 0
        pool.roles[checkin.role] += checkin.role > 0
        diary.columns[entry] = column if back else _NOWHERE
        diary.ages[entry] = opened - checkin.time
        diary.earlier[entry] = (window.opens - local_time(checkin)) % WEEK
        diary.alike[entry] = window.weekend if is_weekend(local_time(checkin)) else f32(1) - window.weekend
    for entry in range(len(history) + _AROUND - 2, len(history) + 2 * _AROUND - 2):
        diary.columns[entry], diary.ages[entry] = _NOWHERE, _NEVER


@inner
def _weigh_recency(diary: Diary, visits: int) -> None:
    ages, terms = diary.ages[_AROUND:], diary.terms
    weights, this_week = terms[Signal.VISITS_THIS_MONTH], terms[Signal.VISITS_THIS_WEEK]
    of_late = terms[Signal.VISITS_OF_LATE]
    for visit in range(visits):
        weights[visit] = freshness(ages[visit])
        this_week[visit] = fade(ages[visit], f32(4 * DAY))
        of_late[visit] = fade(f32(np.int32(visit + 3)), f32(12))


@inner
def _weigh_timing(diary: Diary, visits: int, window: Window) -> None:
    earlier, alike, terms = diary.earlier[_AROUND:], diary.alike[_AROUND:], diary.terms
    weights, minutes = terms[Signal.VISITS_THIS_MONTH], terms[Signal.AT_THESE_MINUTES]
    hours, weekdays = terms[Signal.AT_THESE_HOURS], terms[Signal.ON_THESE_WEEKDAYS]
    for visit in range(visits):
        weight = weights[visit] * (f32(0.2) + alike[visit])
        minutes[visit] = weight * recurrences(window, earlier[visit], f32(DAY), f32(HOUR))
    for visit in range(visits):
        hours[visit] = weights[visit] * recurrences(window, earlier[visit], f32(DAY), f32(5 * HOUR))
        weekdays[visit] = weights[visit] * recurrences(window, earlier[visit], f32(WEEK), f32(5 * HOUR))


@inner
def _weigh_steps(diary: Diary, visits: int, start: int, end: int) -> None:
    """Visits that came straight before or after the venue at one of the gap's ends."""
    columns, terms = diary.columns, diary.terms
    weights, other_way = terms[Signal.VISITS_THIS_MONTH], terms[Signal.THE_OTHER_WAY]
    after_start, before_end = terms[Signal.AFTER_START], terms[Signal.BEFORE_END]
    twice = terms[Signal.TWICE_IN_A_ROW]
    for visit in range(visits):
        weight, at = weights[visit], visit + _AROUND
        later, own, earlier = columns[at - 1], columns[at], columns[at + 1]
        after_start[visit], before_end[visit] = weight * f32(earlier == start), weight * f32(later == end)
        other_way[visit] = weight * (f32(later == start) + f32(earlier == end))
        twice[visit] = weight * f32(later == own)


@inner
def _weigh_outings(diary: Diary, visits: int, start: int, end: int) -> None:
    """Visits that were close in time to any other, or to one at the gap's ends."""
    columns, ages, terms = diary.columns, diary.ages, diary.terms
    weights, in_outings = terms[Signal.VISITS_THIS_MONTH], terms[Signal.IN_OUTINGS]
    after_start, before_end = terms[Signal.SOON_AFTER_START], terms[Signal.SOON_BEFORE_END]
    for visit in range(visits):
        weight, at = weights[visit], visit + _AROUND
        age, since_start, until_end = ages[at], f32(_NEVER), f32(_NEVER)
        for step in range(_AROUND, 0, -1):
            since, until = ages[at + step] - age, age - ages[at - step]
            since_start = since if columns[at + step] == start else since_start
            until_end = until if columns[at - step] == end else until_end
        in_outings[visit] = weight * (fade(since, f32(OUTING)) + fade(until, f32(OUTING)))
        after_start[visit] = weight * fade(since_start, f32(2 * OUTING))
        before_end[visit] = weight * fade(until_end, f32(2 * OUTING))


@inner
def _add_up(signals: Floats, diary: Diary, visits: int) -> None:
    columns, ages = diary.columns[_AROUND:], diary.ages[_AROUND:]
    for visit in range(visits - 1, -1, -1):
        column, days = columns[visit], ages[visit] * f32(1 / DAY)
        signals[Signal.DAYS_SINCE_LAST, column] = days
        signals[Signal.DAYS_SINCE_FIRST, column] = max(signals[Signal.DAYS_SINCE_FIRST, column], days)
        for signal in range(Signal.VISITS_THIS_WEEK.value, OWN_SIGNALS):
            signals[signal, column] += diary.terms[signal, visit]
