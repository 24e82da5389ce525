import numpy as np
import pytest
from numba import njit

from sojourn.models.fused.examples import RankingExamples, minibatch_of
from sojourn.models.fused.network.inference import evaluate, new_network_buffer
from sojourn.models.fused.network.optimizer import Minibatch, fine_tune, fit, random_network

FLOORS = np.array([0, 0.5, 0, 2] * 3, np.float32)


def forward(network, inputs):
    for layer in (network.first, network.second):
        inputs = np.maximum(inputs @ layer[:, :-1].T + layer[:, -1], 0)
    return inputs @ network.heads[:, :-1].T + network.heads[:, -1]


_evaluate = njit(lambda network, buffer: evaluate(network, buffer, 50))


@pytest.mark.parametrize("count", [1, 12, 13, 14, 15])
@pytest.mark.parametrize("sizes", [(8, 4, 2), (7, 5, 3)])
@pytest.mark.parametrize(("short", "common"), [(0, 0), (4, 4), (3, 2)], ids=["full", "in fours", "uneven"])
def test_the_compiled_network_is_the_plain_one_whatever_its_sizes_and_extents(count, sizes, short, common):
    random, floors = np.random.default_rng(0), np.resize(FLOORS, count)
    network = random_network(floors, sizes)._replace(centres=floors + 1, scales=floors + 2)
    network.first[:, -1] = network.second[:, -1] = 0.5
    buffer = new_network_buffer(network, 64)
    buffer.inputs[:] = 99  # left from an earlier gap
    # At powers of two the quick logarithm is exact.
    buffer.features[:] = 2.0 ** random.integers(1, 5, buffer.features.shape) - floors[:, None]
    buffer.common[:] = 4 - floors
    buffer.extents[:short], buffer.extents[count - common :] = 32, 0
    features = np.where(np.arange(64)[:, None] < buffer.extents, buffer.features.T, buffer.common)
    inputs = (np.where(floors, np.log2(features + floors), features) - network.centres) * network.scales

    _evaluate(network, buffer)
    assert buffer.scores.T[:50] == pytest.approx(forward(network, inputs)[:50], abs=1e-3)


def test_fine_tuning_follows_the_numerical_gradient_of_the_ranking_loss():
    network = random_network(FLOORS, (8, 4, 2))
    for layer in network[3:]:
        layer[:, -1] = 0.3  # so that no unit sits on its kink
    inputs = np.random.default_rng(1).normal(size=(7, len(FLOORS)))
    positive = np.arange(7) == 6
    mask = np.column_stack([np.ones(7, bool), np.arange(7) >= 4])
    minibatch = minibatch_of(RankingExamples(np.array([0, 3, 7]), inputs, positive, mask), np.arange(2))

    def loss(first):
        odds = np.exp(forward(network._replace(first=first), inputs))
        shares = (
            1 / (1 + odds[:3, 0].sum()),  # none of these
            odds[6, 0] / (1 + odds[3:, 0].sum()),
            odds[6, 1] / odds[4:, 1].sum(),
        )
        return -np.log(shares).sum()

    steps = 1e-6 * np.eye(network.first.size).reshape(-1, *network.first.shape)
    downhill = [loss(network.first - step) - loss(network.first + step) for step in steps]
    moved = (fine_tune(network, network, [minibatch]).first - network.first).ravel()
    assert moved / np.linalg.norm(moved) == pytest.approx(downhill / np.linalg.norm(downhill), abs=1e-3)


def test_fitting_learns_what_no_line_can():
    inputs = np.random.default_rng(2).normal(5, 3, (256, 4)).astype(np.float32)
    wanted = np.abs(inputs[:, :1] - 5) / 3
    minibatch = Minibatch(inputs, lambda scores: (scores - wanted) / len(wanted))
    network = fit(random_network(np.zeros(4, np.float32), (16, 8, 1)), inputs, [minibatch] * 600, 600)
    assert np.abs(forward(network, (inputs - network.centres) * network.scales) - wanted).mean() < 0.05
