"""The user's own venues as candidates, and features from their visits to each.

A `history` ends with the gap's two ends.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sojourn.models.core.arrays import Floats, Rows, f32, i64, inner
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, HISTORY, HOUR, WEEK, local_time
from sojourn.models.fused.features.clock import (
    OUTING,
    LocalInterval,
    decay,
    is_weekend,
    recency_weight,
    recurrences,
)
from sojourn.models.fused.features.ranking.buffer import (
    CATEGORY_BINS,
    COLUMNS,
    OWN_CAPACITY,
    CandidateBuffer,
    add_candidate,
    end_columns,
)
from sojourn.models.fused.features.table import feature_group, logarithmic, table_through

# A visit is compared with this many neighbours on each side, so the buffer is padded by as many.
_AROUND = 3
_NOWHERE, _NEVER = COLUMNS, 1e9


@feature_group()
class UserFeature:
    """All are 0 for a venue that the user has not visited."""

    VISITS = logarithmic(floor=0.3)  # the gap's ends included
    DAYS_SINCE_LAST = logarithmic(floor=0.1)
    DAYS_SINCE_FIRST = logarithmic(floor=0.1)
    # The rest are sums of `VisitBuffer.terms` over the visits before the gap, which decay with age.
    VISITS_THIS_WEEK = logarithmic(floor=0.01)
    VISITS_THIS_MONTH = logarithmic(floor=0.03)
    VISITS_OF_LATE = logarithmic(floor=0.01)  # decayed by how many check-ins ago, not by time
    AT_THESE_MINUTES = logarithmic(floor=0.01)
    AT_THESE_HOURS = logarithmic(floor=0.01)
    ON_THESE_WEEKDAYS = logarithmic(floor=0.01)
    AFTER_START = logarithmic(floor=0.1)
    BEFORE_END = logarithmic(floor=0.1)
    SOON_AFTER_START = logarithmic(floor=0.1)
    SOON_BEFORE_END = logarithmic(floor=0.1)
    THE_OTHER_WAY = logarithmic(floor=0.1)  # before the start, or after the end
    IN_OUTINGS = logarithmic(floor=0.1)
    TWICE_IN_A_ROW = logarithmic(floor=0.1)


OWN_FEATURES = len(table_through(UserFeature).names)


class VisitBuffer(NamedTuple):
    """Working memory: the visits before a gap, newest first, as columns that vectorise.

    The gap's start is the last of the padding in front.
    """

    columns: NDArray[np.unsignedinteger[Any]]  # of each visit's venue, among the candidates
    ages: Floats  # seconds before the gap's start
    earlier: Floats  # seconds before the interval opens, on a weekly clock
    alike: Floats  # how much its kind of day is like the gap's
    terms: Floats  # feature by visit: what the visit adds to its venue's feature


def new_visit_buffer() -> VisitBuffer:
    size = HISTORY + 2 * _AROUND
    ages, earlier, alike = np.zeros((3, size), np.float32)
    terms = np.zeros((OWN_FEATURES, HISTORY), np.float32)
    return VisitBuffer(np.full(size, _NOWHERE, np.uint32), ages, earlier, alike, terms)


@inner
def add_user_features(
    buffer: CandidateBuffer, past: VisitBuffer, history: Rows, interval: LocalInterval
) -> None:
    visits = len(history) - 2
    _read(buffer, past, history, interval)
    start, end = end_columns(history)
    _weigh_recency(past, visits)
    _weigh_timing(past, visits, interval)
    _weigh_steps(past, visits, start, end)
    _weigh_outings(past, visits, start, end)
    _add_up(buffer.features, past, visits)


@inner
def _read(buffer: CandidateBuffer, past: VisitBuffer, history: Rows, interval: LocalInterval) -> None:
    opened = history[-2].time
    for back in range(len(history)):
        checkin, entry = history[len(history) - 1 - back], back + _AROUND - 2
        column = add_candidate(buffer, checkin, i64(ABSENT), i64(OWN_CAPACITY))
        buffer.features[UserFeature.VISITS, column] += 1
        buffer.categories[checkin.category % CATEGORY_BINS] += checkin.category > 0
        buffer.roles[checkin.role] += checkin.role > 0
        past.columns[entry] = column if back else _NOWHERE
        past.ages[entry] = opened - checkin.time
        past.earlier[entry] = (interval.opens - local_time(checkin)) % WEEK
        past.alike[entry] = interval.weekend if is_weekend(local_time(checkin)) else f32(1) - interval.weekend
    for entry in range(len(history) + _AROUND - 2, len(history) + 2 * _AROUND - 2):
        past.columns[entry], past.ages[entry] = _NOWHERE, _NEVER


@inner
def _weigh_recency(past: VisitBuffer, visits: int) -> None:
    ages, terms = past.ages[_AROUND:], past.terms
    weights, this_week = terms[UserFeature.VISITS_THIS_MONTH], terms[UserFeature.VISITS_THIS_WEEK]
    of_late = terms[UserFeature.VISITS_OF_LATE]
    for visit in range(visits):
        weights[visit] = recency_weight(ages[visit])
        this_week[visit] = decay(ages[visit], f32(4 * DAY))
        of_late[visit] = decay(f32(np.int32(visit + 3)), f32(12))


@inner
def _weigh_timing(past: VisitBuffer, visits: int, interval: LocalInterval) -> None:
    earlier, alike, terms = past.earlier[_AROUND:], past.alike[_AROUND:], past.terms
    weights, minutes = terms[UserFeature.VISITS_THIS_MONTH], terms[UserFeature.AT_THESE_MINUTES]
    hours, weekdays = terms[UserFeature.AT_THESE_HOURS], terms[UserFeature.ON_THESE_WEEKDAYS]
    for visit in range(visits):
        weight = weights[visit] * (f32(0.2) + alike[visit])
        minutes[visit] = weight * recurrences(interval, earlier[visit], f32(DAY), f32(HOUR))
    for visit in range(visits):
        hours[visit] = weights[visit] * recurrences(interval, earlier[visit], f32(DAY), f32(5 * HOUR))
        weekdays[visit] = weights[visit] * recurrences(interval, earlier[visit], f32(WEEK), f32(5 * HOUR))


@inner
def _weigh_steps(past: VisitBuffer, visits: int, start: int, end: int) -> None:
    """Visits that came straight before or after the venue at one of the gap's ends."""
    columns, terms = past.columns, past.terms
    weights, other_way = terms[UserFeature.VISITS_THIS_MONTH], terms[UserFeature.THE_OTHER_WAY]
    after_start, before_end = terms[UserFeature.AFTER_START], terms[UserFeature.BEFORE_END]
    twice = terms[UserFeature.TWICE_IN_A_ROW]
    for visit in range(visits):
        weight, at = weights[visit], visit + _AROUND
        later, own, earlier = columns[at - 1], columns[at], columns[at + 1]
        after_start[visit], before_end[visit] = weight * f32(earlier == start), weight * f32(later == end)
        other_way[visit] = weight * (f32(later == start) + f32(earlier == end))
        twice[visit] = weight * f32(later == own)


