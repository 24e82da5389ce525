"""The state in Redis depends on the set of check-ins alone."""

import asyncio
import json
import random
import shutil
import uuid
from collections import Counter
from importlib.resources import files
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
import redis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sojourn.infra.core.trace import build_trace
from sojourn.infra.files import decode_checkins
from sojourn.infra.files.npz import dump_arrays
from sojourn.infra.records import gap_ids
from sojourn.infra.redis import queries
from sojourn.infra.redis.erasure import expire
from sojourn.infra.settings import EngineSettings, ServiceSettings
from sojourn.models.core.trajectories import HISTORY
from sojourn.models.fused.model import Weights
from sojourn.streams import engine
from sojourn.streams.refit.fingerprint import fingerprint_of
from sojourn.streams.replay import Replay
from sojourn.streams.state.snapshot_store import load_latest
from sojourn.weights import shipped
from tests.streams.live.deployment import START, encode, wander
from tests.streams.live.direct import open_direct
from tests.streams.live.verifier import FLAWLESS, expected_state, key, open_gaps, stored_state, verify

EVERY_GAP = EngineSettings(all_gaps=True)
checkins = st.tuples(st.sampled_from("abc"), st.integers(START, START + 9), st.sampled_from("xyz"))


@pytest.fixture
def play(services):
    """Runs a scenario on an empty store, and returns its state and outputs."""

    def play(scenario, all_gaps=True, **worker):
        prefix = f"test-{uuid.uuid4().hex[:8]}"

        async def run():
            address = ServiceSettings(redis=services.redis, prefix=prefix, partitions=2)
            async with open_direct(address, EngineSettings(all_gaps=all_gaps, top=2), **worker) as direct:
                await scenario(direct)
                return direct.published

        published = asyncio.run(run())
        with redis.from_url(services.redis) as client:
            return stored_state(client, prefix), published["gaps"], published["predictions"]

    return play


def in_batches(batches):
    async def scenario(direct):
        for batch in batches:
            await direct.take(batch)

    return scenario


def scrambled(trace, seed):
    """Runs of check-ins, long and short, in any order and with repeats."""
    chance = random.Random(seed)
    cuts = sorted({0, len(trace), *(chance.randrange(len(trace)) for _ in range(12))})
    dealt = chance.sample(trace, len(trace)) if seed % 2 else trace
    batches = [dealt[start:end] + chance.sample(trace, 2) for start, end in pairwise(cuts)]
    return chance.sample(batches, len(batches))


@settings(max_examples=30, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.lists(checkins, min_size=1, max_size=8), min_size=1, max_size=6), st.sampled_from([0, 1]))
def test_any_order_duplication_and_batching_gives_the_same_state(play, batches, cache_mb):
    sent = [checkin for batch in batches for checkin in batch]
    state, gaps, predictions = play(in_batches(batches), cache_mb=cache_mb)
    assert state == expected_state(sent)
    assert verify(sent, state, gaps, predictions, all_gaps=True) == FLAWLESS


@pytest.mark.parametrize("seed", range(4))
def test_so_does_a_trace_long_enough_to_be_paged(play, seed):
    trace = [(user, time - time % 3600, venue) for user, time, venue in wander(12 * HISTORY, users=2)]
    assert verify(trace, *play(in_batches(scrambled(trace, seed))), all_gaps=True) == FLAWLESS


def test_only_the_gaps_that_were_emitted_are_retracted(play):
    trace = wander(3000)
    state, gaps, predictions = play(in_batches(scrambled(trace, 1)), all_gaps=False)
    told = Counter(json.loads(gap)["id"] for gap in gaps)
    retracted = told.keys() - open_gaps(gaps).keys()
    assert retracted
    assert all(told[gap] == 2 for gap in retracted)
    assert verify(trace, state, gaps, predictions, all_gaps=False) == FLAWLESS


def test_a_venue_that_moves_keeps_the_ids_of_replay_and_the_positions_that_were_sent(play):
    trace = [("ann", START + 9000 * n, "vw"[n % 2]) for n in range(6)]
    frame = decode_checkins([encode(*checkin) for checkin in trace], 2 * START).valid
    frame = frame.with_columns(lat=pl.Series([48.1, 48.2, 48.3, 48.4, 48.5, 48.6]))
    live = list(map(json.loads, play(lambda direct: direct.take_frame(frame))[1]))
    replayed = [batch.results.pairs for batch in Replay(build_trace(frame), EVERY_GAP).batches()]
    assert [gap["id"] for gap in live] == [each for pairs in replayed for each in gap_ids(pairs)]
    assert [gap["to"]["lat"] for gap in live] == frame["lat"][1:].to_list()


def test_a_very_late_checkin_is_scored_as_if_it_had_come_in_time(play):
    trace = wander(6 * HISTORY, users=1)
    for late in (HISTORY - 1, 2 * HISTORY, 3 * HISTORY + 7, 5 * HISTORY + 1):
        _, in_time, _ = play(in_batches([trace[: late + 2]]))
        _, belated, _ = play(in_batches([trace[:late] + trace[late + 1 :], [trace[late]]]))
        assert belated[-2:] == in_time[-2:]


