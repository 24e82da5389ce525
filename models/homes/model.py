"""The default home estimate: the span of a user's days finds the region, and their rhythm finds the spot."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints, Rows, joined, owners, starts_of
from sojourn.models.core.geo import E7
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.results import Homes
from sojourn.models.core.roles import Role
from sojourn.models.homes.checkin_features import find_checkin_features
from sojourn.models.homes.features import add_features
from sojourn.models.homes.feed_stats import feed_stats_of
from sojourn.models.homes.home_regions import HomeRegions, find_home_regions
from sojourn.models.homes.placement import place
from sojourn.models.homes.posterior import HomeWeights, Posterior, posterior
from sojourn.models.homes.user_venues import find_user_venues
from sojourn.models.uhli.sphere import degrees_of

# With this chance, a venue is treated as the home. It is low, since the mistake only hides a venue.
_HOME_ITSELF = 0.1


class Estimates(NamedTuple):
    """One element for each user, but for the last two, which have one for each shortlisted venue."""

    ends: Ints  # two columns: the home is halfway between these venues
    is_venue: Bools  # both are one, which may well be the home itself
    radius_km: Floats
    localness: Floats
    sizes: Ints  # of the shortlists
    user_venues: Rows
    mile_mass: Floats


def fused_homes(dataset: Dataset, weights: HomeWeights) -> Homes:
    home_regions = find_home_regions(dataset, feed_stats_of(dataset.interactions))
    estimates = estimate(home_regions, find_checkin_features(dataset.trajectories), weights)
    lat, lon = degrees_of(home_regions.points[estimates.ends].sum(axis=1))
    is_venue = estimates.is_venue
    lat[is_venue], lon[is_venue] = _own_positions(dataset, np.where(is_venue, estimates.ends[:, 0], -1))
    venue = dataset.interactions.venues["venue"][estimates.ends[:, 0]] * is_venue
    users, starts, _ = dataset.trajectories
    return Homes(users, lat, lon, estimates.radius_km, estimates.localness, np.diff(starts), venue)


def estimate(home_regions: HomeRegions, feature_bits: Ints, weights: HomeWeights) -> Estimates:
    """There must be at least one user."""
    blocks, done = [], 0
    for user_venues in find_user_venues(home_regions, feature_bits):
        users = len(user_venues.starts) - 1
        distribution = posterior(add_features(user_venues, home_regions), home_regions.points, weights)
        blocks.append(
            _summarise(distribution, home_regions.points, home_regions.localness[done : done + users])
        )
        done += users
    return joined(blocks)


def _summarise(distribution: Posterior, points: Floats, localness: Floats) -> Estimates:
    starts, rows, _ = distribution.user_venues
    # A newcomer who keeps checking in at a residence is no visitor.
    at_residence = distribution.mass[0] * ((rows["role"] == Role.HOME) & (rows["days"] > 1))
    localness = np.maximum(localness, np.add.reduceat(at_residence, starts[:-1]).round(2))
    ends, radius_km, mile_mass = place(distribution, points, localness)
    is_venue = (
        (ends[:, 0] == ends[:, 1]) & (distribution.mass[0, ends[:, 0]] > _HOME_ITSELF) & (localness >= 0.5)
    )
    return Estimates(rows["venue"][ends], is_venue, radius_km, localness, np.diff(starts), rows, mile_mass)


def _own_positions(dataset: Dataset, venues: Ints) -> list[Floats]:
    """The median latitude and longitude of each user's own check-ins at their venue, if they have one."""
    _, starts, checkins = dataset.trajectories
    user_of = owners(starts)
    rows = np.flatnonzero(dataset.venue_of == venues[user_of])
    sizes = np.bincount(user_of[rows], minlength=len(venues))[venues >= 0]
    middles = starts_of(sizes)[:-1] + sizes // 2
    keys = (user_of[rows].astype(np.int64) << 32) + 2**31
    medians = [np.sort(keys + checkins[axis][rows])[middles] for axis in ("lat_e7", "lon_e7")]
    return [((median & 0xFFFFFFFF) - 2**31) / E7 for median in medians]
