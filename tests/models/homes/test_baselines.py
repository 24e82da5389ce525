import numpy as np
import pytest

from sojourn.models.homes.baselines import aver, night_rule
from tests.lives import dataset_with_users, visit


def test_aver_counts_each_venue_once():
    dataset, _ = dataset_with_users(
        [visit("ana", day, 9, (10, 20), "a") for day in range(3)] + [visit("ana", 4, 9, (12, 24), "b")]
    )
    assert np.ravel(aver(dataset)) == pytest.approx([11, 22])


def test_the_night_rule_goes_by_local_nights_and_then_by_all_visits():
    rows = [
        visit(user, day, 12, (1, 1), "office", offset=720) for user in ("owl", "lark") for day in range(3)
    ]
    rows += [visit("owl", 0, 23, (2, 2), "bar", offset=720), visit("lark", 0, 7, (3, 3), "gym", offset=720)]
    dataset, users = dataset_with_users(rows)
    lat, _ = night_rule(dataset)
    assert (lat[users["owl"]], lat[users["lark"]]) == (2, 1)
