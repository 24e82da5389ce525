"""Candidates and signals from other people's check-ins."""

from sojourn.models.core.arrays import Floats, Row, Rows, Sparse, f32, i64, inner, summing
from sojourn.models.core.grid import CORNERS, Grid, cell_span
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, HOUR
from sojourn.models.core.venues import find_venue, same_venue
from sojourn.models.fused.clock import Window, recurrences
from sojourn.models.fused.crowd import Crowd
from sojourn.models.fused.feed import sightings
from sojourn.models.fused.pool import CAPACITY, Pool, admit, end_columns
from sojourn.models.fused.signals import Signal
from sojourn.models.fused.traits import AVERAGE_HOUR

_NEAR_ANCHORS = 5


@inner
def admit_others(pool: Pool, crowd: Crowd, user: int, history: Rows, anchors: int) -> None:
    """Admit the venues that the crowd suggests, the most promising sources first."""
    venues = crowd.interactions.venues
    start, end = pool.candidates[end_columns(history)[0]], pool.candidates[end_columns(history)[1]]
    _admit_company(pool, crowd, user, history[-2], history[-1])
    _admit_row(pool, venues, crowd.links, i64(start.number), Signal.LINKED_TO_START)
    _admit_row(pool, venues, crowd.links, i64(end.number), Signal.LINKED_TO_END)
    _admit_around(pool, crowd, start, pool.context[Signal.START_BLOCK.value :])
    _admit_around(pool, crowd, end, pool.context[Signal.END_BLOCK.value :])
    _admit_row(pool, venues, crowd.similar_tastes, user, Signal.SIMILAR_USERS)
    _admit_row(pool, venues, crowd.linked_tastes, user, Signal.LINKED_TO_OWN)
    _admit_row(pool, venues, crowd.friend_tastes, user, Signal.FRIENDS)
    for rank in range(min(anchors, _NEAR_ANCHORS)):
        _admit_nearby(pool, venues, crowd.quarter, pool.candidates[pool.anchors.indices[rank]], i64(4))


@inner
def _admit_company(pool: Pool, crowd: Crowd, user: int, start: Row, end: Row) -> None:
    if user == ABSENT:
        return
    interactions, companions, others = crowd.interactions, crowd.companions, crowd.feed.checkins
    for link in range(companions.starts[user], companions.starts[user + 1]):
        for row in sightings(others, interactions.user_table.keys[companions.columns[link]], start, end):
            there = others.checkins[row]
            venue = find_venue(interactions.venue_table, interactions.venues, there)
            is_an_end = same_venue(there, start) or same_venue(there, end)
            if venue != ABSENT and crowd.traits[venue].shared and not is_an_end:
                column = _admit(pool, interactions.venues, i64(venue))
                pool.signals[Signal.COMPANIONS_THERE, column] += companions.values[link]


@inner
def _admit_row(pool: Pool, venues: Rows, matrix: Sparse, row: int, signal: Signal) -> None:
    if row != ABSENT:
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            pool.signals[signal, _admit(pool, venues, i64(matrix.columns[entry]))] = matrix.values[entry]


@inner
def _admit_around(pool: Pool, crowd: Crowd, place: Row, visitors: Floats) -> None:
    visitors[0] = _admit_nearby(pool, crowd.interactions.venues, crowd.block, place, i64(12))
    visitors[1] = _admit_nearby(pool, crowd.interactions.venues, crowd.quarter, place, i64(8))
    visitors[2] = _admit_nearby(pool, crowd.interactions.venues, crowd.district, place, i64(6))
    visitors[3] = _admit_nearby(pool, crowd.interactions.venues, crowd.city, place, i64(5))


@inner
def _admit_nearby(pool: Pool, venues: Rows, grid: Grid, place: Row, most: int) -> int:
    """Admit the most popular venues of a place's own cell, and half as many of each cell beside it.

    Returns the visitors of all the venues there.
    """
    visitors = 0
    for corner in range(CORNERS):
        begin, end = cell_span(grid, place, corner)
        for entry in range(begin, min(end, begin + (most // 2 if corner else most))):
            _admit(pool, venues, i64(grid.venues[entry]))
        visitors += grid.visitors[end] - grid.visitors[begin]
    return visitors


@inner
def _admit(pool: Pool, venues: Rows, venue: int) -> int:
    return admit(pool, venues[venue], venue, i64(CAPACITY))


@inner
def add_traits(pool: Pool, venues: Rows, traits: Rows, window: Window) -> None:
    for hour in range(24):
        earlier = f32((window.opens - hour * HOUR - HOUR // 2) % DAY)
        pool.hours[hour] = recurrences(window, earlier, f32(DAY), f32(HOUR)) * HOUR / window.seconds
    inset = min(i64(window.seconds) // 2, 2100)
    first = (window.opens + inset) % DAY // HOUR
    last = (window.opens + i64(window.seconds) - inset) % DAY // HOUR
    for column in range(pool.size[0]):  # a short loop of its own, so that its cache misses overlap
        if pool.candidates[column].number != ABSENT:
            pool.traits[column] = traits[pool.candidates[column].number]
    for column in range(pool.size[0]):
        number, signals = pool.candidates[column].number, pool.signals[:, column]
        if number == ABSENT:
            continue
        venue, trait = venues[number], pool.traits[column]
        signals[Signal.CHECKINS], signals[Signal.VISITORS] = venue.checkins, venue.visitors
        signals[Signal.ENTROPY] = trait.entropy
        signals[Signal.AGE], signals[Signal.IDLE] = trait.age, trait.idle
        signals[Signal.BLOCK_VISITORS], signals[Signal.QUARTER_VISITORS] = trait.block, trait.quarter
        signals[Signal.BUSY_THIS_WEEK] = trait.this_week
        signals[Signal.BUSY_THIS_MONTH] = trait.this_month
        signals[Signal.BUSY_AT_WEEKENDS] = trait.weekend
        signals[Signal.SOON_AFTER_OTHERS] = trait.soon_after
        signals[Signal.SOON_BEFORE_OTHERS] = trait.soon_before
        signals[Signal.BUSY_AT_START] = f32(trait.hours[first]) * f32(1 / AVERAGE_HOUR)
        signals[Signal.BUSY_AT_END] = f32(trait.hours[last]) * f32(1 / AVERAGE_HOUR)
        signals[Signal.BUSY_DURING] = _busy(pool.hours, trait)


@summing
def _busy(shares: Floats, trait: Row) -> float:
    total = f32(0)
    for hour in range(24):
        total += shares[hour] * f32(trait.hours[hour])
    return total / f32(AVERAGE_HOUR)
