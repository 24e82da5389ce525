import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.alpm.rankers import Ranker, collaborative_filtering
from sojourn.models.alpm.variants import ALPM
from sojourn.models.core.keys import ABSENT
from tests.models.alpm.towns import dense, fitted, last_prediction, random_town, town

PLACES = {"a": (0, 0), "b": (1, 0), "x": (0.5, 0), "y": (2, 0)}


def test_entropy_is_that_of_scipy():
    interactions = fitted(random_town(0, venues=400)).interactions

    expected = entropy(dense(interactions.visits, len(interactions.venues)), base=2)
    np.testing.assert_allclose(venue_entropy(interactions), expected, atol=1e-6)


def test_entropy_distance_divides_entropy_by_the_mean_distance_to_the_ends():
    found = last_prediction(town(PLACES, {"me": "ab", "p": "xy", "q": "xy", "r": "y", "s": "y"}), "me")

    assert list(found)[:2] == ["x", "y"]
    assert [found[venue][0] for venue in "xy"] == pytest.approx([1 / 0.5, 2 / 1.5], rel=1e-3)


def test_entropy_distance_is_finite_when_both_ends_are_at_the_venue():
    assert last_prediction(town(PLACES, {"me": "aa", "p": "aa"}), "me")["a"][0] == pytest.approx(100)


def test_bayesian_inference_is_the_share_of_the_moves_from_the_start():
    trace = town(PLACES, {"me": "ab", "p": "ayayax", "q": "xy"})

    found = last_prediction(trace, "me", ALPM.ranked_by(Ranker.BAYESIAN_INFERENCE))

    assert {venue: score for venue, (score, _) in found.items()} == {"y": 0.5, "x": 0.25, "b": 0.25, "a": 0}


@pytest.mark.parametrize("ranker", [Ranker.USER_FILTERING, Ranker.FRIEND_FILTERING])
def test_collaborative_filtering_equals_equations_17_and_18_on_dense_matrices(ranker):
    model = fitted(random_town(0))
    interactions, users = model.interactions, len(model.interactions.user_table.keys)
    counts, friends = (
        dense(interactions.visits, len(interactions.venues)),
        dense(interactions.friends, users) > 0,
    )
    circle, influence = dense(model.statistics.neighbours, users) > 0, 1 - cdist(counts, counts, "cosine")
    if ranker == Ranker.FRIEND_FILTERING:
        mutual = (1.0 * friends @ friends.T) / np.maximum((friends[:, None] | friends).sum(axis=2), 1)
        influence = 0.9 * mutual + 0.1 * (1 - cdist(counts > 0, counts > 0, "jaccard"))
        circle = np.where(friends.any(axis=1, keepdims=True), friends, circle)
    weights = circle * influence

    votes = collaborative_filtering(
        interactions, model.statistics.neighbours, np.array([*range(users), ABSENT]), ranker
    )

    expected = weights @ (counts > 0) / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        dense(votes, len(interactions.venues)), [*expected, 0 * expected[0]], atol=1e-6
    )


def test_friends_and_similar_users_pull_their_own_venues_to_the_top():
    walks = {"me": "ab", "twin": "abx", "friend": "ay", "stranger": "xy"}
    trace = town(PLACES, walks, friends=[("me", "friend")])

    def unseen(ranker):
        return list(last_prediction(trace, "me", ALPM.ranked_by(ranker), "unseen"))

    assert (unseen(Ranker.USER_FILTERING), unseen(Ranker.FRIEND_FILTERING)) == (["x", "y"], ["y", "x"])
