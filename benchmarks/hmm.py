"""Baum-Welch followed by Viterbi, beside hmmlearn's faster implementation, on the same models."""

import argparse
import logging
import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from benchmarks.harness import print_table, ratio
from sojourn.models.alpm.hidden_states import ITERATIONS, OBSERVED, STATES
from sojourn.models.alpm.hmm import Hmm, Trellis, baum_welch, viterbi

# States, symbols and steps. The first is the model of one gap.
SIZES = [(STATES, OBSERVED + 1, OBSERVED), (16, 50, 500), (64, 200, 500), (16, 50, 20_000)]


def with_sojourn(start, observed):
    hmm, path = Hmm(*(part.copy() for part in start)), np.empty_like(observed)
    trellis = Trellis.blank(*hmm.emission.shape, len(observed))
    baum_welch(hmm, observed, trellis, ITERATIONS, -np.inf)
    viterbi(hmm, observed, trellis, path)
    return hmm.emission


def with_hmmlearn(start, observed):
    states, symbols = start.emission.shape
    hmm = CategoricalHMM(
        states, n_features=symbols, n_iter=ITERATIONS, tol=-np.inf, init_params="", implementation="scaling"
    )
    hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = (part.copy() for part in start)
    hmm.fit(observed[:, None]).decode(observed[:, None])
    return hmm.emissionprob_


def milliseconds(run, problem, budget):
    start, runs = time.thread_time(), 0
    while not runs or time.thread_time() - start < budget:
        run(*problem)
        runs += 1
    return (time.thread_time() - start) / runs * 1000


def compare(states, symbols, steps, budget):
    random = np.random.default_rng(0)
    rows = [random.dirichlet(np.ones(width), states) for width in (states, symbols)]
    problem = Hmm(random.dirichlet(np.ones(states)), *rows), random.integers(symbols, size=steps)
    np.testing.assert_allclose(with_sojourn(*problem), with_hmmlearn(*problem), atol=1e-8)
    ours, theirs = (milliseconds(run, problem, budget) for run in (with_sojourn, with_hmmlearn))
    return states, symbols, steps, ours, theirs, ratio(theirs, ours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2, help="CPU time to spend on each figure")
    budget = parser.parse_args().seconds
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print_table(
        f"{ITERATIONS} rounds of Baum-Welch, then Viterbi",
        ["States", "Symbols", "Steps", "Sojourn, ms", "hmmlearn, ms", "Speed-up"],
        [compare(*size, budget) for size in SIZES],
    )
