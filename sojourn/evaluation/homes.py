"""UHLI's experiment (section V): how far from the true homes does each method land?"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from sojourn.evaluation.metrics import accuracy_within, average_error
from sojourn.infra.core.ids import keys_of
from sojourn.infra.core.trace import Trace
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import MethodName
from sojourn.methods import find_method
from sojourn.models.core.arrays import Floats
from sojourn.models.core.geo import KM_PER_MILE, haversine_km
from sojourn.models.core.interactions import build_dataset
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.homes.baselines import aver, night_rule
from sojourn.streams.homes import estimate_homes

BEST_PERCENTS = (20, 40, 60, 80, 100)
MILES = (1, 3, 5, 7, 9)


class HomeResult(NamedTuple):
    method: str
    users: int
    aed_miles: dict[int, float]  # by top-k%
    acc: dict[int, float]  # by miles


def compare_homes(trace: Trace, truth: pl.DataFrame, methods: Sequence[MethodName]) -> list[HomeResult]:
    """Score the users of `truth` (user_id, lat, lon) who have check-ins. No method sees it."""
    truth = truth.unique(maintain_order=True)
    if truth["user_id"].is_duplicated().any():
        raise SojournError("--homes gives a user two different homes; keep one for each")
    # A copy, since pinning moves check-ins and the other experiment must see them as they came.
    trajectories = trace.trajectories._replace(checkins=trace.trajectories.checkins.copy())
    dataset = build_dataset(trajectories, trace.friendships)
    users = find_all(dataset.interactions.user_table, keys_of(truth["user_id"].to_list()))
    users, truth = users[users != ABSENT], truth.filter(users != ABSENT)
    if truth.is_empty():
        raise SojournError("no user in --homes has a check-in; do the two files use the same ids?")

    def score(method: str, lat: Floats, lon: Floats) -> HomeResult:
        km = haversine_km(lat[users], lon[users], truth["lat"].to_numpy(), truth["lon"].to_numpy())
        errors = km / KM_PER_MILE
        aed = {percent: average_error(errors, percent) for percent in BEST_PERCENTS}
        return HomeResult(method, len(users), aed, {miles: accuracy_within(errors, miles) for miles in MILES})

    estimates = {find_method(name).homes_label or name: estimate_homes(dataset, name) for name in methods}
    return [
        *(score(label, homes.lat, homes.lon) for label, homes in estimates.items()),
        score("Aver", *aver(dataset)),
        score("night-rule", *night_rule(dataset)),
    ]
