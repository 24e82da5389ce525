import numpy as np
import pytest
from numba import njit

from sojourn.models.fused.detector import Scored, decide, travel_seconds
from sojourn.models.fused.feed import TICK, bustle, follow
from sojourn.models.method import Alerting
from sojourn.models.trajectories import CHECKIN, HOUR
from tests.traces import trace_of

DEFAULT = Alerting(threshold=None, absence_seconds=48 * HOUR, withheld_share=0.25)
PAIRS = Scored(np.random.default_rng(0).normal(1, 1, 1000), np.tile([HOUR, 49 * HOUR], 500))


@pytest.mark.parametrize("share", [0.05, 0.25, 0.6])
def test_probabilities_average_the_withheld_share(share):
    probability, _ = decide(PAIRS, PAIRS, DEFAULT._replace(withheld_share=share))
    assert probability.mean() == pytest.approx(share, abs=0.002)


def test_the_likeliest_tenth_are_alerts_and_no_absence_is():
    probability, alert = decide(PAIRS, PAIRS, DEFAULT)
    short = PAIRS.seconds == HOUR
    assert alert.sum() == 99
    assert not alert[~short].any()
    assert probability[alert].min() > probability[short & ~alert].max()


def test_a_threshold_replaces_the_share():
    probability, alert = decide(PAIRS, PAIRS, DEFAULT._replace(threshold=0.3, absence_seconds=99 * HOUR))
    assert (alert == (probability >= 0.3)).all()


def test_travel_takes_minutes_across_a_street_and_hours_across_an_ocean():
    assert travel_seconds(np.array([0, 0.2, 8000])) == pytest.approx([0, 130, 10 * HOUR], rel=0.02)


@pytest.mark.parametrize(
    ("later_ticks", "expected"),
    [(range(100, 200), 1), ([199], 2 / 51), ([], 1)],
    ids=["as usual", "an outage", "a snapshot that lags"],
)
def test_bustle_compares_a_gap_with_the_usual_rate(later_ticks, expected):
    rows = [("bo", tick * TICK, 0.0, 0.0, "x") for tick in [*range(100), *later_ticks]]
    ends = np.zeros(2, CHECKIN)
    ends["time"] = 99 * TICK, 149 * TICK
    assert _bustle(follow(trace_of(rows).trajectories), ends) == pytest.approx(expected)


_bustle = njit(lambda feed, ends: bustle(feed, ends[0], ends[1]))
