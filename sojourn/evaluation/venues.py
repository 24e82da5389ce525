"""ALPM's experiment (section 5): how many withheld venues does each method recover?"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sojourn.evaluation.metrics import Outcomes, VenueScores, score_venues
from sojourn.evaluation.withholding import Split
from sojourn.infra.settings import EngineSettings, MethodName
from sojourn.models.alpm import recipes
from sojourn.models.alpm.model import Alpm
from sojourn.models.alpm.rankers import Ranker
from sojourn.models.core.arrays import Keys
from sojourn.models.core.findings import Pairs
from sojourn.models.core.interactions import Dataset, build_dataset
from sojourn.models.core.keys import find_all, number
from sojourn.streams.engine import examine
from sojourn.streams.homes import estimate_homes
from sojourn.streams.snapshot import Snapshot, first_snapshot, refit

PERCENTS = (5, 10, 15, 25, 50, 75)
TOPS = (5, 10, 15)
_BATCH_SIZE = 10_000


class Contender(NamedTuple):
    recipe: recipes.Recipe | None  # None for the default method
    all_gaps: bool  # it answers for every pair, not only for those that it flags


CONTENDERS = {
    "fused": Contender(None, all_gaps=True),
    "fused-alerts": Contender(None, all_gaps=False),
    "ALPM": Contender(recipes.ALPM, all_gaps=False),
    "ALPM-AS": Contender(recipes.ALPM, all_gaps=True),
    "ALPM-FP": Contender(recipes.ALPM_FP, all_gaps=False),
    "ALPM-HMM": Contender(recipes.ALPM_HMM, all_gaps=False),
    "ALPM-UR": Contender(recipes.ALPM_UR, all_gaps=False),
    "ALPM-BI": Contender(recipes.ALPM.ranked_by(Ranker.BAYESIAN_INFERENCE), all_gaps=False),
    "ALPM-UCF": Contender(recipes.ALPM.ranked_by(Ranker.USER_FILTERING), all_gaps=False),
    "ALPM-FCF": Contender(recipes.ALPM.ranked_by(Ranker.FRIEND_FILTERING), all_gaps=False),
    "HLPL": Contender(recipes.HLPL, all_gaps=True),
    "most-visited": Contender(recipes.MOST_VISITED, all_gaps=True),
}


class VenueResult(NamedTuple):
    method: str
    published_percent: int
    top: int
    answered: float  # the share of pairs with a prediction
    scores: VenueScores


def compare_methods(split: Split, friendships: Keys, percent: int) -> Iterator[VenueResult]:
    """Fit each method once, on the published check-ins alone, and score every contender."""
    dataset = build_dataset(split.published, friendships)
    fused, paper = _fitted("fused", dataset), _fitted("paper", dataset)

    def run(contender: Contender) -> Outcomes:
        settings = EngineSettings(
            all_gaps=contender.all_gaps, top=max(TOPS), withheld_share=1 - percent / 100
        )
        if contender.recipe is None:
            return outcomes_of(fused, settings, split)
        assert isinstance(paper.model, Alpm)
        return outcomes_of(
            paper._replace(model=paper.model._replace(recipe=contender.recipe)), settings, split
        )

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name, outcomes in zip(CONTENDERS, pool.map(run, CONTENDERS.values()), strict=True):
            answered = float(np.mean(outcomes.listed > 0))
            yield from (
                VenueResult(name, percent, top, answered, score_venues(outcomes, top)) for top in TOPS
            )


def outcomes_of(snapshot: Snapshot, settings: EngineSettings, split: Split) -> Outcomes:
    listed, rank = np.zeros(len(split.closing), np.int64), np.zeros(len(split.pair), np.int64)
    for begin in range(0, len(split.closing), _BATCH_SIZE):
        closing = split.closing[begin : begin + _BATCH_SIZE]
        findings = examine(split.published, closing, snapshot, settings)
        # The engine answers in time order, and only for gaps.
        pairs, _ = number(_keys(Pairs.between(split.published, closing - 1, closing)))
        gaps, ranking = find_all(pairs, _keys(findings.pairs)), findings.predictions.venues
        lists = np.zeros((len(closing), settings.top), np.uint64)
        lists[gaps], listed[begin + gaps] = ranking.suggestions["venue"], ranking.sizes

        hidden = slice(*np.searchsorted(split.pair, [begin, begin + len(closing)]))
        matches = lists[split.pair[hidden] - begin] == split.venue[hidden, None]
        rank[hidden] = (matches.argmax(axis=1) + 1) * matches.any(axis=1)
    turn = np.arange(len(split.pair)) - np.searchsorted(split.pair, split.pair) + 1
    return Outcomes(split.published.users_of(split.closing), listed, split.pair, turn, rank)


def _fitted(method: MethodName, dataset: Dataset) -> Snapshot:
    return refit(first_snapshot(method), dataset, estimate_homes(dataset, method))


def _keys(pairs: Pairs) -> Keys:
    return pairs.ids()[:, 0].copy()
