"""From a posterior to one point and its radius.

The point is a haunt or halfway between two, and the radius is a step of a ladder. So a refit that
changes the posterior a little seldom changes the home at all.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats, Ints, inner, kernel
from sojourn.models.geo import KM_PER_MILE
from sojourn.models.homes.posterior import SHORTLIST, WIDTHS_KM, Posterior
from sojourn.models.uhli.sphere import squared_km

_CONTENDERS = 6  # the likeliest haunts, whose pairs are the candidates
_HOME_ITSELF = 0.35  # with this much of its narrowest kernel, a venue is the answer
_RADII_KM = 0.02 * 2 ** (np.arange(80) / 6)
# The penalised fit is more cautious than it need be. This much of the posterior holds about 80% of
# known homes around a point, and around a venue that is taken for the home.
_POINT_MASS, _VENUE_MASS = 0.72, 0.45


class Placement(NamedTuple):
    """One element for each user."""

    ends: Ints  # two columns: the home is halfway between these haunts, which may be one and the same
    is_venue: Ints  # 1 when that haunt is probably the home itself
    radius_km: Floats
    pull: Floats  # by haunt: its part of the chance that the home is within a mile of the point


def place(posterior: Posterior, points: Floats) -> Placement:
    (starts, rows, _), users = posterior.haunts, len(posterior.haunts.starts) - 1
    placement = Placement(
        np.empty((users, 2), np.int64), np.empty(users, np.int8), np.empty(users), np.empty(len(rows))
    )
    mass = np.ascontiguousarray(posterior.mass.T)
    _place(starts, points.take(rows["venue"], axis=0), mass, placement, np.empty((SHORTLIST, SHORTLIST)))
    return placement


def density(squared: Floats) -> Floats:
    """Each kernel's density per square km (width by distance), at these squared distances."""
    width = WIDTHS_KM[:, None] ** 2
    return np.asarray(width / (np.pi * (squared + width) ** 2))


@inner
def _held(mass: Floats, squared: float, radius: float) -> float:
    """How much of one haunt's mass is in a circle that far off: the integral of `density`."""
    held = 0.0
    for index in range(len(WIDTHS_KM)):
        width = WIDTHS_KM[index]
        excess = squared + width * width - radius * radius
        held += mass[index] * (1 - excess / math.sqrt(excess * excess + (2 * radius * width) ** 2))
    return held / 2


@inner
def _from_midpoint(between: Floats, one: int, other: int, haunt: int) -> float:
    """The squared distance to a haunt from halfway between two others, by Apollonius's theorem."""
    return float((between[one, haunt] + between[other, haunt]) / 2 - between[one, other] / 4)


@inner
def _circle(mass: Floats, between: Floats, one: int, other: int, radius: float) -> float:
    held = 0.0
    for haunt in range(len(mass)):
        held += _held(mass[haunt], _from_midpoint(between, one, other, haunt), radius)
    return held


@inner
def _best_pair(mass: Floats, between: Floats) -> tuple[int, int, bool]:
    """The venue that is probably the home, else the candidate with the most mass within a mile."""
    for haunt in range(len(mass)):
        if mass[haunt, 0] > _HOME_ITSELF:
            return haunt, haunt, True
    best, most = (0, 0, False), -1.0
    for one in range(min(len(mass), _CONTENDERS)):
        for other in range(one + 1):
            held = _circle(mass, between, one, other, KM_PER_MILE)
            if held > most:
                best, most = (one, other, False), held
    return best


@inner
def _radius(mass: Floats, between: Floats, one: int, other: int, enough: float) -> float:
    low, high = 0, len(_RADII_KM) - 1
    while low < high:
        middle = (low + high) // 2
        if _circle(mass, between, one, other, _RADII_KM[middle]) < enough:
            low = middle + 1
        else:
            high = middle
    return float(_RADII_KM[low])


@kernel
def _place(starts: Ints, points: Floats, masses: Floats, placement: Placement, between: Floats) -> None:
    for user in range(len(starts) - 1):
        first, mass = starts[user], masses[starts[user] : starts[user + 1]]
        for one in range(len(mass)):
            for other in range(one + 1):
                between[one, other] = between[other, one] = squared_km(
                    points[first + one], points[first + other]
                )
        one, other, placement.is_venue[user] = _best_pair(mass, between)
        placement.ends[user, 0], placement.ends[user, 1] = first + one, first + other
        enough = _VENUE_MASS if placement.is_venue[user] else _POINT_MASS
        placement.radius_km[user] = _radius(mass, between, one, other, enough)
        for haunt in range(len(mass)):
            squared = _from_midpoint(between, one, other, haunt)
            placement.pull[first + haunt] = _held(mass[haunt], squared, KM_PER_MILE)
