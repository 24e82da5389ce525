"""Repeated, late, hostile and very many records, through one worker that they all share."""

import json
import time
import uuid
from collections import Counter

import pytest

from sojourn.infra.kafka.topics import Topic
from tests.streams.live.deployment import QUICK, START, Deployment, encode, wander
from tests.streams.live.verifier import FLAWLESS


@pytest.fixture(scope="module")
def live(services, tmp_path_factory):
    with Deployment(
        services, f"test-{uuid.uuid4().hex[:8]}", tmp_path_factory.mktemp("live"), **QUICK
    ) as live:
        live.start_worker().ready()
        yield live


def test_a_repeat_changes_nothing_however_late(live):
    history = [("regular", START + 600 * n, f"v{n % 7}") for n in range(3000)]
    live.send(history)
    live.settle()
    before = live.state(), live.values(Topic.GAPS)
    live.send([history[0], history[1500], history[-1], history[-1]])
    live.settle()
    assert (live.state(), live.values(Topic.GAPS)) == before


def test_a_late_checkin_retracts_its_gap(live):
    live.send([("tardy", START, "home"), ("tardy", START + 7200, "work")])
    live.settle()
    live.send([("tardy", START + 3600, "cafe")])
    assert live.verdict() == FLAWLESS

    gaps = [json.loads(record.value) for record in live.records(Topic.GAPS) if record.key == b"tardy"]
    assert [(gap["from"]["venue_id"], gap["to"]["venue_id"], gap["status"]) for gap in gaps] == [
        ("home", "work", "open"),
        ("home", "work", "retracted"),
        ("home", "cafe", "open"),
        ("cafe", "work", "open"),
    ]
    assert gaps[1] == gaps[0] | {"status": "retracted"}


def test_each_hostile_record_is_rejected_once_and_its_neighbours_go_through(live):
    good = encode("victim", START, "v")
    hostile = [
        b"\xff\xfe\x00garbage",
        None,
        b'{"user_id": [], "timestamp": {}, "lat": "north", "lon": true, "venue_id": null}',
        b'{"user_id": "u", "timestamp": 1600000000, "lat": NaN, "lon": 2.3, "venue_id": "v"}',
        b"[" * 30_000 + b"]" * 30_000,
        good[:-1] + b', "note": "' + b"x" * 70_000 + b'"}',
        encode("prophet", int(time.time()) + 2 * 86_400, "v"),
    ]
    neighbours = [("neighbour", START + n, "v") for n in range(4 * len(hostile))]
    values = [encode(*checkin) for checkin in neighbours]
    for n, value in enumerate(hostile):
        values.insert(5 * n, value)
    live.produce(Topic.CHECKINS, values)
    live.produce(Topic.FRIENDS, [b'{"user_id": "alone"}'])
    live.sent += neighbours
    assert live.verdict() == FLAWLESS

    rejected = [json.loads(value) for value in live.values(Topic.REJECTED)]
    assert len(rejected) == len({record["source"] for record in rejected}) == len(hostile) + 1
    assert all(record["reason"] and "offset" in record["source"] for record in rejected)
    for reason, count in Counter(record["reason"] for record in rejected).items():
        assert live.workers[0].metric("sojourn_rejected_total", reason=reason) == count


def test_ids_stay_text(live):
    awkward = ["007", 'a"b\\c', "{x}:*", "é🙂", "<b>", '"model":']
    live.send([(text, START + 60 * n, venue) for text in awkward for n, venue in enumerate(awkward)])
    assert live.verdict() == FLAWLESS


def test_metrics_and_the_log_hold_no_id_or_position(live):
    live.send([("secret-user", START + n, "secret-venue") for n in range(5)])
    live.settle()
    [worker] = live.workers
    status, text = worker.get("/metrics")
    assert status == 200
    assert worker.metric("sojourn_latency_seconds_count") > 0
    assert worker.metric("sojourn_published_total", topic="gaps") == len(live.values(Topic.GAPS))
    assert "secret" not in text + worker.log()
    assert " 48.8" not in worker.log()


def test_a_user_with_a_hundred_thousand_checkins_takes_no_more_cache_than_another(deploy, services):
    live = deploy(services, all_gaps=False)
    worker = live.start_worker().ready()
    flood = [("flood", START + 60 * n, f"v{n % 500}") for n in range(100_000)]
    live.send(flood[:50_000] + wander(200) + flood[50_000:])
    live.send([("flood", START + 30, "very late")])
    assert live.verdict() == FLAWLESS
    assert worker.metric("sojourn_cache_bytes") < 50_000
