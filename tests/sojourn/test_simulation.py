import numpy as np
import polars as pl
import pytest

from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.errors import SojournError
from sojourn.models.core.geo import haversine_km
from sojourn.simulation import simulate

LOCAL_HOUR = (pl.col("time") + 60 * pl.col("utc_offset_minutes").cast(pl.Int64)) // 3600 % 24


@pytest.fixture(scope="module")
def simulation():
    return simulate(100_000, seed=3)


@pytest.fixture(scope="module")
def checkins(simulation):
    return simulation.checkins()


def km_from_home(checkins, simulation):
    both = checkins.join(simulation.homes(), on="user_id", suffix="_home")
    distances = haversine_km(*(both[name].to_numpy() for name in ("lat", "lon", "lat_home", "lon_home")))
    return both.with_columns(km=distances)


@pytest.mark.parametrize(("size", "users"), [(1, None), (2, 2), (77, None), (2_000, 1), (5_000, 5_000)])
def test_any_size_gives_exactly_that_many_distinct_checkins_in_time_order(size, users):
    checkins = simulate(size, users=users).checkins()
    assert checkins.schema == CHECKIN_SCHEMA
    assert len(checkins) == checkins.n_unique(["user_id", "time"]) == size
    assert checkins["time"].is_sorted()
    assert set(pl.from_epoch(checkins["time"]).dt.year()) <= {2023, 2024, 2025}


@pytest.mark.parametrize(("size", "users"), [(10, 11), (100_000, 1)])
def test_an_impossible_number_of_users_is_refused(size, users):
    with pytest.raises(SojournError, match="check-ins each"):
        simulate(size, users=users)


def test_the_seed_alone_decides_the_trace():
    assert simulate(3_000, seed=1).checkins().equals(simulate(3_000, seed=1).checkins())
    assert not simulate(3_000, seed=1).checkins().equals(simulate(3_000, seed=2).checkins())


def test_a_quarter_of_the_visits_are_withheld_and_none_of_those_is_published(simulation, checkins):
    withheld = simulation.withheld()
    assert len(withheld) / (len(withheld) + len(checkins)) == pytest.approx(0.25, abs=0.001)
    assert withheld.join(checkins, on=["user_id", "time"]).is_empty()


def test_a_venue_keeps_its_position_and_category(checkins):
    assert checkins.n_unique(["venue_id", "lat", "lon", "category"]) == checkins.n_unique("venue_id")


def test_users_and_venues_have_heavy_tails_as_in_real_traces(checkins):
    per_user, per_venue = (checkins[name].value_counts()["count"] for name in ("user_id", "venue_id"))
    assert per_user.mean() == pytest.approx(130, rel=0.02)
    assert per_user.quantile(0.99) > 8 * per_user.median()
    assert per_venue.quantile(0.99) > 8 * per_venue.median()
    assert 0.4 < 1 - checkins.n_unique(["user_id", "venue_id"]) / len(checkins) < 0.75


def test_venues_grow_with_the_trace(checkins):
    assert checkins.n_unique("venue_id") > 5 * simulate(10_000).checkins().n_unique("venue_id")


def test_nights_are_quiet_and_offices_fill_by_day_in_local_time(checkins):
    hours = checkins.with_columns(hour=LOCAL_HOUR)
    assert hours["hour"].is_between(1, 4).mean() < 0.05
    assert hours.filter(category="Office")["hour"].is_between(7, 16).mean() > 0.95


def test_home_checkins_are_at_the_true_home_of_those_who_share_it(simulation, checkins):
    at_home = km_from_home(checkins.filter(category="Home (private)"), simulation)
    assert at_home["km"].max() == 0
    assert at_home["checks_in_at_home"].all()


def test_tourists_are_seen_only_away_and_everybody_else_mostly_in_their_city(simulation, checkins):
    visits = km_from_home(checkins, simulation)
    assert visits.filter("tourist")["km"].min() > 500
    assert 0.9 < (visits.filter(~pl.col("tourist"))["km"] < 50).mean() < 1


def test_friends_share_more_venues_than_strangers_in_the_same_city(simulation, checkins):
    visited = dict(checkins.group_by("user_id").agg("venue_id").iter_rows())
    city = dict(simulation.homes().select("user_id", "city").iter_rows())
    friends = [pair for pair in simulation.friendships().rows() if city[pair[0]] == city[pair[1]]]
    shuffled = np.random.default_rng(0).permutation([second for _, second in friends])
    strangers = [(one, other) for (one, _), other in zip(friends, shuffled, strict=True) if one != other]

    def overlap(pairs):
        local = [pair for pair in pairs if city[pair[0]] == city[pair[1]]]
        return np.mean([len({*visited.get(one, ())} & {*visited.get(other, ())}) for one, other in local])

    assert overlap(friends) > 1.3 * overlap(strangers)
