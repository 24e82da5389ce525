"""What release 0.1.0 stored opens whole."""

import asyncio
import json
from contextlib import suppress
from itertools import count

import polars as pl
import pytest
import redis

from sojourn.infra.errors import SojournError
from sojourn.infra.files import decode_checkins
from sojourn.infra.kafka.batches import checkin_batches, friendship_batches
from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.forgotten import request_erasure
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.redis import queries
from sojourn.infra.redis.connection import open_store
from sojourn.infra.redis.migration import migrate
from sojourn.infra.redis.partitions import progress, read_outbox
from sojourn.infra.settings import EngineSettings, ServiceSettings
from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, encode
from tests.streams.live.direct import open_direct
from tests.streams.live.format_1 import (
    QUEUED,
    QUEUED_FRIENDS,
    STORED,
    STORED_FRIENDS,
    OldRelease,
    read_fixture,
)
from tests.streams.live.verifier import expected_state, key, stored_state

LAST = ("u1", QUEUED[-1][1] + 9000, "v3")
LATER = START + 10**8


@pytest.fixture
def client(services):
    with redis.from_url(services.redis) as client:
        yield client


@pytest.fixture
def settings(services, prefix):
    return ServiceSettings(redis=services.redis, prefix=prefix, partitions=2)


def on_store(settings, call, *arguments):
    async def run():
        async with open_store(settings) as store:
            return await call(store, *arguments)

    return asyncio.run(run())


def without(user, checkins):
    return [checkin for checkin in checkins if checkin[0] != user]


class Killed(Exception):
    pass


async def migrate_until(store, scripts):
    """Stop after this many scripts, each of which is sent twice. True if the migration got to its end."""
    run, calls = store.run, count(1)

    async def mortal(*arguments, **options):
        await run(*arguments, **options)
        if next(calls) >= scripts:
            raise Killed
        return await run(*arguments, **options)

    store.run = mortal
    with suppress(Killed):
        await migrate(store)
        return True


@pytest.mark.parametrize("method", ["fused", "paper"])
def test_state_and_batches_of_format_1_open_and_carry_on(client, settings, prefix, method):
    OldRelease(client, prefix, method)
    listed = [
        entry[24:] for each in range(2) for entry in client.lrange(f"{prefix}:{{{each}}}:latest", 0, -1)
    ]
    alerts = sum(int(client.hget(f"{prefix}:{{{each}}}:state", "alerts") or 0) for each in range(2))
    on_store(settings, migrate)

    async def carry_on():
        async with open_direct(settings, EngineSettings(method=method, all_gaps=True)) as direct:
            store = direct.store
            assert (await queries.totals(store)).alerts == alerts > 0
            known = {gap["id"]: gap for gap in map(json.loads, await queries.latest_alerts(store, alerts))}
            for gap in map(json.loads, listed):
                assert gap.items() <= known[gap["id"]].items()
            await direct.take_batches(read_fixture()["batches"])
            for partition in range(2):
                await direct.processor.publish(partition, await read_outbox(store, partition))
            assert await queries.home(store, "regular") in direct.published["homes"]
            await direct.refit()
            interactions = direct.processor.loaded.snapshot.model.interactions
            befriended = interactions.user_table.keys[interactions.friends.columns].tolist()
            assert sorted(befriended) == sorted(map(key, STORED_FRIENDS + QUEUED_FRIENDS))
            await direct.take([LAST])
            return direct.published

    published = asyncio.run(carry_on())
    assert stored_state(client, prefix) == expected_state([*STORED, *QUEUED, LAST])
    assert [json.loads(gap)["status"] for gap in published["gaps"]].count("retracted") == 1
    prediction = json.loads(published["predictions"][-1])
    assert prediction["model"].startswith(f"{method}-{len(STORED + QUEUED)}-")
    assert prediction["venues"]
    kinds = [name.split(b":")[2] for name in client.scan_iter(f"{prefix}:*", count=10_000)]
    assert not {b"transitions", b"latest"} & {*kinds}
    assert kinds.count(b"snapshot") == 3  # the old snapshot's files are gone


