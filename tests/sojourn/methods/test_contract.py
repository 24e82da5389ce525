"""What every method must do. It runs on all that are installed, and on the example in the docs."""

from functools import cache

import numpy as np
import polars as pl
import pytest

from sojourn.infra.core.trace import build_trace
from sojourn.infra.files.npz import dump_arrays, load_arrays
from sojourn.infra.records import gap_ids, result_records
from sojourn.infra.settings import EngineSettings
from sojourn.methods import HISTORY, AlertSettings, Reason, find_method, method_names
from sojourn.models.core.arrays import owners
from sojourn.models.core.privacy import protect
from sojourn.models.core.trajectories import HOUR
from sojourn.models.core.venues import find_venues
from sojourn.simulation import simulate
from sojourn.streams.homes import estimate_homes
from sojourn.streams.replay import Replay
from sojourn.streams.snapshot import first_snapshot, refit
from tests.models.alpm.towns import all_pairs, last_prediction, random_town, town
from tests.traces import dataset_of, trace_of

pytestmark = [
    pytest.mark.usefixtures("example"),
    pytest.mark.parametrize("method", dict.fromkeys([*method_names(), "next-stop"])),
]

WORLD = simulate(1500, users=25, venues=150)
ALERTING = AlertSettings(None, 48 * HOUR, 0.25)
CLOSE = {letter: (0.1 * index, 0) for index, letter in enumerate("abhsx")}
# `h` is the host's home, where "me" has been a guest, and only the host goes to `s`.
HOST = {"me": "hxax", "host": "ahahahahahahsxsxsb", "p": "ax"}


def fitted(method, *traces):
    """The model after a refit on each trace, then each other model that `evaluate` makes of it."""
    snapshot = first_snapshot(method)
    for dataset in map(dataset_of, traces):
        snapshot = refit(snapshot, dataset, estimate_homes(dataset, method))
    others = (one.model for one in find_method(method).configurations(snapshot.model).values())
    return [snapshot.model, *(model for model in others if model is not snapshot.model)]


def answers(model, trajectories, closing):
    """All that the model says of each pair."""
    scores, lists = model.detect(trajectories, closing, ALERTING), model.predict(trajectories, closing, 5)
    return [
        [part[gap].item() for part in scores]
        + [ranking.suggestions[gap, : ranking.sizes[gap]].tobytes() for ranking in lists]
        for gap in range(len(closing))
    ]


@cache
def replayed(method, size=None, checkins=None):
    """Every gap and its prediction, for the trace or for its first few check-ins."""
    trace = build_trace(WORLD.checkins()[:checkins], WORLD.friendships())
    replay = Replay(trace, EngineSettings(method=method, all_gaps=True))
    records = (
        result_records(batch.results, trace.users.of, trace.venues.of) for batch in replay.batches(size)
    )
    return pl.concat(gaps.hstack(found.select("venues", "unseen")) for gaps, found in records).to_dicts()


@pytest.mark.parametrize("size", [3, 37, 200])
def test_batch_size_changes_nothing_in_a_replay(method, size):
    assert replayed(method, size) == replayed(method)


@pytest.mark.parametrize("checkins", [333, 1200])
def test_later_checkins_change_nothing_in_a_replay(method, checkins):
    early = replayed(method, checkins=checkins)
    assert len(early) > checkins - 26
    assert early == replayed(method)[: len(early)]


def test_snapshots_follow_the_trace_as_it_grows(method):
    first, *later = dict.fromkeys(gap["model"] for gap in replayed(method))
    sizes = [int(name.split("-")[-2]) for name in later]
    assert sizes == sorted(sizes)
    assert 1250 <= sizes[-1] < 1500
    assert first == f"{method}-default"


def test_the_alerts_are_the_same_however_much_is_emitted(method):
    trace = build_trace(WORLD.checkins(), WORLD.friendships())
    batches = Replay(trace, EngineSettings(method=method, top=1)).batches()
    alerts = pl.concat(gap_ids(batch.results.pairs) for batch in batches).to_list()
    assert alerts == [gap["id"] for gap in replayed(method) if gap["alert"]]


def test_probabilities_are_in_range_and_no_venue_is_likelier_than_its_gap(method):
    for gap in replayed(method):
        assert 0 <= gap["probability"] <= 1
        assert gap["expected_seconds"] >= 0
        venues, unseen = (
            {v["venue_id"]: v["probability"] for v in gap[name]} for name in ("venues", "unseen")
        )
        assert all(unseen[venue] == venues[venue] for venue in unseen.keys() & venues.keys())
        for listed in (venues, unseen):
            given = [probability for probability in listed.values() if probability is not None]
            assert given == sorted(given, reverse=True)
            assert all(0 <= probability <= gap["probability"] + 1e-4 for probability in given)


