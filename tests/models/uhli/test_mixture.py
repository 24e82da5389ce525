"""The sparse EM against the paper's equations, written out densely, loop by loop."""

from itertools import pairwise

import numpy as np
import pytest

from sojourn.models.core.arrays import Sparse, starts_of
from sojourn.models.uhli import mixture
from sojourn.models.uhli.mixture import Observations, fit_mixture, orient


def dense_round(seen, values, responsibilities):
    """One M-step and E-step (equations 12 and 11, or 18 and table I), and the log-likelihood."""
    features, items = seen.shape
    joint = np.zeros((2, items))
    for label, member in enumerate([responsibilities, 1 - responsibilities]):
        rates = np.zeros((features, values.max() + 1))
        for x in range(features):
            for y in range(items):
                rates[x, values[y]] += seen[x, y] * member[y] / member.sum()
        for y in range(items):
            joint[label, y] = member.mean()
            for x in range(features):
                joint[label, y] *= rates[x, values[y]] if seen[x, y] else 1 - rates[x].sum()
    return joint[0] / joint.sum(axis=0), np.log(joint.sum(axis=0)).sum()


def sparse(matrix):
    columns = np.nonzero(matrix)[1].astype(np.int32)
    return Sparse(starts_of(matrix.sum(axis=1)), columns, np.ones(len(columns), np.float32))


def one_region(seen):
    return Observations(sparse(seen), *(sparse(np.ones((1, size), bool)) for size in seen.shape))


def random_case(seed, values):
    random = np.random.default_rng(seed)
    return random.random((7, 30)) < 0.35, random.integers(values, size=30), random.uniform(0.2, 0.8, 30)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("values", [3, 1], ids=["LA-EM", "INA-EM"])
def test_each_round_matches_the_dense_em_and_the_likelihood_never_falls(seed, values):
    seen, value_of, start = random_case(seed, values)
    dense, likelihoods = start, []
    for _ in range(12):
        responsibilities = fit_mixture(one_region(seen), value_of, dense, rounds=1)
        dense, _ = dense_round(seen, value_of, dense)
        assert responsibilities == pytest.approx(dense, abs=1e-6)
        likelihoods.append(dense_round(seen, value_of, responsibilities)[1])
    assert all(later >= earlier - 1e-6 for earlier, later in pairwise(likelihoods))
    assert likelihoods[-1] > likelihoods[0] + 1


def test_a_whole_fit_stops_where_the_dense_em_does():
    seen, values, start = random_case(4, 3)
    dense = start
    for _ in range(mixture.ROUNDS):
        previous, (dense, _) = dense, dense_round(seen, values, dense)
        if np.abs(dense - previous).max() < mixture.TOLERANCE:
            break
    assert fit_mixture(one_region(seen), values, start) == pytest.approx(dense, abs=1e-5)


def test_regions_fitted_together_give_what_each_gives_alone():
    cases = [random_case(seed, 2) for seed in (5, 6)]
    (first, *_), (second, *_) = cases
    seen = np.block([[first, np.zeros_like(first)], [np.zeros_like(second), second]])
    regions = [sparse(np.eye(2, dtype=bool).repeat(size, axis=1)) for size in first.shape]
    values, start = (np.concatenate([case[part] for case in cases]) for part in (1, 2))
    alone = [fit_mixture(one_region(case[0]), *case[1:]) for case in cases]
    assert np.array_equal(
        fit_mixture(Observations(sparse(seen), *regions), values, start), np.concatenate(alone)
    )


def test_a_region_whose_first_class_has_the_lower_scores_is_flipped():
    responsibilities, scores = np.array([0.9, 0.2, 0.9, 0.2]), np.array([50.0, 1.0, 1.0, 50.0])
    assert orient(responsibilities, scores, np.array([0, 0, 1, 1])) == pytest.approx([0.9, 0.2, 0.1, 0.8])
