import json
import time

import pytest

from sojourn.infra.kafka.topics import Topic
from tests.receiver import SECRET, receiving
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.deployment import QUICK, Deployment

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
        live.send([(f"u{n % 12}", RECENT + 120 * n, f"v{n % 17}") for n in range(300)])
        worker = live.start_worker(webhook_url=f"{server.url}?key=hush", webhook_secret=SECRET)
        assert live.settle().checkins == 300

        gaps = {gap["id"]: gap for gap in map(json.loads, live.values(Topic.GAPS))}
        predictions = {one["gap_id"]: one for one in map(json.loads, live.values(Topic.PREDICTIONS))}
        forgotten = wait_until(lambda: server.posts, "a first attempt")[0].message["data"]["gap"]["user_id"]
        assert live.run("forget", forgotten).returncode == 0
        server.answer = lambda message: (204, {})

        standing = [gap for gap in gaps.values() if gap["alert"] and gap["status"] == "open"]
        expected = {
            f"alert_{gap['id']}": {"gap": gap, "prediction": predictions[gap["id"]]}
            for gap in standing
            if gap["user_id"] != forgotten
        }
        wait_until(lambda: expected.keys() <= {post.id for post in server.taken()}, "every alert")
        taken = {post.id: post.message["data"] for post in server.taken()}

    assert 200 < len(expected) < len(standing)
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
