"""The sparse EM against the paper's equations, written out densely, loop by loop."""

from itertools import pairwise

import numpy as np
import pytest

from sojourn.models.core.arrays import Sparse, starts_of
from sojourn.models.uhli import mixture
from sojourn.models.uhli.mixture import Sightings, fit_mixture, orient


def dense_round(seen, kinds, beliefs):
    """One M-step and E-step (equations 12 and 11, or 18 and table I), and the log-likelihood."""
    witnesses, items = seen.shape
    joint = np.zeros((2, items))
    for label, member in enumerate([beliefs, 1 - beliefs]):
        rates = np.zeros((witnesses, kinds.max() + 1))
        for x in range(witnesses):
            for y in range(items):
                rates[x, kinds[y]] += seen[x, y] * member[y] / member.sum()
        for y in range(items):
            joint[label, y] = member.mean()
            for x in range(witnesses):
                joint[label, y] *= rates[x, kinds[y]] if seen[x, y] else 1 - rates[x].sum()
    return joint[0] / joint.sum(axis=0), np.log(joint.sum(axis=0)).sum()


def sparse(matrix):
    columns = np.nonzero(matrix)[1].astype(np.int32)
    return Sparse(starts_of(matrix.sum(axis=1)), columns, np.ones(len(columns), np.float32))


def one_region(seen):
    return Sightings(sparse(seen), *(sparse(np.ones((1, size), bool)) for size in seen.shape))


def random_case(seed, kinds):
    random = np.random.default_rng(seed)
    return random.random((7, 30)) < 0.35, random.integers(kinds, size=30), random.uniform(0.2, 0.8, 30)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kinds", [3, 1], ids=["LA-EM", "INA-EM"])
def test_each_round_matches_the_dense_em_and_the_likelihood_never_falls(seed, kinds):
    seen, kind_of, start = random_case(seed, kinds)
    dense, likelihoods = start, []
    for _ in range(12):
        beliefs = fit_mixture(one_region(seen), kind_of, dense, rounds=1)
        dense, _ = dense_round(seen, kind_of, dense)
        assert beliefs == pytest.approx(dense, abs=1e-6)
        likelihoods.append(dense_round(seen, kind_of, beliefs)[1])
    assert all(later >= earlier - 1e-6 for earlier, later in pairwise(likelihoods))
    assert likelihoods[-1] > likelihoods[0] + 1


def test_a_whole_fit_stops_where_the_dense_em_does():
    seen, kinds, start = random_case(4, 3)
    dense = start
    for _ in range(mixture.ROUNDS):
        previous, (dense, _) = dense, dense_round(seen, kinds, dense)
        if np.abs(dense - previous).max() < mixture.TOLERANCE:
            break
    assert fit_mixture(one_region(seen), kinds, start) == pytest.approx(dense, abs=1e-5)


def test_regions_fitted_together_give_what_each_gives_alone():
    cases = [random_case(seed, 2) for seed in (5, 6)]
    (first, *_), (second, *_) = cases
    seen = np.block([[first, np.zeros_like(first)], [np.zeros_like(second), second]])
    regions = [sparse(np.eye(2, dtype=bool).repeat(size, axis=1)) for size in first.shape]
    kinds, start = (np.concatenate([case[part] for case in cases]) for part in (1, 2))
    alone = [fit_mixture(one_region(case[0]), *case[1:]) for case in cases]
    assert np.array_equal(fit_mixture(Sightings(sparse(seen), *regions), kinds, start), np.concatenate(alone))


def test_a_region_whose_first_class_has_the_lower_marks_is_flipped():
    beliefs, marks = np.array([0.9, 0.2, 0.9, 0.2]), np.array([50.0, 1.0, 1.0, 50.0])
    assert orient(beliefs, marks, np.array([0, 0, 1, 1])) == pytest.approx([0.9, 0.2, 0.1, 0.8])
