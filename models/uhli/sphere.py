"""Positions as unit vectors, which have no seam at 180 degrees and no trouble at the poles."""

import numpy as np

from sojourn.models.core.arrays import Floats, Rows, inner
from sojourn.models.core.geo import EARTH_KM, RADIANS_PER_E7


def unit_vectors(places: Rows) -> Floats:
    lat, lon = places["lat_e7"] * RADIANS_PER_E7, places["lon_e7"] * RADIANS_PER_E7
    from_axis = np.cos(lat)
    return np.column_stack([from_axis * np.cos(lon), from_axis * np.sin(lon), np.sin(lat)])


def degrees_of(vectors: Floats) -> tuple[Floats, Floats]:
    """The latitude and longitude that each vector points at, whatever its length."""
    x, y, z = vectors.T
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


@inner
def squared_km(first: Floats, second: Floats) -> float:
    """The square of the chord, which is as long as the arc to 0.1% for up to 900 km."""
    x, y, z = first[0] - second[0], first[1] - second[1], first[2] - second[2]
    return float(EARTH_KM * EARTH_KM * (x * x + y * y + z * z))
