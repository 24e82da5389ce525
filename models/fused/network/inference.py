"""A small neural network with two hidden layers, evaluated on a block of cases at once.

Cases lie along the last axis and each gets the same arithmetic, so a case's score does not depend
on its neighbours, as it could with a BLAS.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, f32, inner, summing

# Blocks are worked through in whole vectors of this many cases.
LANES = 32


class Network(NamedTuple):
    """A feature enters as `(log2(feature + floor) - centre) * scale`, with no logarithm if its floor is 0.

    Each row of a layer is one unit: its weights, then its bias.
    """

    floors: Floats
    centres: Floats
    scales: Floats
    first: Floats
    second: Floats
    heads: Floats


class NetworkBuffer(NamedTuple):
    """Working memory: a column for each case.

    A feature is read for the first `extents[feature]` cases. For the rest it is `common[feature]`,
    which costs nothing.
    """

    features: Floats
    extents: Ints
    common: Floats
    baseline: Floats  # the inputs that `common` gives
    inputs: Floats  # less the baseline
    first: Floats
    second: Floats
    scores: Floats


def new_network_buffer(network: Network, cases: int) -> NetworkBuffer:
    def rows(like: Floats) -> Floats:
        """On a cache line's boundary, which NumPy does not promise: it makes the layers a third faster."""
        memory = np.zeros(len(like) * cases + 16, np.float32)
        return memory[-memory.ctypes.data % 64 // 4 :][: len(like) * cases].reshape(-1, cases)

    features = network.floors
    return NetworkBuffer(
        rows(features),
        extents=np.full(len(features), cases),
        common=np.zeros_like(features),
        baseline=np.zeros_like(features),
        inputs=rows(features),
        first=rows(network.first),
        second=rows(network.second),
        scores=rows(network.heads),
    )


@inner
def padded(cases: int) -> int:
    return (cases + LANES - 1) // LANES * LANES


@inner
def evaluate(network: Network, buffer: NetworkBuffer, cases: int) -> None:
    """Fill the first `cases` columns of `buffer.scores`."""
    width = padded(cases)
    for feature in range(len(network.floors)):
        _standardise(network, buffer, feature, min(buffer.extents[feature], width))
    _start(network.first, buffer.baseline, buffer.first, width)
    at = 0
    while at < len(buffer.inputs):
        extent = min(buffer.extents[at], width)
        if _starts_four_alike(buffer.extents, at):
            _add_four(network.first, buffer.inputs, at, buffer.first, extent)
            at += 4
        else:
            _add_one(network.first, buffer.inputs, at, buffer.first, extent)
            at += 1
    _layer(network.second, buffer.first, buffer.second, width)
    _layer(network.heads, buffer.second, buffer.scores, width)


@inner
def read_inputs(buffer: NetworkBuffer, case: int, inputs: Floats) -> None:
    """What the network was given for one case, to learn from."""
    for feature in range(len(inputs)):
        beyond = buffer.inputs[feature, case] if case < buffer.extents[feature] else f32(0)
        inputs[feature] = buffer.baseline[feature] + beyond


@inner
def _standardise(network: Network, buffer: NetworkBuffer, feature: int, width: int) -> None:
    floor, scale = network.floors[feature], network.scales[feature]
    values, inputs, common = buffer.features[feature], buffer.inputs[feature], buffer.common[feature]
    if floor == 0:
        for case in range(width):
            inputs[case] = (values[case] - common) * scale
    else:
        common = _log2(common + floor)
        for case in range(width):
            inputs[case] = (_log2(values[case] + floor) - common) * scale
    buffer.baseline[feature] = (common - network.centres[feature]) * scale


@inner
def _log2(value: float) -> float:
    """A float's bits, read as an integer, are its logarithm to within 0.09: close enough to learn from."""
    return f32(np.float32(value).view(np.int32)) * f32(2.0**-23) - f32(127)


@inner
def _layer(weights: Floats, inputs: Floats, outputs: Floats, width: int) -> None:
    for row in range(len(inputs)):
        values = inputs[row]
        for case in range(width):
            values[case] = max(values[case], f32(0))
    _start(weights, weights[0, :0], outputs, width)
    fours = len(inputs) // 4 * 4
    for at in range(0, fours, 4):
        _add_four(weights, inputs, at, outputs, width)
    for at in range(fours, len(inputs)):
        _add_one(weights, inputs, at, outputs, width)


@summing
def _start(weights: Floats, baseline: Floats, outputs: Floats, width: int) -> None:
    for unit in range(len(outputs)):
        own, values, total = weights[unit], outputs[unit], weights[unit, -1]
        for feature in range(len(baseline)):
            total += own[feature] * baseline[feature]
        for case in range(width):
            values[case] = total


@inner
def _starts_four_alike(extents: Ints, at: int) -> bool:
    return at + 4 <= len(extents) and extents[at] == extents[at + 1] == extents[at + 2] == extents[at + 3]


@inner
def _add_one(weights: Floats, inputs: Floats, at: int, outputs: Floats, width: int) -> None:
    if not width:
        return
    values = inputs[at]
    for unit in range(len(outputs)):
        sums, weight = outputs[unit], weights[unit, at]
        for case in range(width):
            sums[case] += weight * values[case]


@inner
def _add_four(weights: Floats, inputs: Floats, at: int, outputs: Floats, width: int) -> None:
    """Two units and four inputs at a time, so that the arithmetic outweighs the loads and stores."""
    if not width:
        return
    a, b, c, d = inputs[at], inputs[at + 1], inputs[at + 2], inputs[at + 3]
    for unit in range(0, len(outputs), 2):
        twin = min(unit + 1, len(outputs) - 1)
        left, right, u, v = outputs[unit], outputs[twin], weights[unit, at:], weights[twin, at:]
        ua, ub, uc, ud, va, vb, vc, vd = u[0], u[1], u[2], u[3], v[0], v[1], v[2], v[3]
        for case in range(width):
            xa, xb, xc, xd = a[case], b[case], c[case], d[case]
            left[case], right[case] = (
                left[case] + ua * xa + ub * xb + uc * xc + ud * xd,
                right[case] + va * xa + vb * xb + vc * xc + vd * xd,
            )
