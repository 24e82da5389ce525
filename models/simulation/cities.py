"""Cities as districts with street grids, joined by avenues, and the public venues along them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sojourn.models.core.arrays import Floats, Ints, owners, starts_of
from sojourn.models.core.geo import E7, KM_PER_E7
from sojourn.models.simulation.venue_types import VENUE_TYPES

Points = NDArray[np.complexfloating[Any, Any]]  # kilometres from the city's centre: east + 1j * north

# Inland and without daylight saving time, so that no venue is at sea and one offset holds all year.
CITIES = np.array(
    [
        ("Phoenix", 33.45, -112.07, -420),
        ("Mexico City", 19.43, -99.13, -360),
        ("São Paulo", -23.55, -46.63, -180),
        ("Johannesburg", -26.20, 28.05, 120),
        ("Bengaluru", 12.97, 77.59, 330),
        ("Beijing", 39.91, 116.40, 480),
        ("Bogotá", 4.65, -74.09, -300),
        ("Ankara", 39.93, 32.86, 180),
        ("Nairobi", -1.29, 36.82, 180),
        ("Kuala Lumpur", 3.14, 101.69, 480),
        ("Delhi", 28.61, 77.21, 330),
        ("Kyoto", 35.01, 135.77, 540),
        ("Monterrey", 25.69, -100.32, -360),
        ("Córdoba", -31.42, -64.19, -180),
        ("Riyadh", 24.71, 46.68, 180),
        ("Chengdu", 30.66, 104.07, 480),
        ("Tashkent", 41.30, 69.24, 300),
        ("Daejeon", 36.35, 127.38, 540),
        ("Hanoi", 21.03, 105.85, 420),
        ("Kathmandu", 27.71, 85.32, 345),
        ("Regina", 50.45, -104.62, -360),
        ("Brasília", -15.79, -47.88, -180),
        ("Addis Ababa", 9.02, 38.75, 180),
        ("Bandung", -6.91, 107.61, 420),
    ],
    [("name", "U16"), ("lat", "f8"), ("lon", "f8"), ("offset", "i2")],
)

_BLOCK_KM = 0.3
_ON_AVENUES = 0.25
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


class Districts(NamedTuple):
    """Every city has `per_city` of them, numbered from its centre outwards."""

    per_city: int
    size: Floats  # its share of all venues
    centre: Points
    heading: Points  # the direction of its street grid
    spread_km: Floats
    nearest: Ints  # the districts of its city by distance, itself first
    inward: Ints  # where its avenue leads


class PublicVenues(NamedTuple):
    venue_type: Ints
    district: Ints
    point: Points


def lay_out_districts(venues: int, rng: np.random.Generator) -> Districts:
    cities = int(np.clip(np.sqrt(venues) / 40, 3, len(CITIES)))
    per_city = int(np.clip(np.sqrt(venues / cities) * 0.6, 2, 200))
    ring = np.arange(per_city)
    turn = _GOLDEN_ANGLE * ring + rng.normal(0, 0.3, (cities, per_city)) + rng.uniform(0, 7, (cities, 1))
    centre = 1.1 * ring**0.65 * np.exp(1j * turn)
    apart = np.abs(centre[:, :, None] - centre[:, None, :])
    first = per_city * np.arange(cities)[:, None]
    size = np.outer(1 / (np.arange(cities) + 1) ** 0.8, 1 / (ring + 2) ** 0.8).ravel()
    return Districts(
        per_city,
        size / size.sum(),
        centre.ravel(),
        heading=np.exp(1j * rng.normal(rng.uniform(0, 7, (cities, 1)), 0.25, turn.shape)).ravel(),
        spread_km=(rng.uniform(0.4, 0.6, turn.shape) * (ring + 1) ** 0.22).ravel(),
        nearest=(first[:, :, None] + apart.argsort(axis=2)).reshape(-1, per_city).astype(np.int32),
        inward=(first + np.where(ring < ring[:, None], apart, np.inf).argmin(axis=2)).ravel(),
    )


def draw_venues(districts: Districts, count: int, rng: np.random.Generator) -> tuple[PublicVenues, Ints]:
    """Venues sorted by district and type, and where each such group starts.

    Every district has a venue of each public type, so a tiny world gets more than `count`.
    """
    shares = np.outer(districts.size, [venue_type.supply for venue_type in VENUE_TYPES]).ravel()
    least = shares > 0
    starts = starts_of(least + rng.multinomial(max(count - least.sum(), 0), shares / shares.sum()))
    district, venue_type = np.divmod(owners(starts), len(VENUE_TYPES))
    point = on_streets(districts, district, 1.0, rng)
    moved = np.flatnonzero(rng.random(len(point)) < _ON_AVENUES)
    point[moved] = _on_avenues(districts, district[moved], rng)
    return PublicVenues(venue_type, district, point), starts


def on_streets(districts: Districts, district: Ints, sprawl: float, rng: np.random.Generator) -> Points:
    """A point on the street grid of each district."""
    along, across = rng.normal(0, sprawl * districts.spread_km[district], (2, len(district)))
    across = np.rint(across / _BLOCK_KM) * _BLOCK_KM + rng.normal(0, 0.008, len(district))
    direction = districts.heading[district] * rng.choice([1, 1j], len(district))
    points: Points = districts.centre[district] + (along + 1j * across) * direction
    return points


def _on_avenues(districts: Districts, district: Ints, rng: np.random.Generator) -> Points:
    start, end = districts.centre[district], districts.centre[districts.inward[district]]
    east, north = rng.normal(0, 0.015, (2, len(district)))
    points: Points = start + rng.random(len(district)) * (end - start) + east + 1j * north
    return points


def positions(city: Ints, point: Points) -> tuple[Floats, Floats]:
    """Latitude and longitude, to six places."""
    degrees = point / (KM_PER_E7 * E7)
    lat = CITIES["lat"][city] + degrees.imag
    return lat.round(6), (CITIES["lon"][city] + degrees.real / np.cos(np.radians(lat))).round(6)
