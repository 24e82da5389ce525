import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from sojourn.models.alpm.hmm import Hmm, Trellis, baum_welch, viterbi

SIZES = [(2, 2, 30), (5, 4, 60), (16, 11, 10), (7, 20, 3000)]


def both_models(states, symbols, steps, **training):
    random = np.random.default_rng(steps)
    hmm = Hmm(
        random.dirichlet(np.ones(states)),
        random.dirichlet(np.ones(states), states),
        random.dirichlet(np.ones(symbols), states),
    )
    oracle = CategoricalHMM(states, n_features=symbols, init_params="", **training)
    oracle.startprob_, oracle.transmat_, oracle.emissionprob_ = (part.copy() for part in hmm)
    return hmm, oracle, random.integers(symbols, size=steps), Trellis.blank(states, symbols, steps)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("iterations", "tolerance"), [(1, 0.0), (6, 0.0), (200, 0.3)])
def test_baum_welch_learns_what_hmmlearn_learns(size, iterations, tolerance):
    hmm, oracle, observed, trellis = both_models(*size, n_iter=iterations, tol=tolerance)

    baum_welch(hmm, observed, trellis, iterations, tolerance)
    oracle.fit(observed[:, None])

    for ours, theirs in zip(hmm, (oracle.startprob_, oracle.transmat_, oracle.emissionprob_), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("size", [*SIZES, (3, 3, 1)])
def test_viterbi_finds_a_path_as_probable_as_that_of_hmmlearn(size):
    hmm, oracle, observed, trellis = both_models(*size)
    path = np.empty_like(observed)

    viterbi(hmm, observed, trellis, path)

    factors = [hmm.initial[path[:1]], hmm.transition[path[:-1], path[1:]], hmm.emission[path, observed]]
    assert np.log(np.concatenate(factors)).sum() == pytest.approx(
        oracle.decode(observed[:, None])[0], rel=1e-12
    )
