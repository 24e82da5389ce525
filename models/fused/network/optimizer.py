"""Gradient descent on a network: from scratch for the shipped weights, and fine-tuning at each refit."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats
from sojourn.models.fused.network.inference import Network

_ADAM_RATE = 6e-3
_WEIGHT_DECAY = 0.3
_FINE_TUNING_RATE = 0.015
_DECAY_TO_SHIPPED = 0.002  # at each step, so that an odd week wears off
_MAX_GRADIENT_NORM = 5.0


class Minibatch(NamedTuple):
    inputs: Floats  # a row for each case
    gradient: Callable[[Floats], Floats]  # of the loss, given the scores


def random_network(floors: Sequence[float], sizes: tuple[int, int, int]) -> Network:
    """Random weights, and inputs that are not yet standardised."""
    random = np.random.default_rng(0)
    layers = (
        np.pad(random.normal(0, inputs**-0.5, (units, inputs)), ((0, 0), (0, 1))).astype(np.float32)
        for inputs, units in pairwise((len(floors), *sizes))
    )
    zeros = np.zeros(len(floors), np.float32)
    return Network(np.array(floors, np.float32), zeros, zeros + 1, *layers)


def fit(network: Network, sample: Floats, minibatches: Iterable[Minibatch], steps: int) -> Network:
    """Train a `random_network` by AdamW. `sample` is a spread of its inputs, to standardise them by."""
    centres = sample.mean(axis=0)
    # A rare feature has a tiny deviation, which must not blow its few values up.
    scales = 1 / (np.maximum(sample.std(axis=0), np.abs(sample - centres).max(axis=0) / 8) + 1e-3)
    layers = _layers(network)
    means, squares = [0 * layer for layer in layers], [0 * layer for layer in layers]
    for step, minibatch in zip(range(1, steps + 1), minibatches, strict=False):
        rate = _ADAM_RATE * min(step / 100, 1) * (1 - step / steps)
        gradients = _backpropagate(layers, minibatch._replace(inputs=(minibatch.inputs - centres) * scales))
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            layer -= rate * (mean / (np.sqrt(square) + 1e-8) + _WEIGHT_DECAY * layer)
    return Network(network.floors, centres, scales, *layers)


def fine_tune(network: Network, shipped: Network, minibatches: Iterable[Minibatch]) -> Network:
    """One small step, with the gradient clipped, for each minibatch."""
    layers = _layers(network)
    for minibatch in minibatches:
        gradients = _backpropagate(layers, minibatch)
        norm = np.sqrt(sum(np.square(gradient).sum() for gradient in gradients))
        rate = _FINE_TUNING_RATE * _MAX_GRADIENT_NORM / max(norm, _MAX_GRADIENT_NORM)
        for layer, gradient, anchor in zip(layers, gradients, _layers(shipped), strict=True):
            layer -= rate * gradient + _DECAY_TO_SHIPPED * (layer - anchor)
    return Network(network.floors, network.centres, network.scales, *layers)


def _layers(network: Network) -> list[Floats]:
    return [network.first.copy(), network.second.copy(), network.heads.copy()]


def _backpropagate(layers: list[Floats], minibatch: Minibatch) -> list[Floats]:
    activations = [minibatch.inputs]
    for layer in layers:
        outputs = activations[-1] @ layer[:, :-1].T
        outputs += layer[:, -1]
        activations.append(outputs if layer is layers[-1] else np.maximum(outputs, 0, out=outputs))
    error = minibatch.gradient(activations.pop())
    ones = np.ones(len(error), np.float32)
    gradients: list[Floats] = []
    for layer, below in zip(reversed(layers), reversed(activations), strict=True):
        gradients.insert(0, np.column_stack([error.T @ below, ones @ error]))
        if below is not minibatch.inputs:
            error = error @ layer[:, :-1]
            error *= below > 0
    return gradients
