"""What everybody else was doing during a gap, as far as it is known at the last tick before its end."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Row, bisect, i64, inner, starts_of
from sojourn.models.core.trajectories import DAY, Trajectories

# Others' check-ins count from the next multiple of this on, as if a refit ran that often.
TICK = 300

_RECENT = 3 * DAY
_SIGHTINGS = 8
_USUAL_TICKS = 28 * DAY // TICK


class Feed(NamedTuple):
    checkins: Trajectories
    ticks: Ints  # those with a check-in, ascending
    before: Ints  # how many check-ins came before each of them, and then how many in all


def follow(everybody: Trajectories) -> Feed:
    ticks, counts = np.unique(everybody.checkins["time"] // TICK, return_counts=True)
    return Feed(everybody, ticks, starts_of(counts))


def abridged(feed: Feed, now: int) -> Feed:
    """With only the check-ins that a later gap can see, and no tick from beyond `now`."""
    recent = np.flatnonzero(feed.checkins.checkins["time"] >= now - _RECENT - TICK)
    ticks = np.searchsorted(feed.ticks, now // TICK, side="right")
    return Feed(feed.checkins.keep(recent), feed.ticks[:ticks], feed.before[: ticks + 1])


@inner
def sightings(others: Trajectories, companion: np.uint64, start: Row, end: Row) -> range:
    """The rows of the companion's latest check-ins inside a gap."""
    user = bisect(others.users, i64(0), len(others.users), companion)
    if user == len(others.users) or others.users[user] != companion:
        return range(0)
    times, tick = others.checkins["time"], end.time - end.time % TICK
    high = bisect(times, others.starts[user], others.starts[user + 1], tick)
    since = max(start.time - TICK, tick - _RECENT)
    return range(bisect(times, max(others.starts[user], high - _SIGHTINGS), high, since), high)


@inner
def bustle(feed: Feed, start: Row, end: Row) -> float:
    """The feed's check-ins during a gap, against its usual rate. Little is hidden in an outage."""
    first = start.time // TICK + 1
    # A snapshot that lags knows only the early part of the gap, or none of it.
    last = min(end.time // TICK, feed.ticks[-1]) if len(feed.ticks) else first
    if last <= first:
        return 1.0
    opens = bisect(feed.ticks, i64(0), len(feed.ticks), first)
    closes = bisect(feed.ticks, opens, min(opens + last - first, len(feed.ticks)), last)
    since = max(first - _USUAL_TICKS, feed.ticks[0])
    earlier = feed.before[opens] - feed.before[bisect(feed.ticks, i64(0), opens, since)]
    usual = earlier / max(first - since, 1) * (last - first)
    return float((feed.before[closes] - feed.before[opens] + 2) / (usual + 2))
