"""ALPM's experiment (section 5): how many withheld venues does each method recover?"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sojourn.evaluation.metrics import Outcomes, VenueScores, score_venues
from sojourn.evaluation.withholding import Split
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import EngineSettings, MethodName
from sojourn.methods import find_method
from sojourn.models.core.arrays import Keys
from sojourn.models.core.interactions import Dataset, build_dataset
from sojourn.models.core.keys import find_all, number
from sojourn.models.core.results import Pairs
from sojourn.streams.engine import examine
from sojourn.streams.homes import estimate_homes
from sojourn.streams.snapshot import Snapshot, first_snapshot, refit

PERCENTS = (5, 10, 15, 25, 50, 75)
TOPS = (5, 10, 15)
_BATCH_SIZE = 10_000


class VenueResult(NamedTuple):
    method: str
    published_percent: int
    top: int
    answered: float  # the share of pairs with a prediction
    scores: VenueScores


def compare_methods(
    split: Split, friendships: Keys, percent: int, methods: Sequence[MethodName]
) -> Iterator[VenueResult]:
    """Fit each method once, on the published check-ins alone, and score each of its configurations."""
    configurations = _configurations(build_dataset(split.published, friendships), methods)

    def run(label: str) -> Outcomes:
        snapshot, all_gaps = configurations[label]
        settings = EngineSettings(all_gaps=all_gaps, top=max(TOPS), withheld_share=1 - percent / 100)
        return outcomes_of(snapshot, settings, split)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, outcomes in zip(configurations, pool.map(run, configurations), strict=True):
            answered = float(np.mean(outcomes.listed > 0))
            yield from (
                VenueResult(name, percent, top, answered, score_venues(outcomes, top)) for top in TOPS
            )


def outcomes_of(snapshot: Snapshot, settings: EngineSettings, split: Split) -> Outcomes:
    listed, rank = np.zeros(len(split.closing), np.int64), np.zeros(len(split.pair), np.int64)
    for begin in range(0, len(split.closing), _BATCH_SIZE):
        closing = split.closing[begin : begin + _BATCH_SIZE]
        results = examine(split.published, closing, snapshot, settings)
        # The engine answers in time order, and only for gaps.
        pairs, _ = number(_keys(Pairs.between(split.published, closing - 1, closing)))
        gaps, ranking = find_all(pairs, _keys(results.pairs)), results.predictions.venues
        lists = np.zeros((len(closing), settings.top), np.uint64)
        lists[gaps], listed[begin + gaps] = ranking.suggestions["venue"], ranking.sizes

        hidden = slice(*np.searchsorted(split.pair, [begin, begin + len(closing)]))
        matches = lists[split.pair[hidden] - begin] == split.venue[hidden, None]
        rank[hidden] = (matches.argmax(axis=1) + 1) * matches.any(axis=1)
    turn = np.arange(len(split.pair)) - np.searchsorted(split.pair, split.pair) + 1
    return Outcomes(split.published.users_of(split.closing), listed, split.pair, turn, rank)


def _configurations(dataset: Dataset, methods: Sequence[MethodName]) -> dict[str, tuple[Snapshot, bool]]:
    """By label: the snapshot, and whether it answers for every pair."""
    found = {}
    for method in methods:
        snapshot = refit(first_snapshot(method), dataset, estimate_homes(dataset, method))
        for label, (model, all_gaps) in find_method(method).configurations(snapshot.model).items():
            if label in found:
                raise SojournError(f"--method: the comparison already has a row named {label!r}")
            found[label] = snapshot._replace(model=model), all_gaps
    return found


def _keys(pairs: Pairs) -> Keys:
    return pairs.ids()[:, 0].copy()
