import numpy as np
import pytest

from sojourn.models.core.geo import EARTH_KM, KM_PER_MILE
from sojourn.models.homes.placement import CONFIDENCE, density, place
from sojourn.models.homes.posterior import Posterior, keep_largest
from sojourn.models.homes.user_venues import USER_VENUE, UserVenues


def placed(east_km, mass, localness=1.0):
    """One user, with venues along the equator. `mass` is venue by width."""
    angles = np.array(east_km) / EARTH_KM
    rows = np.zeros(len(angles), USER_VENUE)
    rows["venue"] = np.arange(len(rows))
    user_venues = UserVenues(np.array([0, len(rows)]), rows, np.empty((len(rows), 0)))
    points = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    return place(Posterior(user_venues, np.array(mass, np.float32).T), points, np.array([localness]))


def test_two_hints_near_each_other_beat_a_stronger_lone_one():
    placement = placed([20, 0, 2], [[0, 0.4, 0, 0], [0, 0.3, 0, 0], [0, 0.3, 0, 0]])
    assert sorted(placement.ends[0]) == [1, 2]


def test_a_venue_that_is_probably_the_home_is_the_answer_with_a_tight_radius():
    placement = placed([0, 1], [[0, 0.05, 0.05, 0], [0.9, 0, 0, 0]])
    assert placement.ends[0].tolist() == [1, 1]
    assert placement.radius_km[0] < 0.1


def test_a_venue_that_may_be_the_home_is_the_answer_with_a_radius_that_holds_the_other_guess():
    placement = placed([0, 5], [[0, 0.4, 0, 0], [0.6, 0, 0, 0]])
    assert placement.ends[0].tolist() == [1, 1]
    assert 5 < placement.radius_km[0] < 6


def test_the_radius_is_within_a_mile_exactly_when_the_chance_of_a_mile_reaches_its_confidence():
    random, within = np.random.default_rng(0), []
    for _ in range(200):
        mass = random.dirichlet(np.full(8, 0.3)).reshape(2, 4)
        placement = placed(random.normal(0, 1, 2), mass, localness=random.uniform(0.75, 1))
        within.append(placement.radius_km[0] <= KM_PER_MILE)
        assert within[-1] == (placement.mile_mass.sum() >= CONFIDENCE)
    assert 20 < sum(within) < 180


def test_the_radius_grows_as_localness_falls():
    radii = [placed([0], [[0, 1, 0, 0]], localness).radius_km[0] for localness in (1, 0.85, 0.7, 0.1)]
    assert radii == sorted(radii)
    assert radii[1] < 2
    assert radii[2] > 500


def test_the_chance_within_a_mile_is_the_integral_of_the_density():
    east_km, mass = np.array([0, 1.0, 5.0]), np.array([[0, 0.3, 0.2, 0], [0, 0, 0.2, 0.1], [0, 0, 0.1, 0.1]])
    placement = placed(east_km, mass)
    step = 0.01
    x, y = np.mgrid[-2:2:step, -2:2:step]
    inside = np.hypot(x, y) < KM_PER_MILE
    x, y = x[inside] + east_km[placement.ends[0]].mean(), y[inside]
    sums = [own @ density((x - km) ** 2 + y**2).sum(axis=1) for km, own in zip(east_km, mass, strict=True)]
    assert placement.mile_mass == pytest.approx(np.array(sums) * step**2, rel=0.01)


def test_keep_largest_agrees_with_a_sort():
    values, kept = np.random.default_rng(0).random(40).astype(np.float32), np.empty(8, np.int64)
    keep_largest(np.array([0, 3, 10, 40]), values, np.array([0, 3, 3, 8]), kept)
    assert kept.tolist() == [*np.argsort(-values[:3]), *(10 + np.argsort(-values[10:])[:5])]
