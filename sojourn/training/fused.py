"""Fit the detector and the ranker by withholding check-ins from traces and replaying the rest."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from sojourn.infra.core.trace import Trace
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import EngineSettings
from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, Rows, owners, spread, starts_of
from sojourn.models.core.keys import mix
from sojourn.models.core.results import NAMED_AMONG
from sojourn.models.fused.alerts import SAMPLE
from sojourn.models.fused.detector import score
from sojourn.models.fused.examples import RankingExamples, label_candidates, minibatch_of
from sojourn.models.fused.histories import histories_of
from sojourn.models.fused.model import Fused, Weights
from sojourn.models.fused.network.inference import Network
from sojourn.models.fused.network.optimizer import Minibatch, fit
from sojourn.models.fused.ranker import list_candidates
from sojourn.streams.replay import Replay
from sojourn.streams.snapshot import Snapshot

_SHARE = 0.25
# The share of each trace's users in each round. Thinned traces teach what a sparse feed is like.
_ROUNDS = (1.0, 1.0, 0.5, 0.25)
# From each trace in each round, so that a large one does not drown the others.
_PAIRS, _HIDDEN_VISITS = 30_000, 3_500
_DETECTOR_STEPS, _RANKER_STEPS = 12_000, 4000
_FEWEST_PAIRS, _FEWEST_EXAMPLES = 5_000, 200
_BLANK = Weights.blank()


class _Withheld(NamedTuple):
    published: Trace
    closing: Ints  # for each hidden visit, the published row that closes its gap
    venues: Keys


def fit_fused_weights(traces: Sequence[Trace]) -> Weights:
    everybody = [trace.trajectories for trace in traces]
    if sum(len(each.checkins) - len(each.users) for each in everybody) < _FEWEST_PAIRS:
        raise SojournError(f"training needs {_FEWEST_PAIRS:,} pairs of consecutive check-ins, or more")
    random = np.random.default_rng(1)
    rounds = [_thinned(trace, share, random) for share in _ROUNDS for trace in traces]
    examples = [
        part
        for trace in rounds
        for withhold in (_withhold_visits, _withhold_places)
        for part in _examples(withhold(trace, random), withhold is _withhold_visits, random)
    ]
    ranker = _fit_ranker(examples, random)
    pairs = [part for trace in rounds for part in _pairs(_withhold_visits(trace, random), ranker, random)]
    weights = _BLANK._replace(detector=_fit_detector(pairs, random), ranker=ranker)
    return weights._replace(sample=_sample(Fused.untrained(weights), traces, random))


def _thinned(trace: Trace, share: float, random: np.random.Generator) -> Trace:
    trajectories = trace.trajectories
    kept = random.permutation(len(trajectories.users)) < share * len(trajectories.users)
    return trace._replace(trajectories=trajectories.keep(np.flatnonzero(kept[owners(trajectories.starts)])))


def _withhold_visits(trace: Trace, random: np.random.Generator) -> _Withheld:
    return _withhold(trace, random.random(len(trace.trajectories.checkins)) < _SHARE)


def _withhold_places(trace: Trace, random: np.random.Generator) -> _Withheld:
    """Each user keeps quiet about every visit to some of their venues."""
    trajectories = trace.trajectories
    salted = mix(trajectories.users, random.integers(2**62, size=1))[owners(trajectories.starts)]
    return _withhold(trace, mix(salted, trajectories.checkins["venue"]) < _SHARE * 2.0**64)


def _withhold(trace: Trace, hidden: Bools) -> _Withheld:
    trajectories, kept, rows = trace.trajectories, np.flatnonzero(~hidden), np.flatnonzero(hidden)
    closing = np.searchsorted(kept, rows)
    user_of = np.concatenate([[-1], owners(trajectories.starts)[kept], [-1]])
    inside = (user_of[closing] == user_of[closing + 1]) & (user_of[closing] == trajectories.users_of(rows))
    published = trace._replace(trajectories=trajectories.keep(kept))
    return _Withheld(published, closing[inside], trajectories.checkins["venue"][rows[inside]])


def _replayed(trace: Trace, closing: Ints, weights: Weights = _BLANK) -> Iterator[tuple[Fused, Ints]]:
    """Each snapshot of a replay, with the places in `closing` of the pairs that it serves."""
    replay = Replay(trace, EngineSettings(), Snapshot("blank", "fused", Fused.untrained(weights)))
    for stretch in replay.stretches():
        yield cast(Fused, replay.snapshot.model), np.flatnonzero(np.isin(closing, stretch))


def _some_pairs(trace: Trace, most: int, random: np.random.Generator) -> Ints:
    closing = trace.trajectories.closing(np.arange(len(trace.trajectories.checkins)))
    return np.sort(random.permutation(closing)[:most])


def _pairs(
    withheld: _Withheld, ranker: Network, random: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """The detector's inputs, and its two targets. The ranker itself says how likely it is to be right."""
    published, hiding, _ = withheld
    closing = _some_pairs(published, _PAIRS, random)
    for model, served in _replayed(published, closing, _BLANK._replace(ranker=ranker)):
        features = np.empty((len(served), len(_BLANK.detector_features)), np.float32)
        score(_BLANK.detector, model.population, published.trajectories, closing[served], features)
        ranking = model.predict(published.trajectories, closing[served], NAMED_AMONG).venues
        yield features, np.column_stack([np.isin(closing[served], hiding), ranking.chance_of_naming()])


