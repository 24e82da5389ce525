"""Erasing takes short steps, however large the user or the venue, and any write may be repeated."""

import asyncio

import polars as pl
import pytest
import redis

from sojourn.infra.kafka.batches import friendship_batches
from sojourn.infra.redis import queries
from sojourn.infra.redis.erasure import erase, expire
from sojourn.infra.settings import EngineSettings, ServiceSettings
from sojourn.models.core.trajectories import HISTORY
from tests.services.local import LocalRedis
from tests.streams.live.deployment import START, wander
from tests.streams.live.direct import open_direct
from tests.streams.live.verifier import expected_state, key, stored_state

LATER = START + 10**8
OTHERS = wander(300, start=LATER + 1)
FRIENDS = 10_000


@pytest.fixture
def client(own):
    """Of a server that runs nothing else, so that its statistics are this test's."""
    with redis.Redis(port=own(LocalRedis()).port, host="127.0.0.1") as client:
        yield client


def play(client, scenario, **engine):
    async def run():
        port = client.connection_pool.connection_kwargs["port"]
        settings = ServiceSettings(redis=f"redis://127.0.0.1:{port}", partitions=1)
        async with open_direct(settings, EngineSettings(**engine), cache_mb=0) as direct:
            return await scenario(direct)

    return asyncio.run(run())


async def take_all(direct, checkins):
    for start in range(0, len(checkins), 10_000):
        await direct.take(checkins[start : start + 10_000])


def commands_of_each_script(client, store):
    sizes, run = [], store.run

    async def counting(*arguments, **options):
        before = client.info("stats")["total_commands_processed"]
        result = await run(*arguments, **options)
        sizes.append(client.info("stats")["total_commands_processed"] - before)
        return result

    store.run = counting
    return sizes


def test_a_user_with_very_many_checkins_and_friends_is_forgotten_in_short_scripts(client):
    async def scenario(direct):
        await take_all(direct, [("flood", START + 60 * n, f"v{n % 5000}") for n in range(50_000)] + OTHERS)
        friends = pl.DataFrame({"user_id": "flood", "friend_id": [f"f{n}" for n in range(FRIENDS)]})
        await direct.take_batches(friendship_batches(friends, 1))
        sizes = commands_of_each_script(client, direct.store)
        await erase(direct.store, 0, [(key("flood"), LATER)], forget=True)
        return sizes

    assert max(play(client, scenario)) < 8000
    state, expected = stored_state(client, "sojourn"), expected_state(OTHERS)
    assert state.gaps <= expected.gaps
    assert state._replace(gaps=expected.gaps) == expected
    assert not client.keys("*:friends:*")
    assert client.keys(f"*:{key('flood'):016x}") == [b"sojourn:{0}:erased:%016x" % key("flood")]


def test_the_visitors_of_a_busy_venue_are_counted_and_expired_with_no_hash_read_whole(client):
    async def scenario(direct):
        await take_all(direct, [(f"visitor{n}", START + n, "v1") for n in range(5000)])
        client.config_resetstat()
        assert await queries.venue_counts(direct.store, "v1") == (5000, 5000)
        sizes = commands_of_each_script(client, direct.store)
        await expire(direct.store, 0, through=START + 4998)
        assert await queries.venue_counts(direct.store, "v1") == (1, 1)
        return sizes

    assert max(play(client, scenario)) < 8000
    assert not {"cmdstat_hkeys", "cmdstat_hgetall"} & client.info("commandstats").keys()
    assert stored_state(client, "sojourn") == expected_state([("visitor4999", START + 4999, "v1")])


def test_the_state_is_whole_after_each_step_of_an_erasure(client):
    trace, seen = wander(5 * HISTORY, users=1), []

    async def scenario(direct):
        await direct.take(trace)
        run = direct.store.run

        async def checking(*arguments, **options):
            result, state = await run(*arguments, **options), stored_state(client, "sojourn")
            assert state == expected_state(trace[len(trace) - state.checkins :])
            seen.append(state.checkins)
            return result

        direct.store.run = checking
        await erase(direct.store, 0, [(key("u0"), LATER)], forget=True)

    play(client, scenario, all_gaps=True)
    assert len({*seen}) > 3


def test_erasures_that_run_at_once_count_nothing_twice(client):
    trace = wander(8 * HISTORY, users=2)

    async def scenario(direct):
        await direct.take(trace + OTHERS)
        await asyncio.gather(*(expire(direct.store, 0, through) for through in (LATER, START + 10**6, LATER)))

    play(client, scenario, all_gaps=True)
    assert stored_state(client, "sojourn") == expected_state(OTHERS)


def test_sending_every_script_twice_changes_nothing(client):
    trace = wander(6 * HISTORY, users=2)
    cut = trace[1000][1]

    async def scenario(direct):
        store, run = direct.store, direct.store.run

        async def twice(script, *arguments, **options):
            first, second = [await run(script, *arguments, **options) for _ in range(2)]
            return first if script == "commit" else second  # a refused commit only costs a recovery

        store.run = twice
        await direct.take(trace[::2])
        await direct.take(trace[1::2])
        for _ in range(2):
            await direct.refit()
        assert f"-{len(trace)}-" in direct.processor.loaded.snapshot.name
        await expire(store, 0, cut)
        await erase(store, 0, [(key("u1"), LATER)], forget=True)
        assert sum((await queries.alerts_per_hour(store)).values()) == (await queries.totals(store)).alerts

    play(client, scenario, all_gaps=True)
    kept = [(user, time, venue) for user, time, venue in trace if user == "u0" and time > cut]
    assert stored_state(client, "sojourn") == expected_state(kept)
