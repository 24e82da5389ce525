"""A spatial index: venues by square cell, in a chosen order within each."""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Keys, Row, Rows, group, i64, inner, kernel, starts_of
from sojourn.models.core.geo import E7, KM_PER_E7, RADIANS_PER_E7
from sojourn.models.core.keys import ABSENT, KeyTable, find, number

CORNERS = 4


class Grid(NamedTuple):
    """Cell `c` holds `venues[starts[c]:starts[c + 1]]`."""

    cell_km: float
    cells: KeyTable
    starts: Ints
    venues: Ints
    visitors: Ints  # of all the venues before each place in `venues`


def build_grid(venues: Rows, members: Ints, cell_km: float) -> Grid:
    """Index the venues numbered in `members`, keeping their order within each cell."""
    cells, cell_of = number(cell_keys(venues.take(members), cell_km))
    starts, by_cell = group(cell_of, len(cells.keys))
    ordered = members[by_cell].astype(np.int32)
    return Grid(cell_km, cells, starts, ordered, starts_of(venues["visitors"][ordered]))


@inner
def cell_span(grid: Grid, place: Row, corner: int) -> tuple[int, int]:
    """Where in `grid.venues` one of the four cells around a place lies.

    Corner 0 is the place's own cell. The four together cover half a cell's width all round it.
    """
    cell = find(grid.cells, _cell_key(place, grid.cell_km, corner))
    if cell == ABSENT:
        return 0, 0
    return grid.starts[cell], grid.starts[cell + 1]


@inner
def _cell_key(place: Row, cell_km: float, corner: int) -> np.uint64:
    size = cell_km / KM_PER_E7
    row = _side((place.lat_e7 + 90 * E7) / size, corner & 1)
    # Rows nearer the poles have fewer cells, and each row wraps round at 180 degrees.
    columns = max(2, int(360 * E7 / size * math.sin((row + 0.5) * size * RADIANS_PER_E7)))
    column = _side((place.lon_e7 + 180 * E7) / (360 * E7) * columns, corner >> 1) % columns
    return np.uint64(row << 32 | column)


@inner
def _side(position: float, neighbour: int) -> int:
    """The cell that holds a position on one axis, or the nearer of the two beside it."""
    cell = int(position)
    return cell + neighbour * (1 if position - cell >= 0.5 else -1)


@kernel
def cell_keys(places: Rows, cell_km: float) -> Keys:
    """The cell that holds each place."""
    keys = np.empty(len(places), np.uint64)
    for index in range(len(places)):
        keys[index] = _cell_key(places[index], cell_km, i64(0))
    return keys
