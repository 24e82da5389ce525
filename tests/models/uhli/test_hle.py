import numpy as np
import pytest
from haversine import Unit, haversine
from scipy.optimize import minimize

from sojourn.models.core.arrays import Sparse
from sojourn.models.core.geo import E7
from sojourn.models.core.venues import VENUE
from sojourn.models.uhli.hle import hle
from sojourn.models.uhli.sphere import degrees_of, unit_vectors


def home_of(positions, influence):
    venues = np.zeros(len(positions), VENUE)
    venues["lat_e7"], venues["lon_e7"] = np.transpose(positions) * E7
    row = Sparse(
        np.array([0, len(venues)]), np.arange(len(venues), dtype=np.int32), np.ones(len(venues), "f4")
    )
    vectors, radius_km = hle(row, np.array([0]), unit_vectors(venues), np.array(influence, float))
    return np.ravel(degrees_of(vectors)), radius_km[0]


@pytest.mark.parametrize(
    "positions",
    [
        [(40.7, -74.0), (40.8, -73.9), (40.6, -73.8), (40.9, -74.2)],
        [(89.5, 0), (89.2, 100), (89.7, -170), (89.4, -80)],
        [(-90, 0), (-89.5, 30), (-89.8, -150), (-89.9, 180)],
        [(-16.8, 179.9), (-16.6, -179.7), (-16.9, 180), (-16.7, -179.9)],
        [(51.5, 0), (35.7, 139.7), (-33.9, 151.2), (1.3, 103.8)],
    ],
    ids=["a city", "north pole", "south pole", "180 degrees", "continents"],
)
def test_the_closed_form_is_the_numerical_optimum(positions):
    influence = [0.9, 0.3, 1.0, 0.6]

    def objective(home):
        angles = [haversine(home, venue, Unit.RADIANS, normalize=True) for venue in positions]
        return np.dot(influence, np.sin(np.array(angles) / 2) ** 2)

    searches = [minimize(objective, start, method="Nelder-Mead", tol=1e-11) for start in positions]
    optimum = min(searches, key=lambda search: search.fun).x
    assert haversine(home_of(positions, influence)[0], optimum, normalize=True) < 0.01


def test_a_user_of_popular_venues_alone_still_gets_a_home():
    home, _ = home_of([(0, 10.0), (0, 10.2)], [0, 0])
    assert home == pytest.approx([0, 10.1])


def test_scattered_venues_give_a_wider_radius():
    assert home_of([(0, 0), (0, 0.5)], [1, 1])[1] > home_of([(0, 0), (0, 0.01)], [1, 1])[1] > 1
