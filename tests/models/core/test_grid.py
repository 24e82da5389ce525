import numpy as np
import pytest

from sojourn.models.core.arrays import kernel
from sojourn.models.core.geo import E7, haversine_km
from sojourn.models.core.grid import CORNERS, build_grid, cell_span
from sojourn.models.core.venues import VENUE


@kernel
def span(grid, venues, venue, corner):
    return cell_span(grid, venues[venue], corner)


@pytest.mark.parametrize(("lat", "lon"), [(40.7, -74.0), (-16.8, 180.0), (69.6, 18.9), (0.0, 0.0)])
def test_four_cells_hold_every_venue_within_half_a_cell(lat, lon):
    random = np.random.default_rng(0)
    lats = lat + random.uniform(-0.03, 0.03, 300)
    lons = (lon + random.uniform(-0.03, 0.03, 300) + 180) % 360 - 180
    venues = np.zeros(300, VENUE)
    venues["lat_e7"], venues["lon_e7"] = lats * E7, lons * E7
    grid = build_grid(venues, np.arange(300)[::-1], 2.0)

    for venue in range(300):
        cells = [grid.venues[slice(*span(grid, venues, venue, corner))] for corner in range(CORNERS)]
        near = np.flatnonzero(haversine_km(lats[venue], lons[venue], lats, lons) < 0.99)
        assert set(near) <= set(np.concatenate(cells))
        assert venue in cells[0]
        assert list(cells[0]) == sorted(cells[0], reverse=True)
