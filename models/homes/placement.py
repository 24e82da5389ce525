"""From one distribution to the point, its radius, and the chance that the home is within a mile of it.

The distribution is the posterior, times the localness, and a kernel as wide as a country for the rest.
The point is a venue or halfway between two, and the radius is a step of a ladder. So a refit that
changes the distribution a little seldom changes the home at all.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, inner, kernel
from sojourn.models.core.geo import KM_PER_MILE
from sojourn.models.homes.posterior import SHORTLIST, WIDTHS_KM, Posterior
from sojourn.models.uhli.sphere import squared_km

CONFIDENCE = 0.8
_VISITOR_KM = 2000.0  # half of all visitors live within this distance
_CANDIDATE_VENUES = 6  # the likeliest venues, whose pairs are the candidates
_EXACT_BONUS = 0.25  # what being the home itself is worth, on top of being within a mile
_RADII_KM = KM_PER_MILE * 2 ** (np.arange(-34, 72) / 6)  # from 32 m; a mile is one of the steps


class Placement(NamedTuple):
    """One element for each user."""

    ends: Ints  # two columns: the home is halfway between these venues, which may be one and the same
    radius_km: Floats
    mile_mass: Floats  # by venue: its part of the chance that the home is within a mile of the point


def place(posterior: Posterior, points: Floats, localness: Floats) -> Placement:
    (starts, rows, _), users = posterior.user_venues, len(localness)
    placement = Placement(np.empty((users, 2), np.int64), np.empty(users), np.empty(len(rows)))
    mass, between = np.ascontiguousarray(posterior.mass.T), np.empty((SHORTLIST, SHORTLIST))
    _place(starts, points.take(rows["venue"], axis=0), mass, localness, placement, between)
    return placement


def density(squared: Floats) -> Floats:
    """Each kernel's density per square km (width by distance), at these squared distances."""
    width = WIDTHS_KM[:, None] ** 2
    return np.asarray(width / (np.pi * (squared + width) ** 2))


@inner
def _held(mass: Floats, squared: float, radius: float) -> float:
    """How much of one venue's mass is in a circle that far off: the integral of `density`."""
    held = 0.0
    for index in range(len(WIDTHS_KM)):
        width = WIDTHS_KM[index]
        excess = squared + width * width - radius * radius
        held += mass[index] * (1 - excess / math.sqrt(excess * excess + (2 * radius * width) ** 2))
    return held / 2


@inner
def _from_midpoint(between: Floats, one: int, other: int, venue: int) -> float:
    """The squared distance to a venue from halfway between two others, by Apollonius's theorem."""
    return float((between[one, venue] + between[other, venue]) / 2 - between[one, other] / 4)


@inner
def _circle(mass: Floats, between: Floats, one: int, other: int, radius: float) -> float:
    held = 0.0
    for venue in range(len(mass)):
        held += _held(mass[venue], _from_midpoint(between, one, other, venue), radius)
    return held


@inner
def _best_pair(mass: Floats, between: Floats) -> tuple[int, int]:
    """The candidate with the most mass within a mile. Of two that are nearly alike, a likely home wins."""
    best, most = (0, 0), -1.0
    for one in range(min(len(mass), _CANDIDATE_VENUES)):
        for other in range(one + 1):
            score = _circle(mass, between, one, other, KM_PER_MILE)
            score += _EXACT_BONUS * mass[one, 0] * (one == other)
            if score > most:
                best, most = (one, other), score
    return best


@inner
def _radius(mass: Floats, between: Floats, one: int, other: int, localness: float) -> float:
    low, high = 0, len(_RADII_KM) - 1
    while low < high:
        middle = (low + high) // 2
        radius = _RADII_KM[middle]
        as_visitor = radius**2 / (radius**2 + _VISITOR_KM**2)
        if localness * _circle(mass, between, one, other, radius) + (1 - localness) * as_visitor < CONFIDENCE:
            low = middle + 1
        else:
            high = middle
    return float(_RADII_KM[low])


@kernel
def _place(
    starts: Ints, points: Floats, masses: Floats, localness: Floats, placement: Placement, between: Floats
) -> None:
    for user in range(len(starts) - 1):
        first, mass = starts[user], masses[starts[user] : starts[user + 1]]
        for one in range(len(mass)):
            for other in range(one + 1):
                between[one, other] = between[other, one] = squared_km(
                    points[first + one], points[first + other]
                )
        one, other = _best_pair(mass, between)
        placement.ends[user, 0], placement.ends[user, 1] = first + one, first + other
        placement.radius_km[user] = _radius(mass, between, one, other, localness[user])
        for venue in range(len(mass)):
            squared = _from_midpoint(between, one, other, venue)
            placement.mile_mass[first + venue] = localness[user] * _held(mass[venue], squared, KM_PER_MILE)
