"""Fit the home weights by maximum likelihood, to users whose homes are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sojourn.models.arrays import Floats, owners, starts_of
from sojourn.models.geo import EARTH_KM
from sojourn.models.homes.haunts import Haunts, find_haunts
from sojourn.models.homes.placement import density
from sojourn.models.homes.posterior import WIDTHS_KM, HomeWeights, Layer, shortlist, weigh
from sojourn.models.homes.residence import Residents
from sojourn.models.homes.signals import find_signals

_PENALTY = 0.006
# A feature's slopes are a part that all widths share plus a part of each width's own. The kernels
# around a haunt are held closer together than the one for the home itself.
_SLOPE_PARTS = np.column_stack([np.ones(len(WIDTHS_KM)), np.diag([1.0, 0.5, 0.5, 0.5])])
_LEAST_SCALE = 0.2  # a rare feature is not blown up, and so stays near zero
_STRAY_DENSITY = 1e-4  # per square km: a home far from every haunt teaches nothing


class Lesson(NamedTuple):
    residents: Residents
    homes: Floats  # by user: a unit vector
    weight: float  # of each of its users


def fit_weights(lessons: Sequence[Lesson]) -> HomeWeights:
    haunts, points = _pool([lesson.residents for lesson in lessons])
    homes = np.concatenate([lesson.homes for lesson in lessons])
    weights = np.concatenate([np.full(len(lesson.homes), lesson.weight) for lesson in lessons])
    first = _fit_layer(haunts, points, homes, weights / weights.sum())
    second = _fit_layer(shortlist(haunts, points, first), points, homes, weights / weights.sum())
    return HomeWeights(first, second)


def _pool(groups: Sequence[Residents]) -> tuple[Haunts, Floats]:
    """The haunts of all groups, with their venues renumbered into one table of points."""
    blocks, points = [], []
    for residents in groups:
        for block in find_haunts(residents, find_signals(residents.survey.trajectories)):
            blocks.append(block)
            points.append(residents.points[block.rows["venue"]])
    starts = starts_of(np.concatenate([np.diff(block.starts) for block in blocks]))
    rows = np.concatenate([block.rows for block in blocks])
    rows["venue"] = np.arange(len(rows))
    return Haunts(starts, rows, np.concatenate([block.features for block in blocks])), np.concatenate(points)


def _fit_layer(haunts: Haunts, points: Floats, homes: Floats, weights: Floats) -> Layer:
    user = owners(haunts.starts)
    fit = density(np.square(EARTH_KM * (points[haunts.rows["venue"]] - homes[user])).sum(axis=1))
    mean = haunts.features.mean(axis=0, dtype=np.float64)
    scale = np.maximum(haunts.features.std(axis=0, dtype=np.float64), _LEAST_SCALE)
    standard = haunts._replace(features=(haunts.features - mean) / scale)
    widths = len(WIDTHS_KM)

    def unpack(vector: Floats) -> Layer:
        return Layer(_SLOPE_PARTS @ vector[widths:].reshape(widths + 1, -1), vector[:widths])

    def loss(vector: Floats) -> tuple[float, Floats]:
        mass = weigh(standard, unpack(vector))
        explained = np.bincount(user, (mass * fit).sum(axis=0))
        likelihood = explained + _STRAY_DENSITY
        by_logit = mass * (explained[user] - fit) * (weights / likelihood)[user]
        by_slope = _SLOPE_PARTS.T @ (by_logit @ standard.features)
        slopes = vector[widths:]
        value = _PENALTY / 2 * slopes @ slopes - weights @ np.log(likelihood)
        return value, np.append(by_logit.sum(axis=1), by_slope.ravel() + _PENALTY * slopes)

    start = np.zeros(widths + (widths + 1) * len(mean))
    slopes, offsets = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x)
    return Layer((slopes / scale).astype(np.float32), (offsets - slopes @ (mean / scale)).astype(np.float32))
