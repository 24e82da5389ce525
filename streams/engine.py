"""The engine: synchronous, stateless, and the same under both drivers.

What it says about a gap depends only on that user's trajectory so far and on the snapshot, so the
size of a batch changes nothing.
"""

from typing import NamedTuple

import numpy as np

from sojourn.infra.settings import EngineSettings
from sojourn.models.core.arrays import Ints, distinct
from sojourn.models.core.results import NAMED_AMONG, Detections, GapResults, Pairs, Predictions
from sojourn.models.core.trajectories import HOUR, Trajectories, merge
from sojourn.models.method import AlertSettings
from sojourn.streams.snapshot import Snapshot


class Step(NamedTuple):
    """What a batch of arrivals changes."""

    trajectories: Trajectories  # the known check-ins and the new ones together
    added: Ints  # the rows of the new ones
    split: Pairs  # every pair that was consecutive and is no longer
    results: GapResults  # the gaps among the pairs that are now consecutive and were not before


def step(
    known: Trajectories,
    arrivals: Trajectories,
    snapshot: Snapshot,
    settings: EngineSettings,
    *,
    detect: bool = True,
) -> Step:
    """Take in arrivals, late ones and repeats included.

    `known` has the same users as `arrivals`. For each arrival it must hold the `HISTORY` stored
    check-ins before it and the one after it, where those exist, and any stored repeat of it.
    History is taken in with `detect` off, and gives no gap.
    """
    trajectories, added = merge(known, arrivals)
    users = trajectories.users_of(added)
    first, end = trajectories.starts[users], trajectories.starts[users + 1]
    closing = distinct(np.concatenate([added[added > first], added[added + 1 < end] + 1]))

    # A run of new rows with a known row on each side has split those two.
    opens_run = (np.diff(added, prepend=-2) > 1) | (added == first)
    ends_run = np.roll(opens_run, -1)
    before, after = added[opens_run] - 1, added[ends_run] + 1
    enclosed = (before >= first[opens_run]) & (after < end[ends_run])
    return Step(
        trajectories,
        added,
        split=Pairs.between(trajectories, before[enclosed], after[enclosed]),
        results=examine(trajectories, closing if detect else closing[:0], snapshot, settings),
    )


def examine(
    trajectories: Trajectories, closing: Ints, snapshot: Snapshot, settings: EngineSettings
) -> GapResults:
    """Score the pairs that these rows close, and predict the venues hidden in the gaps among them."""
    alerting = AlertSettings(settings.threshold, settings.absence_hours * HOUR, settings.withheld_share)
    gap_scores = snapshot.model.detect(trajectories, closing, alerting)
    ranked = np.flatnonzero(gap_scores.shortlisted | settings.all_gaps)
    ranked = ranked[np.lexsort([closing[ranked], trajectories.checkins["time"][closing[ranked]]])]
    predictions = snapshot.model.predict(trajectories, closing[ranked], max(settings.top, NAMED_AMONG))
    nameable = predictions.venues.chance_of_naming() >= gap_scores.least_chance[ranked]
    alert = gap_scores.shortlisted[ranked] & nameable

    kept = np.flatnonzero(alert | settings.all_gaps)
    gaps = ranked[kept]
    return GapResults(
        Pairs.between(trajectories, closing[gaps] - 1, closing[gaps]),
        Detections(gap_scores.probability[gaps], gap_scores.expected_seconds[gaps], alert[kept]),
        Predictions(*(ranking.take(kept, settings.top) for ranking in predictions)),
        np.full(len(gaps), snapshot.name, object),
    )
