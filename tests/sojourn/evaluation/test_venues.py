from collections import Counter

import numpy as np

from sojourn.evaluation import venues
from sojourn.evaluation.venues import compare_methods, outcomes_of
from sojourn.evaluation.withholding import split, withhold
from sojourn.infra.settings import EngineSettings
from sojourn.models.alpm.model import Alpm
from sojourn.models.alpm.variants import MOST_VISITED
from sojourn.models.core.interactions import build_dataset, no_friendships
from sojourn.models.method import Privacy
from sojourn.streams.snapshot import Snapshot
from tests.models.alpm.towns import random_town
from tests.traces import trace_of


def test_ranks_across_batches_equal_a_plain_count_of_visits(monkeypatch):
    monkeypatch.setattr(venues, "_BATCH_SIZE", 37)
    part = withhold(random_town(0).trajectories, 50, sample=20, seed=0)
    dataset = build_dataset(part.published, no_friendships())
    interactions = dataset.interactions
    everywhere = np.ones(len(interactions.venues), bool)
    public = Privacy(everywhere, ~everywhere, np.zeros(len(interactions.visits.columns), bool))
    snapshot = Snapshot("test", "paper", Alpm.untrained(MOST_VISITED).refit(dataset, public))
    expected = []
    for row, venue in zip(part.closing[part.pair], part.venue, strict=True):
        first = part.published.starts[part.published.users_of(row)]
        best = [
            venue for venue, _ in Counter(part.published.checkins["venue"][first : row + 1]).most_common(5)
        ]
        expected.append(best.index(venue) + 1 if venue in best else 0)

    outcomes = outcomes_of(snapshot, EngineSettings(all_gaps=True, top=5), part)

    assert set(expected) == {0, 1, 2, 3, 4, 5}
    assert outcomes.rank.tolist() == expected


def test_no_method_finds_a_venue_that_only_withheld_checkins_mention():
    walk = ["a", "secret", "b"] * 8
    rows = [
        (f"u{user}", 9000 * step, 0, 0.001 * len(v), v) for user in range(6) for step, v in enumerate(walk)
    ]
    whole = trace_of(rows).trajectories
    secret = np.arange(len(rows)) % 3 == 1

    def recalls(shown):
        results = compare_methods(
            split(whole, shown, np.ones(6, bool)), no_friendships(), 75, ["fused", "paper"]
        )
        return {result.method: result.scores.recall for result in results}

    assert set(recalls(~secret).values()) == {0}
    once_told = recalls(~secret | (np.arange(len(rows)) % len(walk) == 1))
    assert once_told["ALPM-AS"] == once_told["most-visited"] == once_told["fused"] == 1