def test_the_engine_sees_a_bounded_window_of_a_hundred_thousand_checkins(play, monkeypatch):
    windows, step = [], engine.step

    def spy(known, *rest, **options):
        windows.append(len(known.checkins))
        return step(known, *rest, **options)

    monkeypatch.setattr(engine, "step", spy)
    flood = [("flood", START + 60 * n, f"v{n % 500}") for n in range(100_000)]
    stragglers = [[("flood", START + 60 * n + 1, "v0")] for n in (0, 50_000, 99_990)]
    batches = [flood[start : start + 10_000] for start in range(0, len(flood), 10_000)] + stragglers
    state, _, _ = play(in_batches(batches), all_gaps=False)
    assert state.checkins == 100_003
    assert max(windows) <= 8 * HISTORY


@pytest.mark.parametrize("kept", [0, 1, HISTORY, 3 * HISTORY + 5])
def test_expiry_leaves_the_state_of_a_store_that_never_had_the_old_checkins(play, kept):
    trace = wander(5 * HISTORY, users=1)
    old, young = trace[: len(trace) - kept], trace[len(trace) - kept :]
    late = [("u0", old[-1][1] + 1, "v1")]

    async def scenario(direct):
        await direct.take(trace)
        for partition in range(2):
            await expire(direct.store, partition, through=old[-1][1])
        await direct.resume()
        await direct.take(late)

    assert play(scenario, cache_mb=0)[0] == expected_state(young + late)


def test_queries_agree_with_what_was_sent_and_published(play):
    trace = wander(8 * HISTORY, users=2)
    expected = expected_state(trace)

    async def scenario(direct):
        store, pages, before = direct.store, [], None
        await in_batches(scrambled(trace, 1))(direct)
        while len((window := await queries.trajectory(store, "u0", 700, before)).checkins):
            pages.insert(0, window.checkins)
            before = window.checkins[0].item()[:2]
        rows = np.concatenate(pages)
        assert rows[["time", "venue"]].tolist() == expected.trajectories[key("u0")]
        assert len((await queries.open_gaps(store, "u0", rows)).models) == window.total - 1

        visits = [count for (venue, _), count in expected.visits.items() if venue == key("v3")]
        assert await queries.venue_counts(store, "v3") == (sum(visits), len(visits))

        alerts = {gap["id"] for gap in open_gaps(direct.published["gaps"]).values() if gap["alert"]}
        assert (await queries.totals(store))[:3] == (len(trace), 2, len(alerts))
        assert sum((await queries.alerts_per_hour(store)).values()) == len(alerts)
        assert {json.loads(gap)["id"] for gap in await queries.latest_alerts(store, 100)} <= alerts

    play(scenario)


def test_a_refit_after_the_last_user_has_gone_publishes_an_empty_snapshot(play):
    async def scenario(direct):
        await direct.take(wander(100, users=1))
        await direct.refit()
        await expire(direct.store, await direct.store.partition_of(key("u0")), through=2 * START)
        await direct.refit()
        assert direct.processor.loaded.info.venues == 0
        await direct.take(wander(10, users=1))

    assert play(scenario, cache_mb=0)[0] == expected_state(wander(10, users=1))


def test_new_weights_replace_those_in_the_snapshot_at_the_next_refit(play, monkeypatch, tmp_path):
    old = shipped(Weights, "fused")
    new = old._replace(detector=type(old.detector)(*(2 * part for part in old.detector)))
    (tmp_path / "fused.npz").write_bytes(dump_arrays(new))
    shutil.copy(files("sojourn.weights") / "homes.npz", tmp_path)

    async def scenario(direct):
        await direct.take(wander(100))
        await direct.refit()
        monkeypatch.setenv("SOJOURN_WEIGHTS", str(tmp_path))
        fingerprint_of.cache_clear()
        await direct.refit()
        assert dump_arrays(direct.processor.loaded.snapshot.model.shipped) == dump_arrays(new)

    try:
        play(scenario)
    finally:
        fingerprint_of.cache_clear()


def test_a_snapshot_from_before_an_erasure_is_dropped_though_the_next_is_of_another_release(play):
    async def scenario(direct):
        await direct.take(wander(100))
        await direct.refit()
        before = direct.processor.loaded
        for partition in await direct.store.partitions():
            await expire(direct.store, partition, START + 6000)
        await direct.refit()
        pointer = direct.store.key("shared", "snapshot")
        stored = await direct.store.call("GET", pointer)
        await direct.store.call("SET", pointer, stored.replace(b'"layout":"', b'"layout":"other-'))
        assert await load_latest(direct.store, direct.processor.loaded) is direct.processor.loaded
        assert (await load_latest(direct.store, before)).snapshot.name == "fused-default"

    play(scenario)


def test_a_refit_publishes_only_the_homes_that_changed(play):
    async def scenario(direct):
        await direct.take(wander(1000))
        await direct.refit()
        posted = await queries.totals(direct.store)
        await direct.refit()
        assert posted.homes == 40
        assert await queries.totals(direct.store) == posted

    play(scenario)
