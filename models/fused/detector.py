"""Score each pair: does it hide a visit, and would its prediction name the venue?"""

import numpy as np

from sojourn.models.alpm.pair_selection import expected_seconds
from sojourn.models.core.arrays import Floats, Ints, Rows, i64, kernel
from sojourn.models.core.geo import km_between
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.fused.alerts import SCORE, travel_seconds
from sojourn.models.fused.features.detection.endpoints import (
    DetectorContext,
    EndpointFeature,
    add_endpoint_features,
)
from sojourn.models.fused.features.detection.pair import add_pair_features
from sojourn.models.fused.features.detection.rhythm import PairBuffer, add_rhythm_features, new_pair_buffer
from sojourn.models.fused.features.table import table_through
from sojourn.models.fused.histories import Histories, histories_of
from sojourn.models.fused.network.inference import (
    Network,
    NetworkBuffer,
    evaluate,
    new_network_buffer,
    read_inputs,
)
from sojourn.models.fused.population import Population

DETECTION_FEATURES = table_through(EndpointFeature)
# The network's outputs, as log odds: that a visit is hidden, and that one would be among the first ten.
HIDES, NAMEABLE = 0, 1
_BLOCK = 128


def score(
    network: Network,
    population: Population,
    trajectories: Trajectories,
    closing: Ints,
    inputs: Floats | None = None,
) -> Rows:
    """Score the pairs that these rows close. `inputs`, if given, receives the network's, to learn from."""
    interactions = population.interactions
    opened, closed = trajectories.checkins.take(closing - 1), trajectories.checkins.take(closing)
    expected = expected_seconds(population.moves, interactions, trajectories, closing)
    if inputs is None:
        inputs = np.empty((0, len(network.floors)), np.float32)
    pairs = histories_of(interactions, trajectories, closing)
    outputs = np.empty((2, len(closing)), np.float32)
    context = DetectorContext(
        interactions.venue_table,
        interactions.venues,
        population.venue_stats,
        interactions.user_table.keys,
        population.companions,
        population.activity,
    )
    past, layers = new_pair_buffer(), new_network_buffer(network, _BLOCK)
    _score(network, context, pairs, expected, past, layers, outputs, inputs)

    scores = np.empty(len(closing), SCORE)
    scores["log_odds"] = outputs[HIDES]
    guess = outputs[HIDES] - np.logaddexp(0, -outputs[NAMEABLE], dtype=np.float64)
    scores["guess"] = scores["priority"] = guess
    scores["seconds"] = closed["time"] - opened["time"]
    scores["travel_seconds"] = travel_seconds(km_between(opened, closed))
    return scores


@kernel
def _score(
    network: Network,
    context: DetectorContext,
    pairs: Histories,
    expected: Floats,
    past: PairBuffer,
    layers: NetworkBuffer,
    outputs: Floats,
    inputs: Floats,
) -> None:
    for first in range(0, len(pairs.users), _BLOCK):
        cases = min(_BLOCK, len(pairs.users) - first)
        for case in range(cases):
            pair, features = first + case, layers.features[:, case]
            history = pairs.checkins[pairs.begins[pair] : pairs.ends[pair]]
            add_pair_features(features, history, expected[pair], context.activity)
            add_rhythm_features(features, history, past)
            add_endpoint_features(features, context, i64(pairs.users[pair]), history)
        evaluate(network, layers, cases)
        for case in range(cases):
            for head in range(len(outputs)):
                outputs[head, first + case] = layers.scores[head, case]
            if len(inputs):
                read_inputs(layers, case, inputs[first + case])
