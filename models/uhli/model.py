"""UHLI from end to end (figure 3 of the paper).

The paper never says how localness enters HLE. Here it picks the region whose venues HLE is given,
and a user who is local nowhere gets a radius that says so.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.results import Homes
from sojourn.models.uhli.hle import hle
from sojourn.models.uhli.ina_em import ina_em
from sojourn.models.uhli.la_em import la_em
from sojourn.models.uhli.sphere import degrees_of, unit_vectors
from sojourn.models.uhli.user_regions import UserRegions, find_user_regions
from sojourn.models.uhli.weighted_median import smooth_with_friends

_VISITOR_RADIUS_KM = 500.0
_LEAST_LOCALNESS = 0.1  # so that days still count among the regions where a user is a visitor


class Inference(NamedTuple):
    """What the two EMs make of a dataset."""

    points: Floats  # by venue: its unit vector
    influence: Floats  # by venue
    user_regions: UserRegions
    localness: Floats  # by user region


def infer(dataset: Dataset) -> Inference:
    interactions = dataset.interactions
    points = unit_vectors(interactions.venues)
    user_regions = find_user_regions(dataset, points)
    with ThreadPoolExecutor(1) as pool:
        influence = pool.submit(ina_em, user_regions)
        localness = smooth_with_friends(user_regions, interactions.friends, la_em(user_regions))
    return Inference(points, influence.result(), user_regions, localness)


def uhli_homes(dataset: Dataset) -> Homes:
    points, influence, user_regions, localness = infer(dataset)
    # LA-EM is often certain of several regions, so the days spent in each have a say.
    chosen = user_regions.best(np.maximum(localness, _LEAST_LOCALNESS) * user_regions.rows["days"])
    vectors, radius_km = hle(user_regions.venues, chosen, points, influence)
    users, starts, _ = dataset.trajectories
    radius_km = allow_for_visitors(radius_km, localness[chosen])
    lat, lon = degrees_of(vectors)
    return Homes(users, lat, lon, radius_km, localness[chosen], np.diff(starts), np.zeros_like(users))


def allow_for_visitors(radius_km: Floats, localness: Floats) -> Floats:
    """Widen the radius of those who probably live somewhere else."""
    return np.asarray(np.maximum(radius_km, _VISITOR_RADIUS_KM * (1 - 2 * localness)))
