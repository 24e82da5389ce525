"""LA-EM: is a user a local of a region? (UHLI, section IV-A, equations 8 to 12.)

Departures from the paper:
- Time span and activity range are binned. In whole days and miles, each user is a cell of their own.
- The paper gives no starting point. EM starts from the span: the longer, the more likely a local.
- The class with the longer mean span is the one called local.
- EM finds two classes even in a region of locals alone, which it splits by range or by taste. If the
  other class spans over half as long as the local one, they are no visitors, and the first guess stands.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Ints
from sojourn.models.core.geo import KM_PER_MILE
from sojourn.models.uhli.mixture import Observations, fit_mixture, orient
from sojourn.models.uhli.user_regions import UserRegions

_SPAN_DAYS = np.array([1, 7, 21])
_FIRST_GUESS = np.array([0.1, 0.2, 0.5, 0.9])  # for each bin of the span
_RANGE_KM = np.array([2, 10]) * KM_PER_MILE


def la_em(user_regions: UserRegions) -> Floats:
    """The probability that each user region is a local's."""
    observations = Observations(user_regions.visitors, user_regions.region_venues, user_regions.region_users)
    guess, span, region = first_guess(user_regions), user_regions.span_days(), user_regions.rows["region"]
    local = orient(fit_mixture(observations, cells(user_regions), guess), span, region)
    found_visitors = _mean_by_region(span, 1 - local, region) < _mean_by_region(span, local, region) / 2
    return np.where(found_visitors[region], local, guess)


def cells(user_regions: UserRegions) -> Ints:
    """The paper's pair (d, h), as one number."""
    ranges = np.digitize(user_regions.rows["range_km"], _RANGE_KM)
    return np.asarray(np.digitize(user_regions.span_days(), _SPAN_DAYS) * (len(_RANGE_KM) + 1) + ranges)


def first_guess(user_regions: UserRegions) -> Floats:
    return np.asarray(_FIRST_GUESS[np.digitize(user_regions.span_days(), _SPAN_DAYS)])


def _mean_by_region(values: Floats, weights: Floats, region: Ints) -> Floats:
    """A class with nobody in it takes the mean of the whole region."""
    weights = weights + 1e-6
    return np.bincount(region, values * weights) / np.bincount(region, weights)
