"""INA-EM: how much does a venue say about where its visitors live? (UHLI, section IV-B, equations 16 to 18.)

Departures from the paper:
- It gives no starting point. EM starts from each venue's visitors against the mean of its region.
- The class with more visitors is the one called popular.
- EM stops after `mixture.ROUNDS` rounds, converged or not.
"""

import numpy as np

from sojourn.models.core.arrays import Floats
from sojourn.models.uhli.mixture import Sightings, fit_mixture, orient
from sojourn.models.uhli.stays import Stays


def ina_em(stays: Stays) -> Floats:
    """The influence scope of each venue: one minus the probability that it is popular."""
    sightings = Sightings(stays.venues, stays.region_stays, stays.region_venues)
    visitors = np.diff(stays.visitors.starts).astype(np.float64)
    popularity = fit_mixture(sightings, np.zeros(len(visitors), np.int64), first_guess(stays))
    return 1 - orient(popularity, visitors, stays.venue_region)


def first_guess(stays: Stays) -> Floats:
    visitors, region = np.diff(stays.visitors.starts), stays.venue_region
    usual = np.bincount(region, visitors) / np.bincount(region)
    return np.asarray(visitors / (visitors + usual[region]))
