import json

from sojourn.infra.kafka.topics import Topic
from tests.receiver import SECRET, receiving
from tests.services.waiting import wait_until
from tests.streams.live.deployment import QUICK, START, Deployment


def test_a_worker_outruns_a_failing_receiver_then_sends_every_alert_but_a_forgotten_users(
    services, prefix, tmp_path
):
    with receiving() as server, Deployment(services, prefix, tmp_path, **QUICK, threshold=0) as live:
        server.answer = lambda message: (503, {})
        live.send([(f"u{n % 12}", START + 9000 * n, f"v{n % 17}") for n in range(300)])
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
