import numpy as np
import pytest

from sojourn.models.core.trajectories import CHECKIN, DAY, HOUR
from sojourn.models.fused.alerts import SAMPLE, SCORE, Samples, resample, screen, travel_seconds
from sojourn.models.method import AlertSettings
from tests.lives import LISBON, OSLO
from tests.models.alpm.towns import all_pairs
from tests.traces import dataset_of, trace_of

DEFAULT = AlertSettings(threshold=None, absence_seconds=48 * HOUR, withheld_share=0.25)


def scores_of(log_odds, chance=1.0, seconds=HOUR, travel=0):
    """The detector guesses that every hidden visit can be named, and the ranker says `chance`."""
    scores = np.zeros(len(log_odds), SCORE)
    scores["log_odds"] = scores["guess"] = log_odds
    scores["priority"] = log_odds + np.log(chance)
    scores["seconds"], scores["travel_seconds"] = seconds, travel
    return scores


def judged(scores, alerting=DEFAULT, sample=None):
    """Each pair's probability, and whether it is an alert."""
    samples = Samples.everywhere(scores if sample is None else sample)
    gap_scores = screen(scores, np.zeros(len(scores), CHECKIN), samples, alerting)
    return gap_scores.probability, is_alert(gap_scores, scores)


def is_alert(gap_scores, scores):
    return gap_scores.shortlisted & (
        np.exp(scores["priority"] - scores["log_odds"]) >= gap_scores.least_chance
    )


LOG_ODDS = np.random.default_rng(0).normal(1, 1, SAMPLE)
PAIRS = scores_of(LOG_ODDS, seconds=np.tile([HOUR, 49 * HOUR], SAMPLE // 2))


@pytest.mark.parametrize("share", [0.05, 0.25, 0.6])
def test_probabilities_average_the_withheld_share(share):
    probability, _ = judged(PAIRS, DEFAULT._replace(withheld_share=share))
    assert probability.mean() == pytest.approx(share, abs=0.003)


def test_the_likeliest_tenth_are_alerts_and_no_absence_is():
    probability, alert = judged(PAIRS)
    short = PAIRS["seconds"] == HOUR
    assert alert.mean() == pytest.approx(0.1, abs=0.003)
    assert not alert[~short].any()
    assert probability[alert].min() > probability[short & ~alert].max()


def test_gaps_whose_visit_can_be_named_are_preferred():
    chance = np.tile([0.9, 0.1], SAMPLE // 2)
    _, alert = judged(scores_of(LOG_ODDS, chance))
    assert alert.mean() == pytest.approx(0.1, abs=0.003)
    assert chance[alert].mean() > 0.75


def test_a_threshold_replaces_the_share():
    probability, alert = judged(PAIRS, DEFAULT._replace(threshold=0.3, absence_seconds=99 * HOUR))
    assert (alert == (probability >= 0.3)).all()


@pytest.mark.parametrize("threshold", [None, 0.0])
def test_an_alert_needs_five_minutes_more_than_the_way_takes(threshold):
    pairs = scores_of(np.full(4, 9.0), seconds=[299, 300, 1299, 1300], travel=[0, 0, 1000, 1000])
    _, alert = judged(pairs, DEFAULT._replace(threshold=threshold), sample=PAIRS)
    assert alert.tolist() == [False, True, False, True]


def test_travel_takes_minutes_across_a_street_and_hours_across_an_ocean():
    assert travel_seconds(np.array([0, 0.2, 8000])) == pytest.approx([0, 130, 10 * HOUR], rel=0.02)


def test_each_region_has_its_tenth_though_one_is_older_and_scores_higher():
    rows = [
        (f"{city}{step % 20}", first_day * DAY + step * HOUR, *city, f"venue{city}")
        for city, first_day in ((LISBON, 0), (OSLO, 900))
        for step in range(1000)
    ]
    trace = trace_of(rows)
    closing, checkins = all_pairs(trace), trace.trajectories.checkins
    in_lisbon = checkins["lat_e7"] < 5e8
    scores = scores_of(np.random.default_rng(1).normal(3 * in_lisbon, 1))
    samples = resample(Samples.everywhere(PAIRS), dataset_of(trace), closing, scores.take)
    alert = is_alert(screen(scores, checkins, samples, DEFAULT), scores)
    assert [alert[in_lisbon].mean(), alert[~in_lisbon].mean()] == pytest.approx([0.1, 0.1], abs=0.01)
