"""A discrete hidden Markov model: Baum-Welch and Viterbi (ALPM, section 4.3, equations 2 to 11).

Departures: each step's probabilities are rescaled, so that long sequences do not underflow, and
the distribution of the first state, which the paper leaves out, is learned with the rest.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, inner, kernel


class Hmm(NamedTuple):
    initial: Floats  # by state
    transition: Floats  # a: state by next state
    emission: Floats  # b: state by symbol

    @classmethod
    def blank(cls, states: int, symbols: int) -> "Hmm":
        return cls(np.zeros(states), np.zeros((states, states)), np.zeros((states, symbols)))


class Trellis(NamedTuple):
    """Working memory for sequences of up to a given length."""

    alpha: Floats  # step by state
    beta: Floats  # by state, for one step at a time
    ahead: Floats  # step by state: beta times the emission, one step later
    scale: Floats  # by step
    came_from: Ints  # step by state
    reverse: Floats  # the transitions, transposed so that the inner loops run along rows
    expected: Hmm  # counts

    @classmethod
    def blank(cls, states: int, symbols: int, steps: int) -> "Trellis":
        return cls(
            np.zeros((steps, states)),
            np.zeros(states),
            np.zeros((steps, states)),
            np.zeros(steps),
            np.zeros((steps, states), np.int64),
            np.zeros((states, states)),
            Hmm.blank(states, symbols),
        )


@kernel
def baum_welch(hmm: Hmm, observed: Ints, trellis: Trellis, iterations: int, tolerance: float) -> None:
    """Train the model in place, until its log-likelihood gains less than the tolerance."""
    previous = -np.inf
    for _ in range(iterations):
        likelihood = _forward(hmm, observed, trellis)
        _backward(hmm, observed, trellis)
        normalise(trellis.expected, hmm)
        if likelihood - previous < tolerance:
            return
        previous = likelihood


@kernel
def viterbi(hmm: Hmm, observed: Ints, trellis: Trellis, path: Ints) -> None:
    """Find the most probable states.

    Leaves in `trellis.alpha[t]` the relative probability of the best path to each state at step t.
    """
    best, states = trellis.alpha, len(hmm.initial)
    _begin(hmm, observed[0], best)
    for step in range(1, len(observed)):
        best[step] = 0
        for source in range(states):
            for state in range(states):
                through = best[step - 1, source] * hmm.transition[source, state]
                if through > best[step, state]:
                    best[step, state], trellis.came_from[step, state] = through, source
        _emit(hmm, observed[step], best, step)
    state = 0
    for other in range(states):
        if best[len(observed) - 1, other] > best[len(observed) - 1, state]:
            state = other
    for step in range(len(observed) - 1, -1, -1):
        path[step] = state
        state = trellis.came_from[step, state]


@inner
def normalise(counts: Hmm, hmm: Hmm) -> None:
    """Turn counts into probabilities (equations 10 and 11)."""
    _share(counts.initial, hmm.initial)
    for state in range(len(hmm.initial)):
        _share(counts.transition[state], hmm.transition[state])
        _share(counts.emission[state], hmm.emission[state])


@inner
def _forward(hmm: Hmm, observed: Ints, trellis: Trellis) -> float:
    """Equation 7. Returns the log-likelihood."""
    alpha, scale = trellis.alpha, trellis.scale
    scale[0] = _begin(hmm, observed[0], alpha)
    likelihood = np.log(scale[0])
    for step in range(1, len(observed)):
        _multiply(alpha[step - 1], hmm.transition, alpha[step])
        scale[step] = _emit(hmm, observed[step], alpha, step)
        likelihood += np.log(scale[step])
    return float(likelihood)


@inner
def _backward(hmm: Hmm, observed: Ints, trellis: Trellis) -> None:
    """Equation 8, and the expected counts of equation 9."""
    alpha, beta, ahead, expected = trellis.alpha, trellis.beta, trellis.ahead, trellis.expected
    states, last = len(beta), len(observed) - 1
    for source in range(states):
        for state in range(states):
            trellis.reverse[state, source] = hmm.transition[source, state]
    expected.emission[:], beta[:] = 0, 1

    for step in range(last, 0, -1):
        symbol, rescale = observed[step], 1 / trellis.scale[step]
        for state in range(states):
            expected.emission[state, symbol] += alpha[step, state] * beta[state]
            ahead[step - 1, state] = beta[state] * hmm.emission[state, symbol] * rescale
        _multiply(ahead[step - 1], trellis.reverse, beta)

    for source in range(states):
        expected.initial[source] = alpha[0, source] * beta[source]
        expected.emission[source, observed[0]] += expected.initial[source]
        _multiply(alpha[:last, source], ahead, expected.transition[source])
        for state in range(states):
            expected.transition[source, state] *= hmm.transition[source, state]


@inner
def _multiply(vector: Floats, matrix: Floats, product: Floats) -> None:
    """A row vector times a matrix. Four rows at a time, since storing the sums is what takes longest."""
    product[:] = 0
    spare = len(vector) % 4
    for row in range(spare):
        for column in range(len(product)):
            product[column] += vector[row] * matrix[row, column]
    for row in range(spare, len(vector), 4):
        a, b, c, d = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
        for column in range(len(product)):
            half = a * matrix[row, column] + b * matrix[row + 1, column]
            product[column] += half + c * matrix[row + 2, column] + d * matrix[row + 3, column]


@inner
def _begin(hmm: Hmm, symbol: int, weights: Floats) -> float:
    for state in range(len(hmm.initial)):
        weights[0, state] = hmm.initial[state]
    return _emit(hmm, symbol, weights, 0)


@inner
def _emit(hmm: Hmm, symbol: int, weights: Floats, step: int) -> float:
    """Weigh one step's states by the symbol, rescale them to a sum of 1, and return the old sum."""
    for state in range(len(hmm.initial)):
        weights[step, state] *= hmm.emission[state, symbol]
    return _share(weights[step], weights[step])


@inner
def _share(counts: Floats, shares: Floats) -> float:
    total = 0.0
    for count in counts:
        total += count
    rescale = 1 / total if total > 1e-300 else 0.0
    for index in range(len(counts)):
        shares[index] = counts[index] * rescale
    return total
