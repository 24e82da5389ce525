"""Fit the home weights by maximum likelihood, to users whose homes are known."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from sojourn.models.core.arrays import Bools, Floats, Ints, Rows, joined, owners, starts_of
from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.roles import Role
from sojourn.models.core.venues import find_venues
from sojourn.models.homes.checkin_features import find_checkin_features
from sojourn.models.homes.features import add_features, feature_names
from sojourn.models.homes.home_regions import HomeRegions
from sojourn.models.homes.placement import density
from sojourn.models.homes.posterior import WIDTHS_KM, HomeWeights, Layer, shortlist, weigh
from sojourn.models.homes.user_venues import UserVenues, find_user_venues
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
_STRAY_DENSITY = 1e-5  # per square km: a home far from every venue has little effect on the fit

# From a layer over standardised venues: the loss, and its gradient by logit (output by venue).
Loss = Callable[[UserVenues, Layer], tuple[float, Floats]]


class Examples(NamedTuple):
    home_regions: HomeRegions
    homes: Rows  # by user: a check-in at their home
    weight: float  # of each of its users, whose examples weigh 1 in all


class _TrainingSet(NamedTuple):
    sizes: Ints  # by user: how many venues
    homes: Floats  # by user: a unit vector
    weights: Floats  # by user
    rows: Rows  # by venue, like the rest
    features: Floats
    points: Floats
    is_home: Bools

    def user_venues(self) -> UserVenues:
        """Each is numbered as a venue of its own, to match `points`."""
        self.rows["venue"] = np.arange(len(self.rows))
        return UserVenues(starts_of(self.sizes), self.rows, self.features)

    def without_a_home_venue(self) -> "_TrainingSet":
        users = ~np.logical_or.reduceat(self.is_home, starts_of(self.sizes)[:-1])
        user_venues = np.repeat(users, self.sizes)
        return _TrainingSet._make(
            part[kept] for part, kept in zip(self, 3 * [users] + 4 * [user_venues], strict=True)
        )


def fit_weights(feeds: Sequence[Examples]) -> HomeWeights:
    training = joined([_training_set(feed) for feed in feeds])
    itself = _fit_layer(training.user_venues(), _ITSELF_PARTS, _ITSELF_PENALTY, _itself_loss(training))
    itself.slopes[0] *= _SHARPNESS
    itself.offsets[0] = _SHARPNESS * itself.offsets[0] + np.log(_AT_HOME_ODDS)
    away = training.without_a_home_venue()
    user_venues, penalty = away.user_venues(), _LEAST_PENALTY + _PRIOR_USERS / away.weights.sum()
    first = _fit_layer(user_venues, _SLOPE_PARTS, penalty, _nearby_loss(user_venues, away))
    likely = shortlist(user_venues, away.points, itself, first)
    second = _fit_layer(likely, _SLOPE_PARTS, penalty, _nearby_loss(likely, away))
    return HomeWeights(itself, first, second, np.array(feature_names()))


def _training_set(feed: Examples) -> _TrainingSet:
    home_regions, homes, weight = feed
    interactions = home_regions.dataset.interactions
    feature_bits = find_checkin_features(home_regions.dataset.trajectories)
    blocks = [add_features(block, home_regions) for block in find_user_venues(home_regions, feature_bits)]
    sizes, rows, features = joined([block._replace(starts=np.diff(block.starts)) for block in blocks])
    home_venues = find_venues(interactions.venue_table, interactions.venues, homes)
    is_home = rows["venue"] == np.repeat(home_venues, sizes)
    weights = np.full(len(homes), weight)
    points = home_regions.points[rows["venue"]]
    return _TrainingSet(sizes, unit_vectors(homes), weights, rows, features, points, is_home)


def _itself_loss(training: _TrainingSet) -> Loss:
    user, weights = owners(starts_of(training.sizes)), training.weights / training.weights.sum()
    output = (training.rows["role"] == Role.HOME) == np.array([[False], [True]])
    published = np.bincount(user, training.is_home) > 0

    def loss(user_venues: UserVenues, layer: Layer) -> tuple[float, Floats]:
        odds = (layer.odds(user_venues.features) * output).sum(axis=0)
        total = 1 + np.bincount(user, odds)
        likelihood = (np.bincount(user, odds * training.is_home) + ~published) / total
        return -weights @ np.log(likelihood), (odds / total[user] - training.is_home) * weights[user] * output

    return loss


def _nearby_loss(shown: UserVenues, training: _TrainingSet) -> Loss:
    user, weights = owners(shown.starts), training.weights / training.weights.sum()
    offsets = training.points[shown.rows["venue"]] - training.homes[user]
    fit = density(np.square(EARTH_KM * offsets).sum(axis=1))[1:]

    def loss(user_venues: UserVenues, layer: Layer) -> tuple[float, Floats]:
        mass = weigh(user_venues, layer)
        explained = np.bincount(user, (mass * fit).sum(axis=0))
        likelihood = explained + _STRAY_DENSITY
        return -weights @ np.log(likelihood), mass * (explained[user] - fit) * (weights / likelihood)[user]

    return loss


def _fit_layer(user_venues: UserVenues, parts: Floats, penalty: float, loss: Loss) -> Layer:
    """`parts` (output by part) says how each output's slopes are made of the penalised ones."""
    mean = user_venues.features.mean(axis=0, dtype=np.float64)
    scale = np.maximum(user_venues.features.std(axis=0, dtype=np.float64), _LEAST_SCALE)
    standard = user_venues._replace(features=((user_venues.features - mean) / scale).astype(np.float32))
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
