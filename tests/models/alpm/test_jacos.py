import numpy as np
from scipy.spatial.distance import cdist

from sojourn.models.alpm.jacos import similar_users
from tests.models.alpm.towns import dense, random_town, town
from tests.traces import dataset_of


def test_neighbours_are_the_top_of_the_full_jacos_matrix():
    interactions = dataset_of(random_town(0, users=50, venues=150, checkins=500)).interactions
    counts = dense(interactions.visits, len(interactions.venues))
    cosine, jaccard = 1 - cdist(counts, counts, "cosine"), 1 - cdist(counts > 0, counts > 0, "jaccard")
    jacos = 2 * cosine * jaccard / np.maximum(cosine + jaccard, 1e-12)
    np.fill_diagonal(jacos, 0)

    neighbours = similar_users(interactions)

    for user, row in enumerate(jacos):
        entries = slice(*neighbours.starts[user : user + 2])
        np.testing.assert_allclose(neighbours.values[entries], np.sort(row[row > 0])[::-1][:20], rtol=1e-5)
        np.testing.assert_allclose(neighbours.values[entries], row[neighbours.columns[entries]], rtol=1e-5)


def test_at_a_busy_venue_each_user_is_compared_with_only_a_few_but_exactly():
    interactions = dataset_of(
        town({"a": (0, 0), "b": (1, 0)}, {f"u{user}": "ab" for user in range(100)})
    ).interactions

    neighbours = similar_users(interactions, most_visitors=8)

    assert set(np.diff(neighbours.starts)) == {7}
    np.testing.assert_allclose(neighbours.values, 1, rtol=1e-6)
