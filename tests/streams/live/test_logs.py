"""Kafka's logs are replaced, cut, expired and extended."""

import asyncio
import signal

import pytest

from sojourn.infra.kafka.topics import Topic
from sojourn.infra.redis.connection import open_store
from tests.services.kafka import LocalKafka
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.administration import add_partitions, create_topics, delete_topics, expire, topics_of
from tests.streams.live.deployment import START, encode, wander
from tests.streams.live.verifier import FLAWLESS, expected_state, key


def stretch(number, count=500):
    return wander(count, start=START + number * 10**7, seed=number)


def stop(worker):
    worker.signal(signal.SIGTERM)
    assert worker.process.wait(20) == 0


def forward_without_storing(live):
    stalled = live.start_worker("stall").ready()
    live.send(stretch(0))
    wait_until(lambda: not live.status().intake_lag_records, "the intake to forward them")
    stalled.kill()


def stores_all(live):
    expected = expected_state(live.sent)
    wait_until(lambda: live.state().checkins >= expected.checkins, "every check-in to be stored", 60)
    live.settle()
    return live.state().trajectories == expected.trajectories


@pytest.mark.slow
def test_topics_that_are_replaced_and_refilled_past_the_old_offsets_lose_nothing(live):
    worker = live.start_worker().ready()
    live.send(stretch(0))
    live.settle()
    stop(worker)
    delete_topics(live, Topic)
    live.send(stretch(1, 40_000))

    worker = live.start_worker(partitions=None)
    assert stores_all(live)
    assert live.status().log_resets >= 8  # four partitions of the input, and four of the by-user topic
    wait_until(lambda: worker.metric("sojourn_log_resets", topic="by-user") >= 4, "the metric")
    assert "by-user, partition 0, offset" in worker.log()


@pytest.mark.slow
@pytest.mark.parametrize("worker_lives", [False, True])
def test_logs_that_lose_their_tails_and_grow_again_lose_nothing_that_survives(
    deploy, services, own, worker_lives
):
    kafka = own(LocalKafka())
    live = deploy(services._replace(kafka=kafka.address))
    worker = live.start_worker().ready()
    for number in range(4):
        live.send(stretch(number))
        live.settle()
    worker.signal(signal.SIGSTOP if worker_lives else signal.SIGKILL)
    kafka.kill()
    for topic in (Topic.CHECKINS, Topic.BY_USER, Topic.GAPS):
        kafka.cut(live.settings.topic(topic), keep=0.6)
    kafka.start()
    live.send(stretch(4, 3000))

    worker.signal(signal.SIGCONT) if worker_lives else live.start_worker()
    assert stores_all(live)
    worker = live.workers[-1]
    for topic in (Topic.CHECKINS, Topic.BY_USER):
        wait_until(lambda t=topic: worker.metric("sojourn_log_resets", topic=t), f"{topic} to be counted")
    live.send(stretch(5))
    assert stores_all(live)


def test_batches_that_kafka_loses_before_redis_has_them_are_forwarded_again(live):
    forward_without_storing(live)
    delete_topics(live, [Topic.BY_USER])
    live.start_worker()
    assert stores_all(live)


def test_a_worker_that_refuses_to_run_forwards_nothing(live):
    forward_without_storing(live)
    expire(live, Topic.BY_USER)
    live.send(stretch(1))
    assert live.start_worker().process.wait(120) == 1
    assert not live.records(Topic.BY_USER)

    live.start_worker(accept_loss=True).ready()
    assert live.settle().lost_records >= 4


def test_input_that_expires_unread_is_counted_once_in_the_log_a_metric_and_status(live):
    worker = live.start_worker().ready()
    live.send(stretch(0))
    live.settle()
    stop(worker)
    live.produce(Topic.CHECKINS, [encode(*checkin) for checkin in stretch(1, 400)])
    expire(live, Topic.CHECKINS)
    live.send(stretch(2))
    assert live.status().lost_records == 400

    worker = live.start_worker()
    assert live.verdict() == FLAWLESS
    assert (live.status().lost_records, live.status().log_resets) == (400, 0)
    wait_until(lambda: worker.metric("sojourn_lost_records", topic="checkins") == 400, "the metric")
    assert worker.log().count("100 records expired unread") == 4


@pytest.mark.slow
def test_a_running_worker_follows_added_partitions_and_replaced_topics(live):
    worker = live.start_worker().ready()
    live.send(stretch(0))
    add_partitions(live, Topic.CHECKINS, 7)
    live.send(stretch(1))
    assert stores_all(live)
    assert live.status().log_resets == 0

    delete_topics(live, [Topic.CHECKINS])
    create_topics(live, [Topic.CHECKINS], partitions=7)
    live.send(stretch(2, 3000))
    assert stores_all(live)

    delete_topics(live, Topic)
    wait_until(lambda: "there is no topic" in worker.get("/healthz")[1], "the health check to say so")
    wait_until(lambda: topics_of(live) == set(Topic), "the worker to make them again")
    live.send(stretch(3))
    assert stores_all(live)
    assert "Traceback" not in worker.ready().log()


def test_a_forgotten_user_stays_out_when_the_list_is_lost_and_the_input_is_read_again(live):
    worker = live.start_worker().ready()
    live.send(stretch(0))
    live.settle()
    assert live.run("forget", "u1").returncode == 0
    stop(worker)
    delete_topics(live, [Topic.FORGOTTEN, Topic.BY_USER])

    live.start_worker().ready()
    live.sent = [checkin for checkin in live.sent if checkin[0] != "u1"]
    live.send([("u2", START + 10**8, "v1")])
    assert stores_all(live)
    assert f"{key('u1'):016x}".encode() in live.values(Topic.FORGOTTEN)[0]


def test_a_user_is_forgotten_with_redis_full_and_the_topics_missing(deploy, services, own):
    live = deploy(services._replace(redis=own(LocalRedis()).url))

    async def claim():
        async with open_store(live.settings) as store:
            await store.claim(4)

    asyncio.run(claim())
    live.redis.config_set("maxmemory", 1)
    assert live.run("forget", "ann").returncode == 0
    assert live.redis.scard(f"{live.prefix}:{{shared}}:forgotten") == len(live.records(Topic.FORGOTTEN)) == 1


def test_status_and_tail_create_no_topic(live):
    live.start_worker().ready().kill()
    delete_topics(live, Topic)
    for command in (["status"], ["tail", "gaps", "--exit"]):
        result = live.run(*command)
        assert not topics_of(live)
        [line] = result.stderr.splitlines()
        assert f"there is no topic {live.prefix}." in line
