"""What everybody's check-ins say about a venue: how public it is, and how busy the area around it."""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats, Ints, Keys, Rows
from sojourn.models.census import Census
from sojourn.models.geo import EARTH_KM, KM_PER_E7
from sojourn.models.keys import ABSENT, KeyTable, find_all, number
from sojourn.models.venues import VenueTable, find_venues

_CELL_KM = np.array([[0.5], [4.0]])  # a few blocks, and a district


class Surroundings(NamedTuple):
    venue_table: VenueTable
    venues: Rows
    cell_table: KeyTable
    cell_visitors: Ints
    began: float  # the feed has run from this time at least until `latest`
    latest: float


class Traits(NamedTuple):
    """One element for each venue."""

    role: Ints
    crowds: Floats  # three columns: the logarithm of the visitors to it, its block and its district


def map_surroundings(census: Census) -> Surroundings:
    venues = census.venues
    cell_table, cell_of = number(_cells(venues))
    cell_visitors = np.bincount(cell_of, np.tile(venues["visitors"], len(_CELL_KM))).astype(np.int64)
    times = venues["first_time"].astype(np.float64)
    began, latest = times.min(initial=np.inf), times.max(initial=-np.inf)
    return Surroundings(census.venue_table, venues, cell_table, cell_visitors, began, latest)


def traits_of(venues: Rows, surroundings: Surroundings) -> Traits:
    """The traits of any venues. One that the surroundings do not know is taken as it describes itself."""
    numbers = find_venues(surroundings.venue_table, surroundings.venues, venues)
    visitors = _looked_up(surroundings.venues["visitors"], numbers, venues["visitors"])
    role = _looked_up(surroundings.venues["role"], numbers, venues["role"])
    cells = find_all(surroundings.cell_table, _cells(venues))
    around = _looked_up(surroundings.cell_visitors, cells, np.tile(visitors, len(_CELL_KM)))
    crowds = np.stack([visitors, *around.reshape(len(_CELL_KM), -1)], axis=1, dtype=np.float32)
    return Traits(role, np.log(crowds + 1))


def _looked_up(values: Rows, numbers: Ints, fallback: Rows) -> Rows:
    return np.where(numbers == ABSENT, fallback, values[numbers]) if len(values) else fallback


def _cells(venues: Rows) -> Keys:
    """The key of each venue's cell, at one size after the other. Cells are square at any latitude."""
    row = np.floor(venues["lat_e7"] * (KM_PER_E7 / _CELL_KM))
    shrink = np.cos((row * (_CELL_KM / EARTH_KM)).astype(np.float32))
    column = np.floor(venues["lon_e7"] * (KM_PER_E7 / _CELL_KM) * shrink)
    keys = (row * 2**20 + column) * len(_CELL_KM) + np.arange(len(_CELL_KM))[:, None]
    return np.asarray(keys.astype(np.int64).ravel().view(np.uint64))
