import numpy as np
import pytest
from numba import njit

from sojourn.models.core.trajectories import CHECKIN, HOUR
from sojourn.models.fused.features.activity import TICK, activity_ratio, count_activity, trim_activity
from tests.traces import trace_of


@pytest.mark.parametrize(
    ("later_ticks", "expected"),
    [(range(100, 200), 1), ([199], 2 / 51), ([], 1)],
    ids=["as usual", "an outage", "a snapshot that lags"],
)
def test_the_activity_ratio_compares_a_gap_with_the_usual_rate(later_ticks, expected):
    rows = [("bo", tick * TICK, 0.0, 0.0, "x") for tick in [*range(100), *later_ticks]]
    ends = np.zeros(2, CHECKIN)
    ends["time"] = 99 * TICK, 149 * TICK
    assert _activity_ratio(count_activity(trace_of(rows).trajectories), ends) == pytest.approx(expected)


def test_a_checkin_dated_ahead_does_not_make_the_feed_look_idle():
    rows = [(user, tick * TICK, 0.0, 0.0, "x") for tick in range(100) for user in ("bo", "cy")]
    trajectories = trace_of([*rows, ("zed", 100 * TICK + 23 * HOUR, 0.0, 0.0, "x")]).trajectories
    ends = np.zeros(2, CHECKIN)
    ends["time"] = 99 * TICK, 149 * TICK
    assert trajectories.watermark() == 99 * TICK
    assert _activity_ratio(trim_activity(count_activity(trajectories), trajectories.watermark()), ends) == 1


_activity_ratio = njit(lambda activity, ends: activity_ratio(activity, ends[0], ends[1]))
