"""Positions and distances. Positions are stored as whole ten-millionths of a degree (about 1 cm)."""

import math
from typing import Any

import numpy as np

from sojourn.models.core.arrays import Floats, Row, Rows, inner

E7 = 1e7
EARTH_KM = 6371.0088
KM_PER_MILE = 1.609344
KM_PER_E7 = math.radians(EARTH_KM) / E7
RADIANS_PER_E7 = math.radians(1) / E7
_HALF_TURN = 180 * 10**7


def haversine_km(lat1: Any, lon1: Any, lat2: Any, lon2: Any) -> Floats:
    """Great-circle distance between positions in degrees, element by element."""
    return _arc_km(np.radians(lat1), np.radians(lat2), np.radians(lat2 - lat1), np.radians(lon2 - lon1))


def km_between(first: Rows, second: Rows) -> Floats:
    """The same for check-ins or venues. Single precision is several times faster, and good to six digits."""
    lat1, lat2 = first["lat_e7"].astype(np.int64), second["lat_e7"].astype(np.int64)
    east = (second["lon_e7"].astype(np.int64) - first["lon_e7"] + _HALF_TURN) % (2 * _HALF_TURN) - _HALF_TURN
    return _arc_km(*(angle.astype(np.float32) * RADIANS_PER_E7 for angle in (lat1, lat2, lat2 - lat1, east)))


def _arc_km(lat1: Floats, lat2: Floats, north: Floats, east: Floats) -> Floats:
    haversine = np.sin(north / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin(east / 2) ** 2
    distance: Floats = 2 * EARTH_KM * np.arcsin(np.sqrt(haversine.clip(0, 1)))
    return distance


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
