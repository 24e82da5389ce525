from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import radians

import numpy as np
import pytest

from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.privacy import protect
from sojourn.models.fused.candidates import RANKING_FEATURES
from sojourn.models.fused.detector import DETECTION_FEATURES, score
from sojourn.models.fused.features.activity import count_activity
from sojourn.models.fused.histories import histories_of
from sojourn.models.fused.network.optimizer import random_network
from sojourn.models.fused.population import fit_population
from sojourn.models.fused.ranker import list_candidates
from tests.lives import MONDAY
from tests.models.fused.features import detection_values, ranking_values
from tests.models.fused.features.example import FEED, FRIENDS, KNOWN, STRANGERS, VENUES
from tests.traces import dataset_of, trace_of

KM_PER_DEGREE = radians(EARTH_KM)


def northward(km):
    """Cells are counted from the south pole, and every size divides 10,000 km."""
    return (10_000 + km) / KM_PER_DEGREE - 90, 10


def eastward(km):
    """Across the date line, where a degree of longitude is half as long as at the equator."""
    return 60, (2 * (km - 2) / KM_PER_DEGREE) % 360 - 180


def trace(users, line):
    rows = [
        (user, MONDAY + round(hour * 3600), *line(VENUES[venue][1]), venue, VENUES[venue][0], 0)
        for user, checkins in users.items()
        for hour, venue in checkins.items()
    ]
    return trace_of(rows, FRIENDS)


@cache
def population(line):
    dataset, activity = dataset_of(trace(KNOWN, line)), count_activity(trace(FEED, line).trajectories)
    with ThreadPoolExecutor(1) as pool:
        fitted = fit_population(dataset, protect(dataset.interactions), activity, pool)
    return fitted._replace(activity=activity)  # as in a replay, which sees the feed up to each gap's end


def untransformed(table):
    """A network whose inputs are the features themselves."""
    return random_network([0] * len(table.names), (4, 4, 2))


@cache
def ranking_features(venue, closed_at=181, line=northward):
    ana = trace({"ana": FEED["ana"]}, line)
    closing = np.array([list(FEED["ana"]).index(closed_at)])
    gaps = histories_of(population(line).interactions, ana.trajectories, closing)
    found = list_candidates(untransformed(RANKING_FEATURES), population(line), gaps)
    row = trace(FEED, line).venues.of(found.venues).to_list().index(venue)
    return dict(zip(RANKING_FEATURES.names, found.inputs[row].tolist(), strict=True))


@cache
def detection_features(user):
    trajectories = trace({user: (FEED | STRANGERS)[user]}, northward).trajectories
    inputs = np.empty((1, len(DETECTION_FEATURES.names)), np.float32)
    closing = trajectories.starts[1:] - 1
    score(untransformed(DETECTION_FEATURES), population(northward), trajectories, closing, inputs)
    return dict(zip(DETECTION_FEATURES.names, inputs[0].tolist(), strict=True))


def close_to(expected):
    return pytest.approx(expected, rel=1e-4, abs=3e-5)


@pytest.mark.parametrize(
    ("table", "values"),
    [(RANKING_FEATURES, ranking_values), (DETECTION_FEATURES, detection_values)],
    ids=["ranking", "detection"],
)
def test_every_feature_has_an_expected_value_other_than_zero(table, values):
    """A row that nothing fills is zero."""
    assert [name for name in table.names if not any(values.EXPECTED.get(name, {}).values())] == []


@pytest.mark.parametrize("name", ranking_values.EXPECTED)
def test_a_ranking_feature_has_the_value_worked_by_hand(name):
    """A case is a candidate of the last gap, or a candidate and the hour at which another gap closed."""
    expected = ranking_values.EXPECTED[name]
    found = {case: ranking_features(*[case] if isinstance(case, str) else case)[name] for case in expected}
    assert found == close_to(expected)


@pytest.mark.parametrize("name", detection_values.EXPECTED)
def test_a_detection_feature_has_the_value_worked_by_hand(name):
    expected = detection_values.EXPECTED[name]
    assert {user: detection_features(user)[name] for user in expected} == close_to(expected)


@pytest.mark.parametrize("name", [name for name in ranking_values.EXPECTED if name.startswith("distance.")])
def test_distances_are_the_same_from_west_to_east_across_the_date_line(name):
    expected = ranking_values.EXPECTED[name]
    assert {venue: ranking_features(venue, line=eastward)[name] for venue in expected} == close_to(expected)
