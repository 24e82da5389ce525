"""INA-EM: how much does a venue say about where its visitors live? (UHLI, section IV-B, equations 16 to 18.)

Departures from the paper:
- It gives no starting point. EM starts from each venue's visitors against the mean of its region.
- The class with more visitors is the one called popular.
- EM stops after `mixture.ROUNDS` rounds, converged or not.
"""

import numpy as np

from sojourn.models.core.arrays import Floats
from sojourn.models.uhli.mixture import Observations, fit_mixture, orient
from sojourn.models.uhli.user_regions import UserRegions


def ina_em(user_regions: UserRegions) -> Floats:
    """The influence scope of each venue: one minus the probability that it is popular."""
    observations = Observations(user_regions.venues, user_regions.region_users, user_regions.region_venues)
    visitors = np.diff(user_regions.visitors.starts).astype(np.float64)
    popularity = fit_mixture(observations, np.zeros(len(visitors), np.int64), first_guess(user_regions))
    return 1 - orient(popularity, visitors, user_regions.venue_region)


def first_guess(user_regions: UserRegions) -> Floats:
    visitors, region = np.diff(user_regions.visitors.starts), user_regions.venue_region
    usual = np.bincount(region, visitors) / np.bincount(region)
    return np.asarray(visitors / (visitors + usual[region]))
