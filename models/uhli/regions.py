"""Metropolitan regions. The paper takes one city at a time; a feed covers the world.

Space is cut into cubes, and each cube joins the busiest one that it touches. A region is all that
drains to one peak, so two cities user region apart even when a road of venues runs between them.
"""

from itertools import product

import numpy as np

from sojourn.models.core.arrays import Floats, Ints
from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.keys import ABSENT, find_all, number

_CUBE_KM = 32.0
_SIDE = 512  # cubes along each axis, with room to spare around the Earth
_STRIDES = np.array([_SIDE**2, _SIDE, 1])
_TOUCHING = np.array(list(product((-1, 0, 1), repeat=3))) @ _STRIDES


def find_regions(points: Floats, visitors: Ints) -> Ints:
    """The region number of each venue, from its unit vector and its number of visitors."""
    corners = (points * (EARTH_KM / _CUBE_KM) + _SIDE / 2).astype(np.int64)
    table, cube_of = number((corners @ _STRIDES).view(np.uint64))
    cubes = table.keys.view(np.int64)
    rank = np.argsort(np.lexsort([cubes, np.bincount(cube_of, visitors)]))

    around = find_all(table, (cubes[:, None] + _TOUCHING).ravel().view(np.uint64)).reshape(-1, len(_TOUCHING))
    peak = around[np.arange(len(cubes)), np.where(around == ABSENT, -1, rank[around]).argmax(axis=1)]
    while (peak != peak[peak]).any():
        peak = peak[peak]
    return number(peak.astype(np.uint64))[1][cube_of]
