"""A snapshot is an immutable, named model. A refit makes the next one from everything known."""

from typing import NamedTuple

import numpy as np

from sojourn.infra.settings import MethodName
from sojourn.methods import find_method
from sojourn.models.core.arrays import Keys
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import mix
from sojourn.models.core.privacy import protect
from sojourn.models.core.results import Homes
from sojourn.models.method import Model


class Snapshot(NamedTuple):
    name: str
    method: MethodName
    model: Model


def first_snapshot(method: MethodName) -> Snapshot:
    """What serves until the first refit. It knows no venue."""
    return Snapshot(f"{method}-default", method, find_method(method).untrained())


def refit(previous: Snapshot, dataset: Dataset, homes: Homes) -> Snapshot:
    """`homes` are the latest estimates; their venues are kept out of other users' predictions."""
    model = previous.model.refit(dataset, protect(dataset.interactions, homes))
    return Snapshot(snapshot_name(previous.method, dataset), previous.method, model)


def snapshot_name(method: MethodName, dataset: Dataset) -> str:
    venues = dataset.interactions.venues
    digests: Keys = mix(mix(venues["venue"], venues["first_time"]), venues["checkins"])
    digest = int(np.bitwise_xor.reduce(digests)) ^ find_method(method).weights_digest()
    return f"{method}-{len(dataset.venue_of)}-{digest >> 32:08x}"
