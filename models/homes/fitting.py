"""Fit the home weights by maximum likelihood, to users whose homes are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sojourn.models.core.arrays import Bools, Floats, Ints, Rows, joined, owners, starts_of
from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.roles import Role
from sojourn.models.core.venues import find_venues
from sojourn.models.homes.features import describe
from sojourn.models.homes.haunts import Haunts, find_haunts
from sojourn.models.homes.placement import density
from sojourn.models.homes.posterior import WIDTHS_KM, HomeWeights, Layer, shortlist, weigh
from sojourn.models.homes.residence import Residents
from sojourn.models.homes.signals import find_signals
from sojourn.models.uhli.sphere import unit_vectors

_ITSELF_PENALTY = 0.006
_LEAST_PENALTY, _PRIOR_USERS = 0.01, 4.0  # of the other two layers; it falls as users are added
# A feature's slopes are a part that all widths share, plus a smaller part of each width's own.
_WIDTHS = len(WIDTHS_KM) - 1
_SLOPE_PARTS = np.column_stack([np.ones(_WIDTHS), 0.5 * np.eye(_WIDTHS)])
# Only people who check in at home have a label, and most people never do.
_AT_HOME_ODDS = 0.35
# The penalty leaves the fit too unsure of a home without a category, so its log odds are scaled up.
_SHARPNESS = 1.5
_ITSELF_PARTS = np.diag([1.0, 2.0])  # a label leaves little doubt, so its slopes may be steeper
_LEAST_SCALE = 0.2  # a rare feature is not blown up, and so stays near zero
_STRAY_DENSITY = 1e-5  # per square km: a home far from every haunt teaches little

# From a layer over standardised haunts: the loss, and its gradient by logit (output by haunt).
Loss = Callable[[Haunts, Layer], tuple[float, Floats]]


class Lesson(NamedTuple):
    residents: Residents
    homes: Rows  # by user: a check-in at their home
    weight: float  # of each of its users, whose lessons weigh 1 in all


class _Examples(NamedTuple):
    sizes: Ints  # by user: how many haunts
    homes: Floats  # by user: a unit vector
    weights: Floats  # by user
    rows: Rows  # by haunt, like the rest
    features: Floats
    points: Floats
    is_home: Bools

    def haunts(self) -> Haunts:
        """Each is numbered as a venue of its own, to match `points`."""
        self.rows["venue"] = np.arange(len(self.rows))
        return Haunts(starts_of(self.sizes), self.rows, self.features)

    def without_a_home_venue(self) -> "_Examples":
        users = ~np.logical_or.reduceat(self.is_home, starts_of(self.sizes)[:-1])
        haunts = np.repeat(users, self.sizes)
        return _Examples._make(
            part[kept] for part, kept in zip(self, 3 * [users] + 4 * [haunts], strict=True)
        )


def fit_weights(lessons: Sequence[Lesson]) -> HomeWeights:
    examples = joined([_examples(lesson) for lesson in lessons])
    itself = _fit_layer(examples.haunts(), _ITSELF_PARTS, _ITSELF_PENALTY, _itself_loss(examples))
    itself.slopes[0] *= _SHARPNESS
    itself.offsets[0] = _SHARPNESS * itself.offsets[0] + np.log(_AT_HOME_ODDS)
    away = examples.without_a_home_venue()
    haunts, penalty = away.haunts(), _LEAST_PENALTY + _PRIOR_USERS / away.weights.sum()
    first = _fit_layer(haunts, _SLOPE_PARTS, penalty, _nearby_loss(haunts, away))
    likely = shortlist(haunts, away.points, itself, first)
    second = _fit_layer(likely, _SLOPE_PARTS, penalty, _nearby_loss(likely, away))
    return HomeWeights(itself, first, second)


def _examples(lesson: Lesson) -> _Examples:
    residents, homes, weight = lesson
    interactions, signals = residents.dataset.interactions, find_signals(residents.dataset.trajectories)
    blocks = [describe(block, residents) for block in find_haunts(residents, signals)]
    sizes, rows, features = joined([block._replace(starts=np.diff(block.starts)) for block in blocks])
    is_home = rows["venue"] == np.repeat(
        find_venues(interactions.venue_table, interactions.venues, homes), sizes
    )
    weights = np.full(len(homes), weight)
    points = residents.points[rows["venue"]]
    return _Examples(sizes, unit_vectors(homes), weights, rows, features, points, is_home)


def _itself_loss(examples: _Examples) -> Loss:
    user, weights = owners(starts_of(examples.sizes)), examples.weights / examples.weights.sum()
    output = (examples.rows["role"] == Role.HOME) == np.array([[False], [True]])
    published = np.bincount(user, examples.is_home) > 0

    def loss(haunts: Haunts, layer: Layer) -> tuple[float, Floats]:
        odds = (layer.odds(haunts.features) * output).sum(axis=0)
        total = 1 + np.bincount(user, odds)
        likelihood = (np.bincount(user, odds * examples.is_home) + ~published) / total
        return -weights @ np.log(likelihood), (odds / total[user] - examples.is_home) * weights[user] * output

    return loss


def _nearby_loss(shown: Haunts, examples: _Examples) -> Loss:
    user, weights = owners(shown.starts), examples.weights / examples.weights.sum()
    offsets = examples.points[shown.rows["venue"]] - examples.homes[user]
    fit = density(np.square(EARTH_KM * offsets).sum(axis=1))[1:]

    def loss(haunts: Haunts, layer: Layer) -> tuple[float, Floats]:
        mass = weigh(haunts, layer)
        explained = np.bincount(user, (mass * fit).sum(axis=0))
        likelihood = explained + _STRAY_DENSITY
        return -weights @ np.log(likelihood), mass * (explained[user] - fit) * (weights / likelihood)[user]

    return loss


def _fit_layer(haunts: Haunts, parts: Floats, penalty: float, loss: Loss) -> Layer:
    """`parts` (output by part) says how each output's slopes are made of the penalised ones."""
    mean = haunts.features.mean(axis=0, dtype=np.float64)
    scale = np.maximum(haunts.features.std(axis=0, dtype=np.float64), _LEAST_SCALE)
    standard = haunts._replace(features=((haunts.features - mean) / scale).astype(np.float32))
    outputs = len(parts)

    def unpack(vector: Floats) -> Layer:
        slopes = parts @ vector[outputs:].reshape(-1, len(mean))
        return Layer(slopes.astype(np.float32), vector[:outputs])

    def objective(vector: Floats) -> tuple[float, Floats]:
        value, by_logit = loss(standard, unpack(vector))
        by_slope, slopes = parts.T @ (by_logit.astype(np.float32) @ standard.features), vector[outputs:]
        gradient = np.append(by_logit.sum(axis=1), by_slope.ravel() + penalty * slopes)
        return float(value + penalty / 2 * slopes @ slopes), gradient

    start = np.zeros(outputs + parts.shape[1] * len(mean))
    best = minimize(objective, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
    slopes, offsets = unpack(best.x)
    return Layer((slopes / scale).astype(np.float32), (offsets - slopes @ (mean / scale)).astype(np.float32))
