"""Candidates and signals from the user's own trajectory. A `history` ends with the gap's two ends."""

from sojourn.models.arrays import Floats, Row, Rows, f32, i64, inner
from sojourn.models.fused.clock import OUTING, WEEK, Window, fade, freshness, is_weekend, recurrences
from sojourn.models.fused.pool import CATEGORY_BINS, OWN_CAPACITY, Pool, admit
from sojourn.models.fused.signals import Signal
from sojourn.models.keys import ABSENT
from sojourn.models.trajectories import DAY, HOUR, local_time

_LOOK_AROUND = 3


@inner
def add_habits(pool: Pool, history: Rows, window: Window) -> None:
    for row in range(len(history) - 1, -1, -1):
        checkin, back = history[row], len(history) - row
        signals = pool.signals[:, admit(pool, checkin, i64(ABSENT), i64(OWN_CAPACITY))]
        signals[Signal.VISITS] += 1
        pool.categories[checkin.category % CATEGORY_BINS] += checkin.category > 0
        pool.roles[checkin.role] += checkin.role > 0
        if back <= 2:
            signals[Signal.IS_END if back == 1 else Signal.IS_START] = 1
            continue
        age = f32(history[-2].time - checkin.time)
        weight = freshness(age)
        _add_recency(signals, age, back, weight)
        _add_timing(signals, checkin, window, weight)
        _add_routine(signals, history, row, weight)


@inner
def _add_recency(signals: Floats, age: float, back: int, weight: float) -> None:
    days = age * f32(1 / DAY)
    if signals[Signal.VISITS_THIS_MONTH] == 0:
        signals[Signal.DAYS_SINCE_LAST] = days
    signals[Signal.DAYS_SINCE_FIRST] = days
    signals[Signal.VISITS_THIS_WEEK] += fade(days, f32(4))
    signals[Signal.VISITS_THIS_MONTH] += weight
    signals[Signal.VISITS_OF_LATE] += fade(f32(back), f32(12))


@inner
def _add_timing(signals: Floats, checkin: Row, window: Window, weight: float) -> None:
    earlier = f32((window.opens - local_time(checkin)) % WEEK)
    alike = f32(0.2) + (window.weekend if is_weekend(local_time(checkin)) else f32(1) - window.weekend)
    signals[Signal.AT_THESE_MINUTES] += weight * alike * recurrences(window, earlier, f32(DAY), f32(HOUR))
    signals[Signal.AT_THESE_HOURS] += weight * recurrences(window, earlier, f32(DAY), f32(5 * HOUR))
    signals[Signal.ON_THESE_WEEKDAYS] += weight * recurrences(window, earlier, f32(WEEK), f32(5 * HOUR))


@inner
def _add_routine(signals: Floats, history: Rows, row: int, weight: float) -> None:
    """How a past visit stood to the visits around it, and to the venues at the gap's ends."""
    start, end = history[-2].venue, history[-1].venue
    checkin, later = history[row], history[row + 1]
    signals[Signal.BEFORE_END] += weight * f32(later.venue == end)
    signals[Signal.TWICE_IN_A_ROW] += weight * f32(later.venue == checkin.venue)
    signals[Signal.THE_OTHER_WAY] += weight * f32(later.venue == start)
    signals[Signal.IN_OUTINGS] += weight * fade(f32(later.time - checkin.time), f32(OUTING))
    if row:
        earlier = history[row - 1]
        signals[Signal.AFTER_START] += weight * f32(earlier.venue == start)
        signals[Signal.THE_OTHER_WAY] += weight * f32(earlier.venue == end)
        signals[Signal.IN_OUTINGS] += weight * fade(f32(checkin.time - earlier.time), f32(OUTING))
    for near in range(row - 1, max(row - _LOOK_AROUND, 0) - 1, -1):
        if history[near].venue == start:
            signals[Signal.SOON_AFTER_START] += weight * _closeness(history[near], checkin)
            break
    for near in range(row + 1, min(row + _LOOK_AROUND + 1, len(history) - 1)):
        if history[near].venue == end:
            signals[Signal.SOON_BEFORE_END] += weight * _closeness(checkin, history[near])
            break


@inner
def _closeness(first: Row, second: Row) -> float:
    return fade(f32(second.time - first.time), f32(2 * OUTING))
