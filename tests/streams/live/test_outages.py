"""Redis and Kafka that go away, fall behind, fill up, or are not what the worker expects."""

import asyncio
import signal
import time

import pytest

from sojourn.infra.kafka.topics import Topic, ensure_topics
from tests.services.kafka import LocalKafka
from tests.services.local import LocalRedis, free_port
from tests.services.waiting import wait_until
from tests.streams.live.administration import add_partitions, expire
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import FLAWLESS, expected_state, open_gaps

OUTAGE_SECONDS = 30
LATER = START + 10**7


@pytest.fixture
def redis_server(own):
    return own(LocalRedis())


@pytest.fixture
def live(deploy, services, redis_server):
    return deploy(services._replace(redis=redis_server.url))


@pytest.mark.slow
def test_workers_sit_out_thirty_seconds_without_redis_or_without_kafka(
    live, redis_server, deploy, services, own
):
    """Two deployments, each of which loses one service, share the wait."""
    kafka = own(LocalKafka())
    other = deploy(services._replace(kafka=kafka.address))
    workers = {"Redis": live.start_worker(), "Kafka": other.start_worker("freeze_before_commit")}
    live.send(wander(2000))
    live.settle()
    live.redis.save()
    redis_server.kill()
    live.send(wander(10_000, start=LATER))

    workers["Kafka"].ready()
    other.send(wander(20_000))
    workers["Kafka"].wait_to_freeze()  # so that Kafka goes with outputs still to be sent
    kafka.kill()
    workers["Kafka"].signal(signal.SIGCONT)

    ends, memory = time.monotonic() + OUTAGE_SECONDS, {}
    for service, worker in workers.items():
        wait_until(
            lambda s=service, w=worker: s in w.get("/healthz")[1], f"the health check to name {service}"
        )
        memory[worker] = worker.metric("process_resident_memory_bytes")
    time.sleep(max(ends - time.monotonic(), 0))  # the outage is the thing under test
    for worker, before in memory.items():
        assert not worker.healthy()
        assert worker.metric("process_resident_memory_bytes") - before < 100e6
    lag = workers["Redis"].metric("sojourn_agent_lag_batches")
    live.send(wander(100, start=START + 10**8))
    wait_until(lambda: workers["Redis"].metric("sojourn_agent_lag_batches") > lag, "the lag to grow")
    wait_until(lambda: workers["Kafka"].metric("sojourn_outbox_depth"), "the outbox to show")

    redis_server.start()
    kafka.start()
    for worker in workers.values():
        worker.ready()
    other.send(wander(2000, start=START + 10**8))
    assert live.verdict() == other.verdict() == FLAWLESS
    assert not any("Traceback" in worker.log() for worker in workers.values())


@pytest.mark.slow
def test_sigterm_while_kafka_is_away_is_still_a_clean_exit(deploy, services, own):
    kafka = own(LocalKafka())
    live = deploy(services._replace(kafka=kafka.address))
    worker = live.start_worker().ready()
    live.send(wander(1000))
    live.settle()
    kafka.kill()
    wait_until(lambda: "Kafka" in worker.get("/healthz")[1], "the health check to name Kafka")
    worker.signal(signal.SIGTERM)
    assert worker.process.wait(10) == 0
    assert "Traceback" not in worker.log()


@pytest.mark.slow
def test_a_redis_that_comes_back_behind_and_then_empty_is_rebuilt(live, redis_server):
    worker = live.start_worker().ready()
    live.send(wander(1000))
    live.settle()
    live.redis.save()
    live.send(wander(1000, start=LATER))
    live.settle()
    redis_server.kill()
    redis_server.start()
    assert live.verdict() == FLAWLESS
    worker.wait_for_log("Redis has gone back")

    live.redis.flushall()
    assert live.verdict() == FLAWLESS


def test_alerts_that_redis_has_lost_are_still_retracted(deploy, services, redis_server):
    """The second worker raises no alerts itself, as if it had another snapshot."""
    live = deploy(services._replace(redis=redis_server.url), all_gaps=False)
    trace = wander(3000, users=2)
    first = live.start_worker(threshold=0)
    live.send(trace[::3])
    live.settle()
    first.kill()
    live.redis.flushall()
    live.send(trace[1:1500:3])

    live.start_worker(threshold=1)
    assert live.verdict() == FLAWLESS
    standing = live.status().alerts
    assert 500 < standing == len(open_gaps(live.values(Topic.GAPS))) < 900
    live.send(trace[2::3])
    assert live.verdict() == FLAWLESS
    assert live.status().alerts < standing


def test_a_worker_stops_and_says_so_when_kafka_no_longer_has_what_redis_lost(live):
    worker = live.start_worker().ready()
    live.send(wander(1000))
    live.settle()
    expire(live, Topic.BY_USER)
    live.redis.flushall()
    assert worker.process.wait(60) == 1
    assert "restore a backup" in worker.log().splitlines()[-1]

    live.start_worker(accept_loss=True).ready()
    live.send(wander(1000))
    assert live.verdict() == FLAWLESS


def test_a_full_redis_is_an_outage_with_no_half_written_batch(live):
    worker = live.start_worker().ready()
    live.redis.config_set("maxmemory", live.redis.info()["used_memory"] + 1_500_000)
    batches = 0
    while "OutOfMemory" not in worker.get("/healthz")[1]:
        batches += 1
        live.send(wander(1000, start=START + batches * 10**6, seed=batches))
    state = live.state()
    assert 0 < state.checkins < len(live.sent)
    assert state.checkins == sum(map(len, state.trajectories.values())) == state.visits.total()
    assert len(state.gaps) == state.checkins - len(state.trajectories)

    live.redis.config_set("maxmemory", 0)
    assert live.verdict() == FLAWLESS
    assert live.state() == expected_state(live.sent)


def test_a_worker_refuses_another_partition_count_or_format(live):
    def refusal(**settings):
        result = live.run("worker", **settings)
        assert result.returncode == 1
        [line] = result.stderr.splitlines()
        return line

    live.start_worker().ready().kill()
    assert "Redis holds 4 partitions, not 6: drop --partitions" in refusal(partitions=6)
    add_partitions(live, Topic.BY_USER, 5)
    assert "by-user has 5: start afresh under a new --prefix" in refusal(partitions=None)
    live.redis.hset(f"{live.prefix}:{{shared}}:layout", "format", 99)
    assert "format 99, and this release reads format 2: upgrade" in refusal()


def test_a_first_worker_refuses_topics_that_were_made_with_another_partition_count(live):
    asyncio.run(ensure_topics(live.settings, Topic))  # as `sojourn serve` does
    worker = live.start_worker(partitions=6)
    assert worker.process.wait(60) == 1
    assert "by-user has 4 partitions, not 6: drop --partitions" in worker.log()


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-lru"])
def test_a_redis_that_would_evict_is_refused(live, policy):
    live.redis.config_set("maxmemory", "1gb", "maxmemory-policy", policy)
    assert "noeviction" in live.run("status").stderr


@pytest.mark.parametrize(
    ("command", "service"),
    [("worker", "Kafka"), ("worker", "Redis"), ("status", "Redis"), ("tail gaps", "Kafka")],
)
def test_a_service_that_cannot_be_reached_gives_one_line_that_names_it(live, command, service):
    address = f"127.0.0.1:{free_port()}"
    setting = {"kafka": address} if service == "Kafka" else {"redis": f"redis://:hunter2@{address}"}
    result = live.run(*command.split(), **setting)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert f"{service} at {address}" in line
    assert "hunter2" not in line