@inner
def _weigh_outings(past: VisitBuffer, visits: int, start: int, end: int) -> None:
    """Visits that were close in time to any other, or to one at the gap's ends."""
    columns, ages, terms = past.columns, past.ages, past.terms
    weights, in_outings = terms[UserFeature.VISITS_THIS_MONTH], terms[UserFeature.IN_OUTINGS]
    after_start, before_end = terms[UserFeature.SOON_AFTER_START], terms[UserFeature.SOON_BEFORE_END]
    for visit in range(visits):
        weight, at = weights[visit], visit + _AROUND
        age, since_start, until_end = ages[at], f32(_NEVER), f32(_NEVER)
        for step in range(_AROUND, 0, -1):
            since, until = ages[at + step] - age, age - ages[at - step]
            since_start = since if columns[at + step] == start else since_start
            until_end = until if columns[at - step] == end else until_end
        in_outings[visit] = weight * (decay(since, f32(OUTING)) + decay(until, f32(OUTING)))
        after_start[visit] = weight * decay(since_start, f32(2 * OUTING))
        before_end[visit] = weight * decay(until_end, f32(2 * OUTING))


@inner
def _add_up(features: Floats, past: VisitBuffer, visits: int) -> None:
    columns, ages = past.columns[_AROUND:], past.ages[_AROUND:]
    for visit in range(visits - 1, -1, -1):
        column, days = columns[visit], ages[visit] * f32(1 / DAY)
        features[UserFeature.DAYS_SINCE_LAST, column] = days
        features[UserFeature.DAYS_SINCE_FIRST, column] = max(
            features[UserFeature.DAYS_SINCE_FIRST, column], days
        )
        for feature in range(UserFeature.VISITS_THIS_WEEK, OWN_FEATURES):
            features[feature, column] += past.terms[feature, visit]
