"""Time decay, and how often a time of day or week recurs inside a gap."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Row, f32, inner
from sojourn.models.core.trajectories import DAY, HOUR, WEEK, local_time

DAWN = 4 * HOUR  # when a day begins
# Check-ins about this close together belong to one outing.
OUTING = 1.5 * HOUR


class LocalInterval(NamedTuple):
    """A gap on the local clock."""

    opens: int
    seconds: float
    weekend: float  # the share of it that falls on one


@inner
def local_interval(start: Row, end: Row) -> LocalInterval:
    """The gap between two check-ins, with five minutes more on each side."""
    opens, seconds = local_time(start) - 300, end.time - start.time + 600
    weekend = 0
    for eighth in range(8):
        weekend += is_weekend(opens + seconds * eighth // 7)
    return LocalInterval(opens, f32(seconds), f32(weekend / 8))


@inner
def recurrences(interval: LocalInterval, earlier: float, period: float, blur: float) -> float:
    """How often a moment `earlier` seconds before the interval recurs in it, give or take half of `blur`."""
    return _passed(earlier + interval.seconds, period, blur) - _passed(earlier, period, blur)


@inner
def _passed(elapsed: float, period: float, blur: float) -> float:
    """A staircase with a step each period, whose risers are ramps `blur` wide."""
    steps: float = np.floor(elapsed * (f32(1) / period) + f32(0.5))
    return steps + min(max((elapsed - steps * period) * (f32(1) / blur), f32(-0.5)), f32(0.5))


@inner
def is_weekend(local_seconds: int) -> bool:
    return (local_seconds + 3 * DAY) % WEEK >= 5 * DAY  # 1970 began on a Thursday


@inner
def decay(age: float, scale: float) -> float:
    """One at age zero, a half at `scale`, and a long tail."""
    return scale * scale / (scale * scale + age * age)


@inner
def recency_weight(age: float) -> float:
    """The weight of a check-in this many seconds old in the user's own features."""
    return f32(0.7) * decay(age, f32(30 * DAY)) + f32(0.3) * decay(age, f32(200 * DAY))
