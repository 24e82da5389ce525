"""Positions and distances. Positions are stored as whole ten-millionths of a degree (about 1 cm)."""

import math
from typing import Any

import numpy as np

from sojourn.models.arrays import Floats, Row, Rows, inner

E7 = 1e7
EARTH_KM = 6371.0088
KM_PER_MILE = 1.609344
KM_PER_E7 = math.radians(EARTH_KM) / E7
RADIANS_PER_E7 = math.radians(1) / E7


def haversine_km(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Floats:
    """Great-circle distance between positions in degrees, element by element."""
    across = np.cos(np.radians(lat1)) * np.cos(np.radians(lat2)) * np.sin(np.radians(lon2 - lon1) / 2) ** 2
    haversine = np.sin(np.radians(lat2 - lat1) / 2) ** 2 + across
    distance: Floats = 2 * EARTH_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1.0)))
    return distance


def km_between(first: Rows, second: Rows) -> Floats:
    return haversine_km(
        first["lat_e7"] / E7, first["lon_e7"] / E7, second["lat_e7"] / E7, second["lon_e7"] / E7
    )


@inner
def east_scale(place: Row) -> float:
    """How much shorter a degree of longitude is than a degree of latitude, at this place."""
    return math.cos(place.lat_e7 * RADIANS_PER_E7)


@inner
def flat_km(first: Row, second: Row, scale: float) -> float:
    """Distance on the tangent plane of `east_scale`: within 1% across a city, and free of sines."""
    north = float(first.lat_e7) - float(second.lat_e7)
    east = abs(float(first.lon_e7) - float(second.lon_e7))
    east = min(east, 360 * E7 - east) * scale
    return KM_PER_E7 * math.sqrt(north * north + east * east)
