"""A snapshot is an immutable, named model. A refit makes the next one from everything known."""

from typing import NamedTuple

import numpy as np

from sojourn.infra.settings import MethodName
from sojourn.infra.weights import shipped, weights_digest
from sojourn.models.alpm.model import Alpm
from sojourn.models.arrays import Keys
from sojourn.models.census import Survey
from sojourn.models.findings import Homes
from sojourn.models.fused.model import Fused, Weights
from sojourn.models.keys import mix
from sojourn.models.method import Method
from sojourn.models.privacy import protect


class Snapshot(NamedTuple):
    name: str
    method: MethodName
    model: Method


def first_snapshot(method: MethodName) -> Snapshot:
    """What serves until the first refit: no venues, and the weights that ship with the package."""
    model = Fused.untrained(shipped(Weights, "fused")) if method == "fused" else Alpm.untrained()
    return Snapshot(f"{method}-default", method, model)


def refit(previous: Snapshot, survey: Survey, homes: Homes) -> Snapshot:
    """`homes` are the latest estimates; their venues are kept out of other users' predictions."""
    model = previous.model.refit(survey, protect(survey.census, homes))
    return Snapshot(snapshot_name(previous.method, survey), previous.method, model)


def snapshot_name(method: MethodName, survey: Survey) -> str:
    venues = survey.census.venues
    digests: Keys = mix(mix(venues["venue"], venues["first_time"]), venues["checkins"])
    digest = int(np.bitwise_xor.reduce(digests)) ^ (weights_digest() if method == "fused" else 0)
    return f"{method}-{len(survey.venue_of)}-{digest >> 32:08x}"