def test_a_migration_that_is_killed_again_and_again_ends_whole(client, settings, prefix):
    OldRelease(client, prefix)
    for scripts in count(1):
        if on_store(settings, migrate_until, scripts):
            break
        with pytest.raises(SojournError, match="being migrated"):
            on_store(settings, queries.totals)
    assert scripts > 20
    assert stored_state(client, prefix) == expected_state(STORED)


def test_migrations_that_run_at_once_end_whole(client, settings, prefix):
    OldRelease(client, prefix)
    on_store(settings, lambda store: asyncio.gather(*(migrate(store) for _ in range(3))))
    assert stored_state(client, prefix) == expected_state(STORED)


@pytest.mark.parametrize("scripts", [3, 5, 7, 20, 10_000])
@pytest.mark.parametrize("user", ["regular", "u1"])
def test_the_old_release_does_no_harm_at_any_point_of_the_migration(client, settings, prefix, scripts, user):
    old = OldRelease(client, prefix)
    assert old.commit(0, *old.progress(0)) == []
    seen = [old.progress(partition) for partition in range(2)]
    on_store(settings, migrate_until, scripts)

    assert [old.commit(partition, *seen[partition]) for partition in range(2)] == [None, None]
    with suppress(redis.ResponseError):
        old.forget(user, LATER)
    on_store(settings, migrate)
    assert stored_state(client, prefix) in (expected_state(STORED), expected_state(without(user, STORED)))
    assert [on_store(settings, progress, partition).offset for partition in range(2)] == [
        at for at, _ in seen
    ]


def test_one_partition_that_is_restored_from_an_old_backup_is_refused_and_then_migrated(
    client, settings, prefix
):
    OldRelease(client, prefix)
    backup = {name: client.dump(name) for name in client.scan_iter(f"{prefix}:{{1}}:*", count=10_000)}
    on_store(settings, migrate)
    client.delete(*client.scan_iter(f"{prefix}:{{1}}:*", count=10_000))
    for name, value in backup.items():
        client.restore(name, 0, value)

    with pytest.raises(SojournError, match="older format"):
        on_store(settings, progress, 1)
    on_store(settings, migrate)
    assert stored_state(client, prefix) == expected_state(STORED)


@pytest.mark.parametrize("command", ["status", "forget u1", "serve --port 0"])
def test_other_commands_leave_old_state_alone_and_say_what_to_do(deploy, services, command):
    live = deploy(services, partitions=2)
    OldRelease(live.redis, live.prefix)

    def everything():
        return {
            name: live.redis.dump(name) for name in live.redis.scan_iter(f"{live.prefix}:*", count=10_000)
        }

    asyncio.run(ensure_topics(live.settings, Topic))
    before, result = everything(), live.run(*command.split())
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert "start `sojourn worker`, which migrates it" in line
    assert everything() == before


@pytest.mark.slow
def test_two_workers_finish_the_migration_of_one_that_was_killed(deploy, services):
    live = deploy(services, partitions=2)
    OldRelease(live.redis, live.prefix).forget("u4", LATER)
    stored = decode_checkins([encode(*checkin) for checkin in STORED], LATER).valid
    friends = pl.DataFrame([STORED_FRIENDS], ["user_id", "friend_id"], orient="row")
    batches = [
        *checkin_batches(stored, START, 2),
        *friendship_batches(friends, 2),
        *read_fixture()["batches"],
    ]

    async def fill_kafka():
        await ensure_topics(live.settings, Topic)
        async with open_producer(live.settings) as producer:
            for partition, batch in batches:
                await producer.send(Topic.BY_USER, partition, [None], [batch])
            await request_erasure(producer, key("u4"), LATER)

    asyncio.run(fill_kafka())
    assert live.start_worker("die_in_the_migration").process.wait(120) == -9
    for worker in [live.start_worker(), live.start_worker()]:
        worker.ready()
    live.send(STORED)  # a repeat, which must not bring the forgotten user back
    live.settle()
    assert live.state() == expected_state(without("u4", STORED + QUEUED))
    homes = live.homes()
    assert homes["regular"]
    assert homes["u4"] is None
    gaps = map(json.loads, live.values(Topic.GAPS))  # a rebalance may send one twice
    assert len({gap["id"] for gap in gaps if gap["status"] == "retracted"}) == 1
    wait_until(lambda: any("refit: published" in each.log() for each in live.workers), "a refit at once")
