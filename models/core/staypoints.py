"""Stays in a track of GPS fixes.

This is the sliding window of Li et al. (2008), "Mining user similarity based on location history", with
two departures. A stay ends at its own last fix, not at the first one outside it, so that time on the move
is not counted. And silence ends a stay instead of voiding it, so that what was seen is kept.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, kernel, spans, starts_of
from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.trajectories import HOUR

RADIUS_KM = 0.1
SHORTEST_STAY = 5 * 60
LONGEST_SILENCE = HOUR


class Stays(NamedTuple):
    """Stay `s` runs from fix `first[s]` to fix `last[s]`."""

    first: Ints
    last: Ints
    lat: Floats
    lon: Floats
    venue: Ints  # the longest stay nearby, which stands for the place


def find_stays(users: Ints, times: Ints, lat: Floats, lon: Floats) -> Stays:
    """The fixes are in order of user, then time."""
    points = _points(lat, lon)
    tracks = np.cumsum(np.append(True, (np.diff(users) != 0) | (np.diff(times) > LONGEST_SILENCE)))
    first = _window_starts(tracks, points)
    last = np.append(first[1:], len(times)) - 1
    is_stay = times[last] - times[first] >= SHORTEST_STAY
    first, last = first[is_stay], last[is_stay]
    if not len(first):
        return Stays(first, last, lat[:0], lon[:0], first)
    sizes = last - first + 1
    centres = np.add.reduceat(points[spans(first, last + 1)], starts_of(sizes)[:-1]) / sizes[:, None]
    venue = _venues(centres, times[last] - times[first])

    # A stray fix cuts a stay in two. The halves are joined again.
    goes_on = (np.diff(venue) == 0) & (np.diff(tracks[first]) == 0) & (first[1:] - last[:-1] <= 2)
    opens, closes = np.append(True, ~goes_on), np.append(~goes_on, True)
    whole = np.cumsum(opens) - 1
    x, y, z = np.add.reduceat(centres * sizes[:, None], np.flatnonzero(opens)).T
    north, east = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    return Stays(first[opens], last[closes], north, east, whole[venue[opens]])


def _points(lat: Floats, lon: Floats) -> Floats:
    """Kilometres from the Earth's centre, in which means and short distances hold across 180° too."""
    north, east = np.radians(lat), np.radians(lon)
    points: Floats = EARTH_KM * np.column_stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    )
    return points


@kernel
def _window_starts(tracks: Ints, points: Floats) -> Ints:
    """A window holds the fixes that follow its first one and stay within the radius of it."""
    starts, count = np.zeros(len(tracks), np.int64), 1
    for fix in range(1, len(tracks)):
        start, squared = starts[count - 1], 0.0
        for axis in range(3):
            squared += (points[fix, axis] - points[start, axis]) ** 2
        if tracks[fix] != tracks[start] or squared >= RADIUS_KM**2:
            starts[count] = fix
            count += 1
    return starts[:count]


def _venues(centres: Floats, durations: Ints) -> Ints:
    """Each stay joins the longest within the radius that has joined no other, so venues never chain."""
    from scipy.spatial import KDTree

    tree, venue = KDTree(centres), np.full(len(centres), -1)
    for stay in np.argsort(-durations, kind="stable").tolist():
        if venue[stay] < 0:
            near = np.array(tree.query_ball_point(centres[stay], RADIUS_KM))
            venue[near[venue[near] < 0]] = stay
    return venue
