"""Run both experiments, and gather their figures into one document."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from sojourn.evaluation.homes import HomeResult, compare_homes
from sojourn.evaluation.venues import PERCENTS, VenueResult, compare_methods
from sojourn.evaluation.withholding import LEAST_VENUES, LEAST_VISITORS, thin, withhold
from sojourn.infra.core.trace import Trace
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import EvaluationSettings, MethodName
from sojourn.methods.registry import BUILT_IN, find_method

TOO_SPARSE = (
    f"no visit can be withheld: ALPM's protocol needs users with {LEAST_VENUES} venues or more, "
    f"and venues that {LEAST_VISITORS} of them have visited"
)


class Round(NamedTuple):
    """What was scored with one share of the check-ins published."""

    published_percent: int
    pairs: int
    hidden_venues: int


class Evaluation(NamedTuple):
    seed: int
    checkins: int  # after thinning, as are the users
    users: int
    scored_users: int
    rounds: list[Round]
    venues: list[VenueResult]
    homes: list[HomeResult]

    def labels(self) -> list[str]:
        """Of the rows that were scored on venues, in order."""
        return list(dict.fromkeys(result.method for result in self.venues))

    def document(self) -> dict[str, Any]:
        """The form that is written as JSON."""
        return self._asdict() | {
            "rounds": [round_._asdict() for round_ in self.rounds],
            "venues": [_flat(result) for result in self.venues],
            "homes": [result._asdict() for result in self.homes],
        }


def compared_methods(settings: EvaluationSettings) -> list[MethodName]:
    """The built-in ones, and the one that the settings add."""
    added = [] if settings.method is None else [find_method(settings.method).name]
    return list(dict.fromkeys([*BUILT_IN, *added]))


def evaluate(
    trace: Trace,
    true_homes: pl.DataFrame | None,
    settings: EvaluationSettings,
    advance: Callable[[int], None],
) -> Evaluation:
    """`advance` is told of each published share, in percent, once it is done."""
    methods = compared_methods(settings)
    homes = [] if true_homes is None else compare_homes(trace, true_homes, methods)
    thinned = thin(trace.trajectories)
    rounds: list[Round] = []
    venues: list[VenueResult] = []
    for percent in PERCENTS:
        split = withhold(thinned, percent, settings.sample, settings.seed)
        if len(split.pair):
            rounds.append(Round(percent, len(split.closing), len(split.pair)))
            venues += compare_methods(split, trace.friendships, percent, methods)
        advance(percent)
    if not venues and not homes:
        raise SojournError(TOO_SPARSE)
    users = len(thinned.users)
    return Evaluation(
        settings.seed, len(thinned.checkins), users, min(users, settings.sample), rounds, venues, homes
    )


def _flat(result: VenueResult) -> dict[str, Any]:
    fields = result._asdict()
    scores: dict[str, float] = fields.pop("scores")._asdict()
    return fields | scores
