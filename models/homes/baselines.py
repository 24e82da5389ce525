"""The simple rules that a home estimate has to beat. Each gives every user's latitude and longitude."""

import numpy as np

from sojourn.models.core.arrays import Floats, owners
from sojourn.models.core.geo import E7
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.trajectories import DAY, HOUR


def aver(dataset: Dataset) -> tuple[Floats, Floats]:
    """UHLI's baseline Aver: the mean of the coordinates of the venues that a user has visited."""
    venues, visits = dataset.interactions.venues, dataset.interactions.visits
    user, sizes = owners(visits.starts), np.diff(visits.starts)
    lat, lon = (np.bincount(user, venues[axis][visits.columns]) / sizes / E7 for axis in ("lat_e7", "lon_e7"))
    return lat, lon


def night_rule(dataset: Dataset) -> tuple[Floats, Floats]:
    """The venue most visited from 22:00 to 07:00, else at any hour: scikit-mobility's rule."""
    _, starts, checkins = dataset.trajectories
    hour = (checkins["time"] + 60 * checkins["offset"].astype(np.int64)) % DAY // HOUR
    pairs, pair_of = np.unique(owners(starts).astype(np.int64) << 32 | dataset.venue_of, return_inverse=True)
    nights = np.bincount(pair_of[(hour >= 22) | (hour < 7)], minlength=len(pairs))
    ranked = pairs[np.lexsort([-np.bincount(pair_of), -nights, pairs >> 32])]
    best = dataset.interactions.venues[ranked[dataset.interactions.visits.starts[:-1]].astype(np.int32)]
    return best["lat_e7"] / E7, best["lon_e7"] / E7