def _fit_detector(parts: list[tuple[Floats, Floats]], random: np.random.Generator) -> Network:
    inputs, targets = map(np.concatenate, zip(*parts, strict=True))

    def minibatch(chosen: Ints) -> Minibatch:
        def gradient(log_odds: Floats) -> Floats:
            errors: Floats = (1 / (1 + np.exp(-log_odds)) - targets[chosen]) / len(chosen)
            return errors

        return Minibatch(inputs[chosen], gradient)

    batches = random.integers(len(inputs), size=(_DETECTOR_STEPS, 1024))
    return fit(_BLANK.detector, inputs[::10], map(minibatch, batches), len(batches))


def _examples(
    withheld: _Withheld, train_venues_head: bool, random: np.random.Generator
) -> Iterator[RankingExamples]:
    chosen = np.sort(random.permutation(len(withheld.closing))[:_HIDDEN_VISITS])
    closing, venues = withheld.closing[chosen], withheld.venues[chosen]
    for model, served in _replayed(withheld.published, closing):
        gaps = histories_of(model.interactions, withheld.published.trajectories, closing[served])
        yield label_candidates(
            list_candidates(_BLANK.ranker, model.population, gaps),
            venues[served],
            train_venues_head=train_venues_head,
        )


def _fit_ranker(parts: list[RankingExamples], random: np.random.Generator) -> Network:
    starts, *columns = zip(*parts, strict=True)
    examples = RankingExamples(
        starts_of(np.concatenate([*map(np.diff, starts)])), *map(np.concatenate, columns)
    )
    if examples.positive.sum() < _FEWEST_EXAMPLES:
        raise SojournError("training needs more venues that are visited more than once")
    batches = random.integers(len(examples.starts) - 1, size=(_RANKER_STEPS, 96))
    minibatches = (minibatch_of(examples, chosen) for chosen in batches)
    return fit(_BLANK.ranker, examples.inputs[::50], minibatches, len(batches))


def _sample(model: Fused, traces: Sequence[Trace], random: np.random.Generator) -> Rows:
    """Ordinary pairs as a model scores them before any refit, to calibrate a feed with few of its own."""
    parts = [model.sample(trace.trajectories, _some_pairs(trace, SAMPLE, random)) for trace in traces]
    return spread(random.permutation(np.concatenate(parts)), SAMPLE)