def test_answers_are_the_same_alone_and_in_any_batch(method):
    asked = random_town(1, users=28, venues=45, checkins=200)
    closing = np.random.default_rng(0).permutation(all_pairs(asked))
    for model in fitted(method, random_town(0)):
        alone = [answers(model, asked.trajectories, row)[0] for row in closing[:, None]]
        assert answers(model, asked.trajectories, closing) == alone


def test_nothing_outside_the_history_of_a_gap_is_read(method):
    trace, row = random_town(0, users=4, venues=600, checkins=4 * (HISTORY + 150)), HISTORY + 50
    window = trace.trajectories.keep(np.arange(row + 1 - HISTORY, row + 1))
    for model in fitted(method, trace):
        whole = answers(model, trace.trajectories, np.array([row]))
        assert whole == answers(model, window, np.array([HISTORY - 1]))


def test_a_stored_model_answers_the_same(method):
    trace = random_town(0)
    early = trace.trajectories.keep(np.flatnonzero(trace.trajectories.checkins["time"] < 5e6))
    model = fitted(method, trace._replace(trajectories=early), trace)[0]

    loaded = load_arrays(type(first_snapshot(method).model), dump_arrays(model))

    question = trace.trajectories, all_pairs(trace)
    assert answers(loaded, *question) == answers(model, *question)


def test_no_data_and_no_pairs_are_no_error(method):
    trace = random_town(0, checkins=100)
    for model in (*fitted(method), *fitted(method, trace_of([]))):
        assert len(answers(model, trace.trajectories, all_pairs(trace))) == len(all_pairs(trace))
        assert not model.predict(trace.trajectories, all_pairs(trace), 3).unseen.sizes.any()
    for model in fitted(method, trace):
        assert answers(model, trace.trajectories, all_pairs(trace)[:0]) == []


@pytest.mark.parametrize("top", [1, 7])
def test_lists_hold_distinct_known_venues_best_first(method, top):
    trace = random_town(0)
    closing, known = all_pairs(trace), set(trace.trajectories.checkins["venue"].tolist())
    for model in fitted(method, trace):
        predictions = model.predict(trace.trajectories, closing, top)
        assert predictions.venues.sizes.any()
        for ranking in predictions:
            assert ranking.suggestions.shape == (len(closing), top)
            for size, row in zip(ranking.sizes, ranking.suggestions, strict=True):
                assert len(known.intersection(row["venue"][:size].tolist())) == size
                assert (np.diff(row["score"][:size]) <= 0).all()
                assert (row["reason"] < len(Reason)).all()


def test_unseen_leaves_out_venues_visited_before_and_since_the_refit(method):
    asked = town(CLOSE, {"me": "h" + "ab" * HISTORY + "sab", "p": "x"})  # `h` lies before the history
    for model in fitted(method, town(CLOSE, {"me": "h", "p": "abhsxax", "q": "abhsxas", "r": "ah"})):
        assert set(last_prediction(asked, "me", which="unseen", model=model)) <= {"x"}


@pytest.mark.parametrize("user", ["me", "p", "newcomer"])
def test_a_hosts_home_and_a_strangers_only_venue_are_never_suggested(method, user):
    asked = town(CLOSE, HOST | {"newcomer": "xaxa"})
    for model in fitted(method, town(CLOSE, HOST)):
        for which in ("venues", "unseen"):
            assert not set(last_prediction(asked, user, which=which, model=model)) & set("hs")


def test_no_list_in_a_simulated_town_breaks_the_privacy_rules(method):
    trace = build_trace(WORLD.checkins(), WORLD.friendships())
    dataset, closing = dataset_of(trace), all_pairs(trace)
    privacy = protect(dataset.interactions, estimate_homes(dataset, method))
    interactions, users = dataset.interactions, trace.trajectories.users_of(closing)
    allowed = np.tile(privacy.shared, (len(trace.trajectories.users), 1))
    allowed[owners(interactions.visits.starts), interactions.visits.columns] = ~privacy.barred
    assert privacy.homes.any()

    for model in fitted(method, trace):
        for ranking in model.predict(trace.trajectories, closing, 20):
            venues = find_venues(interactions.venue_table, interactions.venues, ranking.listed())
            assert allowed[users.repeat(ranking.sizes), venues].all()


def test_each_user_gets_one_home(method):
    dataset = dataset_of(random_town(0))
    homes = estimate_homes(dataset, method)
    assert {len(column) for column in homes} == {len(homes.user)}
    assert np.array_equal(homes.user, dataset.trajectories.users)
    assert ((abs(homes.lat) <= 90) & (abs(homes.lon) <= 180) & (homes.radius_km >= 0)).all()
    assert ((homes.localness >= 0) & (homes.localness <= 1)).all()
