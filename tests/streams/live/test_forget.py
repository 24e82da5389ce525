import asyncio
import json
import time

import cramjam

from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.forgotten import ForgottenUsers, request_erasure
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import Topic, ensure_topics
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.sojourn.web.serving import serving
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import expected_state, key

USER = "forget-me"
OTHERS = wander(1000)
THEIRS = [(USER, START + 9000 * n, "their-flat" if n % 2 else f"v{n % 9}") for n in range(1500)]
MARKS = [USER.encode(), b"their-flat", key(USER).to_bytes(8, "little"), b"%016x" % key(USER)]
FRIENDSHIPS = [json.dumps({"user_id": user, "friend_id": "u1"}).encode() for user in (USER, "u2")]


def marks_in_the_snapshot(live):
    parts = [part for name in live.redis.keys("*:snapshot:*") for part in live.redis.lrange(name, 0, -1)]
    files = b"".join(bytes(cramjam.zstd.decompress(part)) for part in parts)
    return sum(mark in files for mark in MARKS)


def traces_of_the_user(live):
    """The keys whose names or contents hold the user, or the venue that only they have visited."""
    apart = b":snapshot", b":erased:", b"}:forgotten"  # the last two hold only the request: a key and a time
    names = [name for name in live.redis.scan_iter() if not any(part in name for part in apart)]
    return [name for name in names if any(mark in name + (live.redis.dump(name) or b"") for mark in MARKS)]


def test_a_forgotten_user_stays_forgotten_through_repeats_restores_and_rebuilds(deploy, services, own):
    server = own(LocalRedis("--rdbcompression", "no"))
    live = deploy(services._replace(redis=server.url))
    live.send(OTHERS + THEIRS)
    live.produce(Topic.FRIENDS, FRIENDSHIPS)
    refitter = live.start_worker(refit_seconds=0.5)
    wait_until(lambda: "-2500-" in (live.settle().snapshot or ""), "a snapshot", seconds=300)
    live.settle()
    refitter.kill()
    worker = live.start_worker(refit_seconds=3600).ready()
    assert marks_in_the_snapshot(live) == 2  # their key, and the id of their flat
    assert live.homes()[USER]
    assert {name.split(b":")[2] for name in traces_of_the_user(live)} >= {b"pages", b"friends", b"homes"}
    live.redis.save()
    gaps_told = sum(record.key == USER.encode() for record in live.records(Topic.GAPS))

    def assert_forgotten():
        wait_until(lambda: live.settle().checkins == len(OTHERS), "the user to be gone")
        live.settle()
        assert live.state() == expected_state(OTHERS)
        assert traces_of_the_user(live) == []
        assert live.homes()[USER] is None
        assert sum(record.key == USER.encode() for record in live.records(Topic.GAPS)) == gaps_told

    assert live.run("forget", USER).stdout == "Forgotten: 1,500 check-ins erased.\n"
    assert_forgotten()
    [request] = live.redis.smembers(f"{live.prefix}:{{shared}}:forgotten")
    assert (request[:8], len(request)) == (key(USER).to_bytes(8, "little"), 16)
    worker.wait_for_log("serving fused-1000-")  # without waiting for the pause
    assert marks_in_the_snapshot(live) == 0

    live.send(THEIRS)
    live.produce(Topic.FRIENDS, FRIENDSHIPS)
    assert_forgotten()
    server.kill()
    server.start()
    assert_forgotten()
    live.redis.flushall()
    assert_forgotten()
    assert live.redis.keys("*:friends:*")

    afresh = [(USER, int(time.time()) + 60, "v1")]
    live.send(afresh)
    live.settle()
    assert live.state() == expected_state(OTHERS + afresh)


def test_the_api_shows_no_forgotten_user_from_a_restored_redis_even_with_no_worker(deploy, services, own):
    server = own(LocalRedis())
    live = deploy(services._replace(redis=server.url), threshold=0)
    live.send(OTHERS + THEIRS[-5:])
    worker = live.start_worker()
    live.settle()
    worker.kill()
    live.redis.save()
    assert live.run("forget", USER).returncode == 0
    with serving(live.environment()) as site:
        server.kill()
        server.start()
        wait_until(lambda: site.client.get("/healthz").is_success, "Redis to be back")
        assert traces_of_the_user(live)
        assert site.client.get("/v1/trajectory", params={"user_id": USER}).status_code == 404
        assert USER not in json.dumps(site.get("/page/overview"))
    assert live.state() == expected_state(OTHERS)


def test_a_second_request_never_forgets_less_than_the_first(live):
    async def requests():
        await ensure_topics(live.settings, [Topic.FORGOTTEN])
        async with open_producer(live.settings) as producer, open_reader(live.settings) as reader:
            await request_erasure(producer, key(USER), through=2000)
            await request_erasure(producer, key(USER), through=1000)
            await (forgotten := ForgottenUsers()).refresh(reader)
            return forgotten.since(0)

    assert asyncio.run(requests()) == [(key(USER), 2000)]
    assert len({record.key for record in live.records(Topic.FORGOTTEN)}) == 2  # so compaction keeps both


def test_retention_erases_old_checkins_and_turns_their_repeats_away(live):
    now = int(time.time())
    old, recent = wander(3000, users=2, start=now - 60 * 86_400), wander(100, users=1, start=now - 86_400)
    live.send(old + recent)
    keeper = live.start_worker()
    assert live.settle().checkins == len(old + recent)
    keeper.kill()

    live.start_worker(retention_days=7).ready()
    wait_until(lambda: live.status().checkins == len(recent), "old check-ins to expire")
    live.send(old)
    assert live.settle().users == 1
    assert live.state() == expected_state(recent)
