"""How far LA-EM can be trusted about each user region (UHLI, section IV-A, equations 13 and 14).

Departures from the paper:
- It leaves the Cramér-Rao bound to another paper. We take the bounds of a venue's two visit rates,
  M(1 - M) / locals and N(1 - N) / others, and carry them to its local attractiveness by the delta method.
- Half a visitor is added to each class, or a venue with one visitor would seem certain.
- It calls the mean confidence bound an accuracy, and distrusts a low one. We read that as one minus
  the width of the 95% interval.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Sparse
from sojourn.models.uhli.user_regions import UserRegions

_STANDARD_SCORE = 1.96


def attractiveness_variance(user_regions: UserRegions, localness: Floats) -> Floats:
    """The least variance of an estimate of the share of each venue's visitors who are local."""
    local, other = _class_sizes(user_regions.visitors, localness) + 0.5
    all_local, all_other = (
        _class_sizes(user_regions.region_users, localness)[:, user_regions.venue_region] + 1
    )
    spread = other * (1 - local / all_local) + local * (1 - other / all_other)
    return np.asarray(local * other * spread / np.square(np.square(local + other)))


def accuracy(user_regions: UserRegions, localness: Floats) -> Floats:
    """The paper's AC of each user region: a mean over its venues, from 0 to 1."""
    widths = np.minimum(2 * _STANDARD_SCORE * np.sqrt(attractiveness_variance(user_regions, localness)), 1)
    return np.asarray(1 - _row_sums(user_regions.venues, widths) / np.diff(user_regions.venues.starts))


def _class_sizes(groups: Sparse, localness: Floats) -> Floats:
    local = _row_sums(groups, localness)
    return np.stack([local, np.diff(groups.starts) - local])


def _row_sums(matrix: Sparse, values: Floats) -> Floats:
    return np.add.reduceat(values.take(matrix.columns), matrix.starts[:-1])
