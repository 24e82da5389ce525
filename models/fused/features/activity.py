"""What everybody else was doing during a gap, as far as it is known at the last tick before its end."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Row, bisect, i64, inner, starts_of
from sojourn.models.core.trajectories import DAY, Trajectories

# Others' check-ins count from the next multiple of this on, as if a refit ran that often.
TICK = 300

_RECENT = 3 * DAY
_MOST_PER_GAP = 8
_USUAL_TICKS = 28 * DAY // TICK


class Activity(NamedTuple):
    """Everybody's check-ins, and their count by tick."""

    checkins: Trajectories
    ticks: Ints  # those with a check-in, ascending
    before: Ints  # how many check-ins came before each of them, and then how many in all


def count_activity(everybody: Trajectories) -> Activity:
    ticks, counts = np.unique(everybody.checkins["time"] // TICK, return_counts=True)
    return Activity(everybody, ticks, starts_of(counts))


def trim_activity(activity: Activity, now: int) -> Activity:
    """With only the check-ins that a later gap can see, and no tick from beyond `now`."""
    recent = np.flatnonzero(activity.checkins.checkins["time"] >= now - _RECENT - TICK)
    ticks = np.searchsorted(activity.ticks, now // TICK, side="right")
    return Activity(activity.checkins.keep(recent), activity.ticks[:ticks], activity.before[: ticks + 1])


@inner
def checkins_during(others: Trajectories, companion: np.uint64, start: Row, end: Row) -> range:
    """The rows of the companion's latest check-ins inside a gap."""
    user = bisect(others.users, i64(0), len(others.users), companion)
    if user == len(others.users) or others.users[user] != companion:
        return range(0)
    times, tick = others.checkins["time"], end.time - end.time % TICK
    high = bisect(times, others.starts[user], others.starts[user + 1], tick)
    since = max(start.time - TICK, tick - _RECENT)
    return range(bisect(times, max(others.starts[user], high - _MOST_PER_GAP), high, since), high)


@inner
def activity_ratio(activity: Activity, start: Row, end: Row) -> float:
    """The feed's check-ins during a gap, against its usual rate. Little is hidden in an outage."""
    first = start.time // TICK + 1
    # A snapshot that lags knows only the early part of the gap, or none of it.
    last = min(end.time // TICK, activity.ticks[-1]) if len(activity.ticks) else first
    if last <= first:
        return 1.0
    opens = bisect(activity.ticks, i64(0), len(activity.ticks), first)
    closes = bisect(activity.ticks, opens, min(opens + last - first, len(activity.ticks)), last)
    since = max(first - _USUAL_TICKS, activity.ticks[0])
    earlier = activity.before[opens] - activity.before[bisect(activity.ticks, i64(0), opens, since)]
    usual = earlier / max(first - since, 1) * (last - first)
    return float((activity.before[closes] - activity.before[opens] + 2) / (usual + 2))
