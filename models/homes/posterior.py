"""Where the home may be: a mixture of kernels of a few widths, around each of the user's haunts.

One softmax over (haunt, width) gives the mixture. The narrowest kernel stands for "this venue is
the home itself". A first pass draws up a shortlist; a second weighs it again, knowing how much the
first thought of each haunt's neighbours, since several hints at one spot beat a lone one.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats, Ints, kernel, starts_of
from sojourn.models.homes.haunts import Haunts
from sojourn.models.tally import offer
from sojourn.models.uhli.sphere import squared_km

WIDTHS_KM = np.array([0.02, 0.3, 1.2, 4.0])  # half of a kernel lies within its width
SHORTLIST = 16
_NEIGHBOUR_KM = 1.0
_LEAST_SUPPORT = 0.01


class Layer(NamedTuple):
    slopes: Floats  # width by feature
    offsets: Floats  # by width


class HomeWeights(NamedTuple):
    first: Layer
    second: Layer


class Posterior(NamedTuple):
    haunts: Haunts  # each user's shortlist, likeliest first
    mass: Floats  # width by haunt; each user's sums to 1


def posterior(haunts: Haunts, points: Floats, weights: HomeWeights) -> Posterior:
    likely = shortlist(haunts, points, weights.first)
    return Posterior(likely, weigh(likely, weights.second))


def weigh(haunts: Haunts, layer: Layer) -> Floats:
    logits = layer.slopes @ haunts.features.T + layer.offsets[:, None]
    odds = np.exp(np.clip(logits, -40, 40))
    return np.asarray(odds / haunts.total(odds.sum(axis=0)))


def shortlist(haunts: Haunts, points: Floats, layer: Layer) -> Haunts:
    """Each user's likeliest haunts, with one more feature: the support of their neighbours."""
    mass = weigh(haunts, layer).sum(axis=0)
    starts = starts_of(np.minimum(np.diff(haunts.starts), SHORTLIST))
    chosen = np.empty(starts[-1], np.int64)
    keep_largest(haunts.starts, mass, starts, chosen)
    rows, support = haunts.rows.take(chosen), np.full(len(chosen), _LEAST_SUPPORT, np.float32)
    _add_support(starts, points.take(rows["venue"], axis=0), mass[chosen], support)
    return Haunts(starts, rows, np.column_stack([haunts.features.take(chosen, axis=0), np.log(support)]))


@kernel
def keep_largest(starts: Ints, values: Floats, kept_starts: Ints, kept: Ints) -> None:
    """Fill each row of `kept` with the places of that row's largest values, in descending order."""
    for row in range(len(starts) - 1):
        places = kept[kept_starts[row] : kept_starts[row + 1]]
        largest = np.full(len(places), -np.inf)
        for place in range(starts[row], starts[row + 1] if len(places) else 0):
            offer(places, largest, place, values[place])


@kernel
def _add_support(starts: Ints, points: Floats, mass: Floats, support: Floats) -> None:
    for user in range(len(starts) - 1):
        for one in range(starts[user], starts[user + 1]):
            for other in range(starts[user], one):
                nearness = 1 / (1 + squared_km(points[one], points[other]) / _NEIGHBOUR_KM**2)
                support[one] += nearness * mass[other]
                support[other] += nearness * mass[one]
