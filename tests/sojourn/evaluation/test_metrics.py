from math import log2

import numpy as np
import pytest

from sojourn.evaluation.metrics import Outcomes, accuracy_within, average_error, score_venues

# User 0 has two pairs and three hidden venues; user 1's one pair got no prediction; user 2 hid nothing.
OUTCOMES = Outcomes(
    user=np.array([0, 0, 1, 2]),
    listed=np.array([10, 4, 0, 10]),
    pair=np.array([0, 0, 1, 2]),
    turn=np.array([1, 2, 1, 1]),
    rank=np.array([4, 7, 1, 0]),
)


def test_scores_equal_the_equations_worked_by_hand():
    precision, recall = (2 / 9 + 0) / 2, (2 / 3 + 0) / 2

    assert score_venues(OUTCOMES, top=5)._asdict() == pytest.approx(
        {
            "precision": precision,
            "recall": recall,
            "f1": 2 * precision * recall / (precision + recall),
            "positional_rank": ((1 - (3 / 5 + 0) / 3) + 1) / 2,
            "mrr": (1 / 4 + 1) / 3 / 2,
            "dcg": (1 / log2(5) + 1) / 3 / 2,
        }
    )


def test_a_longer_list_finds_the_venue_ranked_lower():
    assert score_venues(OUTCOMES, top=10).recall == (1 + 0) / 2


def test_predicting_nothing_scores_zero_except_in_positional_rank():
    silent = OUTCOMES._replace(listed=np.zeros(4, int), rank=np.zeros(4, int))

    assert score_venues(silent, top=5) == (0, 0, 0, 1, 0, 0)


def test_positional_rank_stays_in_range_when_a_pair_hides_more_than_a_list_holds():
    outcomes = Outcomes(*np.array([[0], [5], [0], [40], [1]]))

    assert score_venues(outcomes, top=5).positional_rank == pytest.approx(1 - 4 / 5)


def test_home_metrics_equal_table_3_worked_by_hand():
    errors = np.array([9.0, 1.0, 0.5, 3.0, 100.0])

    assert [average_error(errors, percent) for percent in (1, 40, 100)] == [0.5, 0.75, 22.7]
    assert [accuracy_within(errors, miles) for miles in (1, 5)] == [0.2, 0.6]
