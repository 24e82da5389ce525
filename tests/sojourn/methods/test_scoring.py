import numpy as np
import pytest

from sojourn import SojournError
from sojourn.methods import ABSENT, AlertSettings, Method
from sojourn.models.core.privacy import protect
from sojourn.models.core.trajectories import HOUR
from tests.models.alpm.towns import all_pairs, last_prediction, town
from tests.traces import dataset_of

# `h` is the host's home, where "me" has been a guest. Only the host goes to `s`.
TOWN = town(
    {letter: (0.1 * index, 0) for index, letter in enumerate("abhsx")},
    {"me": "hxax", "host": "ahahahahahahsxsxsbs", "p": "axb"},
)


class Popular(Method):
    """Scores every venue, with no thought for privacy."""

    def fit(self, dataset):
        return dataset.interactions.venues["checkins"]

    def score(self, checkins, gap):
        return dict(enumerate(checkins)) | {ABSENT: 99}


def fitted(**members):
    dataset, method = dataset_of(TOWN), type("Changed", (Popular,), members)("mine")
    return method.untrained().refit(dataset, protect(dataset.interactions))


@pytest.mark.parametrize(
    ("user", "venues", "unseen"), [("me", "axb", "b"), ("p", "axb", ""), ("host", "ahxsb", "")]
)
def test_lists_hold_the_best_venues_that_the_user_may_be_told_of(user, venues, unseen):
    lists = [last_prediction(TOWN, user, which=which, model=fitted()) for which in ("venues", "unseen")]
    assert [*map("".join, lists)] == [venues, unseen]


@pytest.mark.parametrize(
    ("threshold", "absence_hours", "alerts"), [(None, 2, False), (0.3, 2, True), (0.3, 0.5, False)]
)
def test_alerts_follow_the_threshold_and_the_absence(threshold, absence_hours, alerts):
    alerting = AlertSettings(threshold, absence_hours * HOUR, 0.25)
    scores = fitted(probability=lambda *_: 0.4).detect(TOWN.trajectories, all_pairs(TOWN), alerting)
    assert set(scores.shortlisted) == {alerts}


@pytest.mark.parametrize("scores", [{0: np.nan}, {5: 1}, {-2: 1}])
def test_an_impossible_score_is_refused(scores):
    with pytest.raises(SojournError, match="'mine' must give venue numbers and finite scores"):
        fitted(score=lambda *_: scores).predict(TOWN.trajectories, all_pairs(TOWN), 3)


@pytest.mark.parametrize("probability", [-0.1, 1.1, np.nan])
def test_an_impossible_probability_is_refused(probability):
    model = fitted(probability=lambda *_: probability)
    with pytest.raises(SojournError, match="outside 0 to 1"):
        model.detect(TOWN.trajectories, all_pairs(TOWN), AlertSettings(None, HOUR, 0.25))


def test_a_method_cannot_change_the_checkins():
    with pytest.raises(ValueError, match="read-only"):
        fitted(fit=lambda _, dataset: dataset.venue_of.sort())
    with pytest.raises(ValueError, match="read-only"):
        fitted(score=lambda _, __, gap: gap.checkins.sort()).predict(TOWN.trajectories, all_pairs(TOWN), 3)
