"""Regions, user regions, both EMs and the median of friends, on planted locals and tourists."""

import numpy as np
import pytest

from sojourn.models.uhli.cramer_rao import accuracy, attractiveness_variance
from sojourn.models.uhli.ina_em import ina_em
from sojourn.models.uhli.la_em import first_guess, la_em
from sojourn.models.uhli.sphere import unit_vectors
from sojourn.models.uhli.user_regions import find_user_regions
from sojourn.models.uhli.weighted_median import smooth_with_friends, weighted_medians
from tests.lives import LISBON, OSLO, commuter, dataset_with_users, spot, tourist, town, visit


def user_regions_of(dataset):
    return find_user_regions(dataset, unit_vectors(dataset.interactions.venues))


def test_a_user_region_holds_the_span_days_and_range_of_one_user_in_one_region():
    places = [(0, LISBON), (0.1, spot(LISBON, 3)), (4, OSLO), (10, spot(LISBON, -2))]
    dataset, _ = dataset_with_users([visit("ana", day, 12, at, str(at)) for day, at in places])
    user_regions = user_regions_of(dataset)
    assert user_regions.span_days().tolist() == [10, 0]
    assert user_regions.rows["days"].tolist() == [2, 1]
    assert user_regions.rows["range_km"] == pytest.approx([5, 0], abs=0.01)


def test_a_road_of_venues_does_not_join_two_cities():
    rows = [visit("driver", 0, km / 60, spot(LISBON, km), f"stop{km}") for km in range(0, 201, 10)]
    rows += [visit(f"u{n}{km}", 0, 12, spot(LISBON, km), f"stop{km}") for n in range(20) for km in (0, 200)]
    dataset, users = dataset_with_users(rows)
    user_regions = user_regions_of(dataset)
    south, north = user_regions.rows["region"][user_regions.starts[[users["u00"], users["u0200"]]]]
    assert south != north


@pytest.mark.parametrize("city", [(-16.8, 180), (89.9, 0)], ids=["180 degrees", "pole"])
def test_a_city_on_a_seam_of_the_map_is_one_region(city):
    dataset, _ = dataset_with_users(
        [visit("ana", 0, km + 9, spot(city, 0, km), f"v{km}") for km in range(-8, 9)]
    )
    assert len(user_regions_of(dataset).rows) == 1


def test_la_em_tells_planted_locals_from_tourists_where_the_span_cannot():
    doubtful = commuter("newcomer", range(12)) + tourist("lingerer", 0) + tourist("lingerer", 9)
    dataset, users = dataset_with_users(town() + doubtful + commuter("other newcomer", range(30, 42)))
    user_regions = user_regions_of(dataset)
    localness = la_em(user_regions)
    assert first_guess(user_regions)[users["newcomer"]] == first_guess(user_regions)[users["lingerer"]]
    for name, user in users.items():
        local = name.startswith("local") or "newcomer" in name
        assert localness[user] == pytest.approx(float(local), abs=0.05), name


def test_a_city_of_locals_alone_is_not_split_into_locals_and_visitors():
    rows = [row for n in range(10) for row in commuter(f"u{n}", range(0, 60 + n, 3), north_km=(2, 20)[n % 2])]
    assert la_em(user_regions_of(dataset_with_users(rows)[0])).min() > 0.8


def test_ina_em_gives_landmarks_no_influence_and_corner_shops_all():
    random = np.random.default_rng(0)
    rows = [visit(f"u{n}", 0, 9, LISBON, f"corner{n // 2}") for n in range(40)]
    rows += [
        visit(f"u{n}", 1, k, LISBON, f"sight{k}")
        for n in range(40)
        for k in range(5)
        if random.random() < 0.7
    ]
    dataset, _ = dataset_with_users(rows)
    corner = dataset.interactions.venues["visitors"] == 2
    assert ina_em(user_regions_of(dataset)) == pytest.approx(corner.astype(float), abs=0.01)


def test_the_cramer_rao_bound_matches_the_scatter_of_simulated_estimates():
    random = np.random.default_rng(0)
    local = np.arange(600) < 400
    visited = random.random((300, 600)) < np.where(local, 0.3, 0.2)
    dataset, users = dataset_with_users(
        [visit(str(y), 0, x / 60, LISBON, f"v{x}") for x, y in np.argwhere(visited)]
    )
    localness = np.array([local[int(name)] for name in users], float)
    estimates = visited[:, local].sum(axis=1) / visited.sum(axis=1)
    assert attractiveness_variance(user_regions_of(dataset), localness).mean() == pytest.approx(
        estimates.var(), rel=0.2
    )


def test_friends_decide_for_an_unsure_user_by_venues_in_common():
    visited = {"unsure": "abc", "close": "abc", "slight": "a", "passing": "b", "stranger": "z"}
    rows = [visit(user, 0, ord(venue) % 24, LISBON, venue) for user, own in visited.items() for venue in own]
    rows += [visit(f"regular{n}", 0, 9, LISBON, "station") for n in range(30)]
    friends = [("unsure", name) for name in ("close", "slight", "passing", "stranger")]
    dataset, users = dataset_with_users(rows, [*friends, ("regular0", "regular1")])
    user_regions, localness = user_regions_of(dataset), np.full(len(users), 0.1)
    localness[[users["close"], users["regular1"]]] = 0.8

    revised = smooth_with_friends(user_regions, dataset.interactions.friends, localness)
    trust = accuracy(user_regions, localness)
    assert trust[users["unsure"]] < 0.5 < trust[users["regular0"]]
    assert [revised[users[name]] for name in ("unsure", "stranger", "regular0")] == [0.8, 0.1, 0.1]


def test_the_weighted_median_minimises_equation_15():
    random = np.random.default_rng(0)
    groups, values, weights = random.integers(20, size=90), random.random(90), random.integers(1, 6, 90)
    names, medians = weighted_medians(groups, values, weights)
    assert set(names) == set(groups)
    for name, median in zip(names, medians, strict=True):
        mine = groups == name
        costs = np.abs(np.append(median, values[mine])[:, None] - values[mine]) @ weights[mine]
        assert costs[0] == pytest.approx(costs.min())
