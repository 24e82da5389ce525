import json
import threading
import time

import pytest

from sojourn.infra.kafka.topics import Topic
from sojourn.streams.monitoring.status import NO_WORKER
from tests.receiver import SECRET, receiving
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.deployment import QUICK, START, Deployment

RECENT = int(time.time()) - 12 * 3600
USERS = [f"u{n}" for n in range(12)]


def pairs(users, start=RECENT):
    """One gap for each user."""
    return [(user, start + 9000 * n, f"v{n}") for user in users for n in range(2)]


@pytest.fixture
def server():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def live(services, prefix, tmp_path, server):
    webhook = {"webhook_url": server.url, "webhook_secret": SECRET}
    with Deployment(services, prefix, tmp_path, **QUICK, **webhook, threshold=0) as deployment:
        yield deployment


def test_a_worker_outruns_a_failing_receiver_then_sends_every_alert_but_a_forgotten_users(
    services, prefix, tmp_path
):
    with receiving() as server, Deployment(services, prefix, tmp_path, **QUICK, threshold=0) as live:
        server.answer = lambda message: (503, {})
        live.send([(f"u{n % 30}", RECENT + 120 * n, f"v{n % 17}") for n in range(300)])
        worker = live.start_worker(webhook_url=f"{server.url}?key=hush", webhook_secret=SECRET)
        assert live.settle().checkins == 300

        gaps = {gap["id"]: gap for gap in map(json.loads, live.values(Topic.GAPS))}
        predictions = {one["gap_id"]: one for one in map(json.loads, live.values(Topic.PREDICTIONS))}
        forgotten = wait_until(lambda: server.posts, "a first attempt")[0].message["data"]["gap"]["user_id"]
        assert live.run("forget", forgotten).returncode == 0
        server.answer = lambda message: (204, {})

        alerts = [gap for gap in gaps.values() if gap["alert"] and gap["status"] == "open"]
        expected = {
            f"alert_{gap['id']}": {"gap": gap, "prediction": predictions[gap["id"]]}
            for gap in alerts
            if gap["user_id"] != forgotten
        }
        wait_until(lambda: expected.keys() <= {post.id for post in server.taken()}, "every alert")
        taken = {post.id: post.message["data"] for post in server.taken()}

    assert 200 < len(expected) < len(alerts)
    assert expected.items() <= taken.items()
    assert forgotten not in {data["gap"]["user_id"] for data in taken.values()}
    assert "status 503" in worker.log()
    assert "hush" not in worker.log()


def test_a_forgotten_users_alerts_stay_unsent_after_redis_comes_back_empty(services, prefix, tmp_path):
    settings = QUICK | {"partitions": 1, "threshold": 0}
    with (
        receiving() as server,
        LocalRedis() as redis,
        Deployment(services._replace(redis=redis.url), prefix, tmp_path, **settings) as live,
    ):
        first = live.start_worker()
        for user in ("gone", "stays"):  # in this order in the one partition
            live.send(pairs([user]))
            live.settle()
        first.kill()
        assert live.run("forget", "gone").returncode == 0
        live.redis.flushall()

        live.start_worker(webhook_url=server.url, webhook_secret=SECRET)
        assert wait_until(server.taken, "an alert")[0].message["data"]["gap"]["user_id"] == "stays"


def test_a_receiver_that_answers_400_shows_everywhere_and_then_gets_every_alert(live, server):
    server.answer = lambda message: (400, {})
    worker = live.start_worker().ready()
    live.send(pairs(USERS))
    problem = "webhooks: the receiver keeps failing (status 400)"
    wait_until(lambda: worker.get("/healthz") == (503, problem), "the health check to fail")
    assert worker.get("/livez") == (200, "ok")
    assert worker.metric("sojourn_part_healthy", part="webhooks") == 0
    assert worker.metric("sojourn_part_healthy", part="agent") == 1
    assert worker.metric("sojourn_webhook_failed_attempts_total") >= 3
    wait_until(lambda: live.status().problems == [problem], "the status to name it")
    assert problem in live.run("status").stdout

    server.answer = lambda message: (204, {})
    wait_until(lambda: worker.metric("sojourn_webhooks_total", outcome="delivered") == 12, "every alert")
    assert len({post.id for post in server.taken()}) == 12
    wait_until(lambda: worker.healthy() and not live.status().problems, "health to return")


def test_410_stops_delivery_and_a_restart_resumes_it_with_nothing_lost(live, server):
    server.answer = lambda message: (410, {})
    live.send(pairs(USERS))
    worker = live.start_worker()
    wait_until(lambda: "410 Gone" in worker.get("/healthz")[1], "the health check to fail")
    wait_until(lambda: live.settle().webhook_lag_records == 12, "every alert to wait")
    worker.process.terminate()
    worker.process.wait()
    assert len(server.posts) <= QUICK["partitions"]
    wait_until(lambda: NO_WORKER in live.status().problems, "the status to miss the worker")

    server.answer = lambda message: (204, {})
    live.start_worker()
    wait_until(lambda: len({post.id for post in server.taken()}) == 12, "every alert")


def test_the_backlog_of_a_slow_receiver_shows_in_status_and_a_metric(live, server):
    turns = threading.Semaphore(0)
    server.answer = lambda message: (204 if turns.acquire(timeout=10) else 503, {})
    live.send(pairs(USERS))
    worker = live.start_worker()

    def lags():
        return live.settle().webhook_lag_records, worker.metric("sojourn_webhook_lag_records")

    wait_until(lambda: lags() == (12, 12), "the backlog to show")
    turns.release(5)
    wait_until(lambda: lags() == (7, 7), "the backlog to shrink")
    turns.release(7)
    wait_until(lambda: lags() == (0, 0), "the backlog to go")


def test_history_raises_alerts_but_no_webhook(live, server):
    live.send(pairs(USERS, start=START) + pairs(["now"]))
    worker = live.start_worker()
    assert wait_until(server.taken, "an alert")[0].message["data"]["gap"]["user_id"] == "now"
    wait_until(lambda: live.settle().webhook_lag_records == 0, "the webhooks to catch up")
    assert len(server.posts) == 1
    assert live.status().alerts == 13
    assert worker.metric("sojourn_webhooks_total", outcome="historical") == 12
