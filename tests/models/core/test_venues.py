import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.models.core.geo import E7, km_between
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.venues import RADIUS_KM, find_venues
from tests.lives import LISBON, OSLO, spot
from tests.traces import dataset_of, trace_of


def visits(users, position, venue="x", first=100):
    return [(user, first + turn, *position, venue) for turn, user in enumerate(users)]


def venues_of(rows):
    """The visitors of each venue, by its position."""
    venues = dataset_of(trace_of(rows)).interactions.venues
    return {(venue["lat_e7"] / E7, venue["lon_e7"] / E7): venue["visitors"] for venue in venues}


def test_a_wrong_first_row_is_a_venue_of_its_own():
    rows = visits("z", OSLO, first=0) + visits("abc", LISBON)
    assert venues_of(rows) == {LISBON: 3, OSLO: 1}
    assert dataset_of(trace_of(rows)).interactions.venue_table.scattered_ids() == 1


@pytest.mark.parametrize("km", [0.001, 0.03, 0.15])
def test_one_user_cannot_pull_a_venue_away_from_the_others(km):
    assert venues_of(visits("z" * 50, spot(LISBON, km), first=0) + visits("ab", LISBON)) == {LISBON: 3}


@pytest.mark.parametrize("centre", [LISBON, (-16.8, 180.0)])
def test_positions_that_only_jitter_make_one_venue(centre):
    errors = np.random.default_rng(0).normal(0, 0.03, (200, 2))
    rows = [(f"u{n % 40}", n, *spot(centre, *error), "x") for n, error in enumerate(errors)]
    assert list(venues_of(rows).values()) == [40]


def test_a_known_id_at_a_new_place_is_an_unknown_venue():
    interactions = dataset_of(trace_of(visits("ab", LISBON))).interactions
    arrivals = trace_of([*visits("c", spot(LISBON, 0.1)), *visits("c", spot(LISBON, 1), first=200)])
    found = find_venues(interactions.venue_table, interactions.venues, arrivals.trajectories.checkins)
    assert found.tolist() == [0, ABSENT]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.floats(0, 1), st.floats(0, 1), st.sampled_from("xy")), min_size=1
    ),
    st.sampled_from([LISBON, (78.2, 15.6), (0.5, 179.995)]),
)
def test_every_checkin_is_near_its_venue_in_any_order_of_arrival(drawn, centre):
    rows = [
        (user, n, *spot(centre, north, east), venue) for n, (user, north, east, venue) in enumerate(drawn)
    ]
    trajectories, venue_of, interactions = dataset_of(trace_of(rows))
    assert (interactions.venues["venue"][venue_of] == trajectories.checkins["venue"]).all()
    assert km_between(interactions.venues[venue_of], trajectories.checkins).max() <= RADIUS_KM
    assert interactions.venues["checkins"].min() > 0
    assert np.array_equal(dataset_of(trace_of(rows[::-1])).interactions.venues, interactions.venues)
