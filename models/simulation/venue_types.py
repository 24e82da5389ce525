"""The types of venue, and when people go to each."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints


class VenueType(NamedTuple):
    category: str
    supply: float  # its share of the public venues, relative to the others
    weekday: float  # its share of visits, relative to the others
    weekend: float
    peak_hours: tuple[float, ...]
    spread_hours: float
    variety: float  # 0 for somebody's one and only; the larger, the more often they try another


VENUE_TYPES = (
    VenueType("Home (private)", 0, 14, 17, (7, 21.5, 23), 1.5, 0),
    VenueType("Office", 8, 12, 1, (9, 9.5, 13.5), 1.0, 0),
    VenueType("Hotel", 2, 0, 0, (22,), 1.0, 0),
    VenueType("Train Station", 3, 8, 3, (8, 18), 1.0, 0.5),
    VenueType("Coffee Shop", 13, 11, 11, (8, 10, 15), 1.5, 1.4),
    VenueType("Restaurant", 30, 21, 23, (12.5, 19.5), 1.2, 3.0),
    VenueType("Grocery Store", 7, 7, 8, (12, 18), 2.0, 0.9),
    VenueType("Shop", 18, 9, 15, (14.5,), 3.0, 3.0),
    VenueType("Gym", 3, 5, 3, (7, 18.5), 1.2, 0.3),
    VenueType("Park", 4, 3, 8, (11, 16), 2.5, 1.6),
    VenueType("Museum", 2, 1, 4, (14,), 2.0, 3.0),
    VenueType("Bar", 10, 7, 12, (21.5,), 2.0, 2.2),
)
HOME, OFFICE, HOTEL, STATION = range(4)

_QUANTILES = (np.arange(256) + 0.5) / 256


def demand() -> Floats:
    """Relative visits, by weekend or not, local hour and type."""
    hours = np.arange(24)[:, None] + 0.5
    table = np.empty((2, 24, len(VENUE_TYPES)))
    for index, venue_type in enumerate(VENUE_TYPES):
        from_peak = (hours - venue_type.peak_hours + 12) % 24 - 12
        profile = np.exp(-0.5 * (from_peak / venue_type.spread_hours) ** 2).sum(axis=1)
        table[:, :, index] = np.outer([venue_type.weekday, venue_type.weekend], profile / profile.sum())
    return table


def draw_hours(weekend: Ints, rng: np.random.Generator) -> Ints:
    return _draw(demand().sum(axis=2), weekend, rng)


def draw_venue_types(weekend: Ints, hour: Ints, rng: np.random.Generator) -> Ints:
    return _draw(demand().reshape(-1, len(VENUE_TYPES)), 24 * weekend + hour, rng)


def _draw(weights: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """A column for each of the rows, in proportion to that row's weights."""
    quantiles = np.array([np.searchsorted(row.cumsum(), _QUANTILES * row.sum()) for row in weights], np.int8)
    return quantiles[rows, rng.integers(len(_QUANTILES), size=len(rows), dtype=np.uint8)]
