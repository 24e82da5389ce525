import numba
import numpy as np
import pytest
from haversine import haversine, haversine_vector

from sojourn.models.core.geo import E7, east_scale, flat_km, haversine_km
from sojourn.models.core.venues import VENUE


def test_distances_agree_with_the_haversine_package():
    starts, ends = np.random.default_rng(0).uniform((-90, -180), (90, 180), (2, 500, 2))
    starts[:4] = [(90, 0), (0, 179.9), (10, 20), (0, 0)]
    ends[:4] = [(-90, 0), (0, -179.9), (10, 20), (0, 180)]
    assert haversine_km(*starts.T, *ends.T) == pytest.approx(haversine_vector(starts, ends))


@pytest.mark.parametrize(
    ("start", "end"), [((59.9, 10.6), (60.1, 11.0)), ((-16.8, 179.9), (-16.9, -179.8)), ((0, 0), (0.2, 0))]
)
def test_flat_distances_are_within_a_hundredth_across_a_city(start, end):
    places = np.zeros(2, VENUE)
    places["lat_e7"], places["lon_e7"] = np.transpose([start, end]) * E7
    assert _flat(places) == pytest.approx(haversine(start, end), rel=0.01)


_flat = numba.njit(lambda places: flat_km(places[0], places[1], east_scale(places[0])))
