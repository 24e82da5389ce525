"""A small neural network with two hidden layers, evaluated on a block of cases at once.

Cases lie along the last axis and each gets the same arithmetic, so a case's score does not depend
on its neighbours, as it could with a BLAS.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats, Ints, f32, inner

# Blocks are worked through in whole vectors of this many cases.
LANES = 32


class Network(NamedTuple):
    """A signal enters as `(log2(signal + floor) - centre) * scale`, with no logarithm if its floor is 0.

    Each row of a layer is one unit: its weights, then its bias. Layers take inputs in fours.
    """

    floors: Floats
    centres: Floats
    scales: Floats
    first: Floats
    second: Floats
    heads: Floats


class Block(NamedTuple):
    """Working memory: a column for each case."""

    signals: Floats
    floored: Floats
    floored_bits: Ints  # the same memory
    inputs: Floats
    first: Floats
    second: Floats
    scores: Floats


def new_block(network: Network, cases: int) -> Block:
    def rows(like: Floats) -> Floats:
        return np.zeros((len(like), cases), np.float32)

    floored = np.zeros(cases, np.float32)
    layers = rows(network.floors), rows(network.first), rows(network.second), rows(network.heads)
    return Block(rows(network.floors), floored, floored.view(np.int32), *layers)


@inner
def padded(cases: int) -> int:
    return (cases + LANES - 1) // LANES * LANES


@inner
def evaluate(network: Network, block: Block, cases: int) -> None:
    """Fill `block.scores` for the first `cases` columns of `block.signals`."""
    width = padded(cases)
    for signal in range(len(network.floors)):
        _standardise(network, block, signal, width)
    _layer(network.first, block.inputs, block.first, width, f32(0))
    _layer(network.second, block.first, block.second, width, f32(0))
    _layer(network.heads, block.second, block.scores, width, f32(-np.inf))


@inner
def _standardise(network: Network, block: Block, signal: int, width: int) -> None:
    floor, centre, scale = network.floors[signal], network.centres[signal], network.scales[signal]
    values, inputs = block.signals[signal], block.inputs[signal]
    if floor == 0:
        for case in range(width):
            inputs[case] = (values[case] - centre) * scale
        return
    for case in range(width):
        block.floored[case] = values[case] + floor
    # A float's bits, read as an integer, are its logarithm to within 0.09: close enough to learn from.
    for case in range(width):
        inputs[case] = (f32(block.floored_bits[case]) * f32(2.0**-23) - f32(127) - centre) * scale


@inner
def _layer(weights: Floats, inputs: Floats, outputs: Floats, width: int, least: float) -> None:
    """Two units and four inputs at a time, so that the arithmetic outweighs the loads and stores."""
    for unit in range(0, len(outputs), 2):
        twin = min(unit + 1, len(outputs) - 1)
        left, right, u, v = outputs[unit], outputs[twin], weights[unit], weights[twin]
        for case in range(width):
            left[case], right[case] = u[-1], v[-1]
        for at in range(0, len(inputs), 4):
            a, b, c, d = inputs[at], inputs[at + 1], inputs[at + 2], inputs[at + 3]
            ua, ub, uc, ud = u[at], u[at + 1], u[at + 2], u[at + 3]
            va, vb, vc, vd = v[at], v[at + 1], v[at + 2], v[at + 3]
            for case in range(width):
                xa, xb, xc, xd = a[case], b[case], c[case], d[case]
                left[case], right[case] = (
                    left[case] + ua * xa + ub * xb + uc * xc + ud * xd,
                    right[case] + va * xa + vb * xb + vc * xc + vd * xd,
                )
        for case in range(width):
            left[case], right[case] = max(left[case], least), max(right[case], least)
