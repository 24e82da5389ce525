"""Where the home may be, if the user is a local: a mixture of kernels around each of their venues.

One softmax, over the venues and "none of them", says which is the home itself. That is the narrowest
kernel. Another, over (venue, width), spreads the rest. It picks a shortlist and scores that again, with
the mass of each venue's neighbours as a feature, since several venues near one spot beat a lone one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sojourn.models.core.accumulators import push_top_k
from sojourn.models.core.arrays import Floats, Ints, kernel, starts_of
from sojourn.models.core.roles import Role
from sojourn.models.homes.features import feature_names
from sojourn.models.homes.user_venues import UserVenues
from sojourn.models.uhli.sphere import squared_km

WIDTHS_KM = np.array([0.01, 0.2, 0.8, 3.0])  # half of a kernel lies within its width
SHORTLIST = 16
_NEIGHBOUR_KM = 1.0
_LEAST_SUPPORT = 0.01
# In a city that it has not seen, the penalised fit is too unsure of the venue and too sure of the
# distance. Its radii then hold too many homes where a city sprawls, and too few where it is dense.
_FOCUS, _WIDENING = 1.5, np.array([[1], [2.2], [4.8]], np.float32)


class Layer(NamedTuple):
    slopes: Floats  # output by feature
    offsets: Floats  # by output

    def odds(self, features: Floats) -> Floats:
        """Output by venue."""
        return np.asarray(np.exp(np.clip(self.slopes @ features.T + self.offsets[:, None], -40, 40)))


class HomeWeights(NamedTuple):
    itself: Layer
    first: Layer
    second: Layer  # has one more feature: the support of the neighbours
    features: NDArray[np.str_]

    @classmethod
    def blank(cls) -> "HomeWeights":
        """The names and shapes that stored weights must have."""
        names, widths = feature_names(), len(WIDTHS_KM) - 1
        shapes = (2, len(names)), (widths, len(names)), (widths, len(names) + 1)
        itself, first, second = (Layer(np.zeros(s, np.float32), np.zeros(s[0], np.float32)) for s in shapes)
        return cls(itself, first, second, np.array(names))


class Posterior(NamedTuple):
    user_venues: UserVenues  # each user's shortlist, likeliest first
    mass: Floats  # width by venue; each user's sums to 1


def posterior(user_venues: UserVenues, points: Floats, weights: HomeWeights) -> Posterior:
    likely = shortlist(user_venues, points, weights.itself, weights.first)
    itself = weigh_itself(likely._replace(features=likely.features[:, :-1]), weights.itself)
    nearby = _calibrate(weigh(likely, weights.second), likely)
    return Posterior(likely, np.vstack([itself, (1 - likely.total(itself)) * nearby]))


def _calibrate(mass: Floats, user_venues: UserVenues) -> Floats:
    widened = mass * _WIDENING
    focused = mass.sum(axis=0) ** _FOCUS
    return np.asarray(widened / widened.sum(axis=0) * (focused / user_venues.total(focused)))


def weigh_itself(user_venues: UserVenues, layer: Layer) -> Floats:
    """The chance that each venue is the home. One that is labelled as a home has slopes of its own."""
    odds = np.choose(user_venues.rows["role"] == Role.HOME, layer.odds(user_venues.features))
    return np.asarray(odds / (1 + user_venues.total(odds)))


def weigh(user_venues: UserVenues, layer: Layer) -> Floats:
    """The mass of each wider kernel (width by venue), given that no venue is the home."""
    odds = layer.odds(user_venues.features)
    return np.asarray(odds / user_venues.total(odds.sum(axis=0)))


def shortlist(user_venues: UserVenues, points: Floats, itself: Layer, first: Layer) -> UserVenues:
    """Each user's likeliest venues, with one more feature: the support of their neighbours."""
    mass = weigh(user_venues, first).sum(axis=0)
    starts = starts_of(np.minimum(np.diff(user_venues.starts), SHORTLIST))
    chosen = np.empty(starts[-1], np.int64)
    keep_largest(user_venues.starts, mass + weigh_itself(user_venues, itself), starts, chosen)
    rows, support = user_venues.rows.take(chosen), np.full(len(chosen), _LEAST_SUPPORT, np.float32)
    _add_support(starts, points.take(rows["venue"], axis=0), mass[chosen], support)
    return UserVenues(
        starts, rows, np.column_stack([user_venues.features.take(chosen, axis=0), np.log(support)])
    )


@kernel
def keep_largest(starts: Ints, values: Floats, kept_starts: Ints, kept: Ints) -> None:
    """Fill each row of `kept` with the places of that row's largest values, in descending order."""
    for row in range(len(starts) - 1):
        places = kept[kept_starts[row] : kept_starts[row + 1]]
        largest = np.full(len(places), -np.inf)
        for place in range(starts[row], starts[row + 1] if len(places) else 0):
            push_top_k(places, largest, place, values[place])


@kernel
def _add_support(starts: Ints, points: Floats, mass: Floats, support: Floats) -> None:
    for user in range(len(starts) - 1):
        for one in range(starts[user], starts[user + 1]):
            for other in range(starts[user], one):
                nearness = 1 / (1 + squared_km(points[one], points[other]) / _NEIGHBOUR_KM**2)
                support[one] += nearness * mass[other]
                support[other] += nearness * mass[one]
