"""The default home estimate: UHLI finds the region, and the rhythm of the user's days finds the spot."""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Bools, Floats, Ints, Rows
from sojourn.models.census import Survey
from sojourn.models.findings import Homes
from sojourn.models.homes.haunts import find_haunts
from sojourn.models.homes.placement import place
from sojourn.models.homes.posterior import HomeWeights, Posterior, posterior
from sojourn.models.homes.residence import Residents, find_residents
from sojourn.models.homes.signals import find_signals
from sojourn.models.roles import Role
from sojourn.models.uhli.model import allow_for_visitors
from sojourn.models.uhli.sphere import degrees_of


class Estimates(NamedTuple):
    """One element for each user, but for the last two, which have one for each shortlisted haunt."""

    ends: Ints  # two columns: the home is halfway between these venues
    is_venue: Bools
    radius_km: Floats
    localness: Floats
    sizes: Ints  # of the shortlists
    haunts: Rows
    pull: Floats


def fused_homes(survey: Survey, weights: HomeWeights) -> Homes:
    residents = find_residents(survey)
    estimates = estimate(residents, find_signals(survey.trajectories), weights)
    lat, lon = degrees_of(residents.points[estimates.ends].sum(axis=1))
    venue = survey.census.venues["venue"][estimates.ends[:, 0]] * estimates.is_venue
    users, starts, _ = survey.trajectories
    return Homes(users, lat, lon, estimates.radius_km, estimates.localness, np.diff(starts), venue)


def estimate(residents: Residents, signals: Ints, weights: HomeWeights) -> Estimates:
    """There must be at least one user."""
    blocks, done = [], 0
    for haunts in find_haunts(residents, signals):
        users = len(haunts.starts) - 1
        localness = residents.localness[done : done + users]
        blocks.append(_conclude(posterior(haunts, residents.points, weights), residents, localness))
        done += users
    return Estimates(*map(np.concatenate, zip(*blocks, strict=True)))


def _conclude(belief: Posterior, residents: Residents, localness: Floats) -> Estimates:
    starts, rows, _ = belief.haunts
    ends, is_venue, radius_km, pull = place(belief, residents.points)
    # A newcomer who keeps checking in at a residence is no visitor.
    at_residence = belief.mass[0] * (residents.traits.role[rows["venue"]] == Role.HOME)
    localness = np.maximum(localness, np.add.reduceat(at_residence, starts[:-1]).round(2))
    is_home = (is_venue == 1) & (localness >= 0.5)
    radius_km = allow_for_visitors(radius_km, localness)
    return Estimates(rows["venue"][ends], is_home, radius_km, localness, np.diff(starts), rows, pull)
