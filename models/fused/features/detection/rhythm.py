"""Features from how a pair compares with the user's earlier pairs."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Rows, f32, inner, summing
from sojourn.models.core.trajectories import DAY, HOUR, WEEK, local_time
from sojourn.models.core.venues import same_venue
from sojourn.models.fused.features.clock import (
    OUTING,
    LocalInterval,
    decay,
    local_interval,
    recency_weight,
    recurrences,
)
from sojourn.models.fused.features.detection.pair import PairFeature
from sojourn.models.fused.features.table import feature_group, logarithmic

# The rhythm is read from this many of the user's earlier pairs.
DEPTH = 192
_BINS = 4096  # of venues, which seldom share one


@feature_group(after=PairFeature)
class RhythmFeature:
    """Counts of the user's earlier pairs, which decay with age."""

    PAIRS = logarithmic(floor=0.2)
    THIS_WEEK = logarithmic(floor=0.2)
    SHORTER = logarithmic(floor=0.2)  # under 0.8 of this pair's length
    A_LITTLE_SHORTER = logarithmic(floor=0.2)  # and over a quarter of it
    AS_LONG = logarithmic(floor=0.2)  # from 0.8 of it to twice
    MINUTES_LONG = logarithmic(floor=0.2)
    IN_OUTINGS = logarithmic(floor=0.2)
    AT_THESE_HOURS = logarithmic(floor=0.03)
    ON_THESE_WEEKDAYS = logarithmic(floor=0.03)
    FROM_START = logarithmic(floor=0.2)
    FROM_START_SOONER = logarithmic(floor=0.2)  # shorter, and to another venue than the end
    TO_END = logarithmic(floor=0.2)
    TO_END_SOONER = logarithmic(floor=0.2)
    DIRECT = logarithmic(floor=0.2)
    DIRECT_AS_LONG = logarithmic(floor=0.2)
    # How far the user returns to the same venues, which makes a hidden one easy to name.
    RETURNS = logarithmic(floor=0.2)
    RETURNS_AT_THESE_HOURS = logarithmic(floor=0.03)
    RETURNS_TO_FAVOURITES = logarithmic(floor=0.2)


class PairBuffer(NamedTuple):
    """Working memory: the user's earlier pairs, as columns that vectorise."""

    earlier: Floats  # how long before the gap it opened, on the local clock
    seconds: Floats
    from_start: Floats  # 1 or 0
    to_end: Floats
    visits: Floats  # to the venue where it opened
    visits_by_bin: Floats


def new_pair_buffer() -> PairBuffer:
    earlier, seconds, from_start, to_end, visits = np.zeros((5, DEPTH), np.float32)
    return PairBuffer(earlier, seconds, from_start, to_end, visits, np.zeros(_BINS, np.float32))


@inner
def add_rhythm_features(features: Floats, history: Rows, past: PairBuffer) -> None:
    start, end = history[-2], history[-1]
    interval, count = local_interval(start, end), min(len(history) - 2, DEPTH)
    older = history[len(history) - 2 - count :]
    for pair in range(count):
        opening, closing = older[pair], older[pair + 1]
        past.earlier[pair] = interval.opens - local_time(opening)
        past.seconds[pair] = closing.time - opening.time
        past.from_start[pair], past.to_end[pair] = same_venue(opening, start), same_venue(closing, end)
    _count_visits(past, older[:count])
    _add_durations(features, past, count, f32(end.time - start.time))
    _add_timing(features, past, count, interval)


@inner
def _count_visits(past: PairBuffer, checkins: Rows) -> None:
    bins, mask = past.visits_by_bin, np.uint64(_BINS - 1)
    for row in range(len(checkins)):
        bins[checkins[row].venue & mask] += 1
    for row in range(len(checkins)):
        past.visits[row] = bins[checkins[row].venue & mask]
    for row in range(len(checkins)):
        bins[checkins[row].venue & mask] = 0


@summing
def _add_durations(features: Floats, past: PairBuffer, count: int, seconds: float) -> None:
    total = shorter = a_little = as_long = minutes = outings = f32(0)
    from_start = from_sooner = to_end = to_sooner = direct = direct_as_long = f32(0)
    for pair in range(count):
        weight, took = recency_weight(past.earlier[pair]), past.seconds[pair]
        leaves, arrives = past.from_start[pair], past.to_end[pair]
        sooner = weight if took < f32(0.8) * seconds else f32(0)
        alike = weight - sooner if took <= f32(2) * seconds else f32(0)
        total += weight
        shorter += sooner
        a_little += sooner if took > f32(0.25) * seconds else f32(0)
        as_long += alike
        minutes += weight if took < f32(300) else f32(0)
        outings += weight * decay(took, f32(OUTING))
        from_start += weight * leaves
        from_sooner += sooner * leaves * (f32(1) - arrives)
        to_end += weight * arrives
        to_sooner += sooner * arrives * (f32(1) - leaves)
        direct += weight * leaves * arrives
        direct_as_long += alike * leaves * arrives
    (
        features[RhythmFeature.PAIRS],
        features[RhythmFeature.SHORTER],
        features[RhythmFeature.A_LITTLE_SHORTER],
    ) = total, shorter, a_little
    (
        features[RhythmFeature.AS_LONG],
        features[RhythmFeature.MINUTES_LONG],
        features[RhythmFeature.IN_OUTINGS],
    ) = as_long, minutes, outings
    features[RhythmFeature.FROM_START], features[RhythmFeature.FROM_START_SOONER] = from_start, from_sooner
    features[RhythmFeature.TO_END], features[RhythmFeature.TO_END_SOONER] = to_end, to_sooner
    features[RhythmFeature.DIRECT], features[RhythmFeature.DIRECT_AS_LONG] = direct, direct_as_long


@summing
def _add_timing(features: Floats, past: PairBuffer, count: int, interval: LocalInterval) -> None:
    """How many check-ins the user's habits would put inside the gap."""
    this_week = daily = weekly = returns = timely_returns = favourites = f32(0)
    for pair in range(count):
        earlier, others = past.earlier[pair], past.visits[pair] - f32(1)
        weight = recency_weight(earlier)
        this_week += decay(earlier, f32(WEEK))
        timely = weight * recurrences(interval, earlier, f32(DAY), f32(2 * HOUR))
        daily += timely
        weekly += weight * recurrences(interval, earlier, f32(WEEK), f32(3 * HOUR))
        habit = others / (others + f32(1))
        returns += weight * habit
        timely_returns += timely * habit
        favourites += weight * others / (others + f32(0.05 * count + 2))
    features[RhythmFeature.THIS_WEEK] = this_week
    features[RhythmFeature.AT_THESE_HOURS], features[RhythmFeature.ON_THESE_WEEKDAYS] = (
        max(daily, f32(0)),
        max(weekly, f32(0)),
    )
    features[RhythmFeature.RETURNS], features[RhythmFeature.RETURNS_TO_FAVOURITES] = returns, favourites
    features[RhythmFeature.RETURNS_AT_THESE_HOURS] = max(timely_returns, f32(0))
