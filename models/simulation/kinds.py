"""The kinds of venue, and when people go to each."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints


class Kind(NamedTuple):
    category: str
    supply: float  # its share of the public venues, relative to the others
    weekday: float  # its share of visits, relative to the others
    weekend: float
    peak_hours: tuple[float, ...]
    spread_hours: float
    variety: float  # 0 for somebody's one and only; the larger, the more often they try another


KINDS = (
    Kind("Home (private)", 0, 14, 17, (7, 21.5, 23), 1.5, 0),
    Kind("Office", 8, 12, 1, (9, 9.5, 13.5), 1.0, 0),
    Kind("Hotel", 2, 0, 0, (22,), 1.0, 0),
    Kind("Train Station", 3, 8, 3, (8, 18), 1.0, 0.5),
    Kind("Coffee Shop", 13, 11, 11, (8, 10, 15), 1.5, 1.4),
    Kind("Restaurant", 30, 21, 23, (12.5, 19.5), 1.2, 3.0),
    Kind("Grocery Store", 7, 7, 8, (12, 18), 2.0, 0.9),
    Kind("Shop", 18, 9, 15, (14.5,), 3.0, 3.0),
    Kind("Gym", 3, 5, 3, (7, 18.5), 1.2, 0.3),
    Kind("Park", 4, 3, 8, (11, 16), 2.5, 1.6),
    Kind("Museum", 2, 1, 4, (14,), 2.0, 3.0),
    Kind("Bar", 10, 7, 12, (21.5,), 2.0, 2.2),
)
HOME, OFFICE, HOTEL, STATION = range(4)

_QUANTILES = (np.arange(256) + 0.5) / 256


def demand() -> Floats:
    """Relative visits, by weekend or not, local hour and kind."""
    hours = np.arange(24)[:, None] + 0.5
    table = np.empty((2, 24, len(KINDS)))
    for index, kind in enumerate(KINDS):
        from_peak = (hours - kind.peak_hours + 12) % 24 - 12
        profile = np.exp(-0.5 * (from_peak / kind.spread_hours) ** 2).sum(axis=1)
        table[:, :, index] = np.outer([kind.weekday, kind.weekend], profile / profile.sum())
    return table


def draw_hours(weekend: Ints, rng: np.random.Generator) -> Ints:
    return _draw(demand().sum(axis=2), weekend, rng)


def draw_kinds(weekend: Ints, hour: Ints, rng: np.random.Generator) -> Ints:
    return _draw(demand().reshape(-1, len(KINDS)), 24 * weekend + hour, rng)


def _draw(weights: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """A column for each of the rows, in proportion to that row's weights."""
    quantiles = np.array([np.searchsorted(row.cumsum(), _QUANTILES * row.sum()) for row in weights], np.int8)
    return quantiles[rows, rng.integers(len(_QUANTILES), size=len(rows), dtype=np.uint8)]
