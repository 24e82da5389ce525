from itertools import pairwise
from statistics import fmean

import numpy as np
import pytest
from haversine import haversine

from sojourn.models.alpm.model import Alpm
from sojourn.models.method import AlertSettings
from tests.models.alpm.towns import all_pairs, fitted, random_town
from tests.traces import trace_of

ALERTING = AlertSettings(threshold=0.99, absence_seconds=1, withheld_share=0.25)


def moves_of(trace):
    """(user, the two venues, seconds, km) for each pair."""
    users, starts, checkins = trace.trajectories
    for user, (begin, end) in zip(users, pairwise(starts), strict=True):
        for first, second in pairwise(checkins[begin:end]):
            km = haversine(*((end["lat_e7"] / 1e7, end["lon_e7"] / 1e7) for end in (first, second)))
            yield user, (first["venue"], second["venue"]), second["time"] - first["time"], km


@pytest.mark.parametrize("asked", [random_town(0), random_town(1, users=30, venues=50)], ids=["known", "new"])
def test_verdicts_equal_algorithm_1_written_as_loops(asked):
    known = list(moves_of(random_town(0)))
    speed = sum(km for *_, km in known) / sum(seconds for _, _, seconds, _ in known)
    expected, taken = [], []
    for user, ends, seconds, km in moves_of(asked):
        others = [time for other, venues, time, _ in known if venues == ends and other != user]
        expected.append(max(km / speed, fmean(others or [0])))
        taken.append(seconds)

    detections = fitted(random_town(0)).detect(asked.trajectories, all_pairs(asked), ALERTING)

    np.testing.assert_allclose(detections.expected_seconds, expected, rtol=1e-6)
    assert detections.shortlisted.tolist() == (np.array(taken) >= expected).tolist()
    assert detections.probability.tolist() == detections.shortlisted.tolist()


def test_taking_exactly_as_long_as_others_is_a_gap():
    rows = [(user, time, 0, 0, venue) for user in "uv" for time, venue in [(0, "a"), (600, "b")]]
    trace = trace_of(rows)

    detections = fitted(trace).detect(trace.trajectories, all_pairs(trace), ALERTING)

    assert (detections.expected_seconds.tolist(), detections.shortlisted.tolist()) == (
        [600, 600],
        [True, True],
    )


def test_before_any_refit_a_walking_pace_is_expected():
    trace = trace_of([("u", 0, 0, 0, "a"), ("u", 60, 0, 0.045, "b")])

    detections = Alpm.untrained().detect(trace.trajectories, all_pairs(trace), ALERTING)

    assert detections.expected_seconds[0] == pytest.approx(3600, rel=0.01)
    assert not detections.shortlisted[0]
