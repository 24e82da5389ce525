"""History is not news: backfills, rebuilds and backlogs."""

import json

import pytest

from sojourn.infra.kafka.topics import Topic
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, encode, wander
from tests.streams.live.verifier import FLAWLESS, expected_state, open_gaps


@pytest.fixture
def live(deploy, services, own):
    return deploy(services._replace(redis=own(LocalRedis()).url))


def backfill(live, checkins):
    path = live.folder / "history.jsonl"
    path.write_bytes(b"\n".join(encode(*checkin) for checkin in checkins))
    assert live.run("feed", path, "--backfill").returncode == 0
    live.sent += checkins


def test_a_backfill_is_stored_and_emits_no_gap_even_in_a_rebuild(live):
    history, news = wander(2000), wander(100, start=START + 10**7)
    backfill(live, history)
    live.send(news)
    live.start_worker()
    live.settle()
    assert live.state().trajectories == expected_state(live.sent).trajectories
    gaps = live.state().gaps
    assert len(gaps) == len(open_gaps(live.values(Topic.GAPS))) == len(news)

    live.redis.flushall()
    wait_until(lambda: live.state().gaps == gaps, "the rebuild")
    assert live.settle().checkins == len(live.sent)
    assert len(open_gaps(live.values(Topic.GAPS))) == len(news)


def test_a_backfill_retracts_the_open_gap_that_it_splits(live):
    live.start_worker()
    live.send([("ann", START, "v1"), ("ann", START + 7200, "v2")])
    live.settle()
    backfill(live, [("ann", START + 3600, "v3")])
    live.settle()
    assert [json.loads(gap)["status"] for gap in live.values(Topic.GAPS)] == ["open", "retracted"]


@pytest.mark.slow
def test_a_rebuild_by_a_keener_worker_raises_no_alert_and_keeps_the_open_ones(deploy, services, own):
    live = deploy(services._replace(redis=own(LocalRedis()).url), all_gaps=False)
    for number, threshold in enumerate([0, 1]):
        worker = live.start_worker(threshold=threshold)
        live.send(wander(1000, start=START + number * 10**7))
        before = live.settle()
        worker.process.terminate()
        worker.process.wait()
    gaps, published = live.state().gaps, live.values(Topic.GAPS)
    assert 500 < before.alerts < 1000
    live.redis.flushall()

    live.start_worker(threshold=0)
    assert live.verdict() == FLAWLESS
    assert (live.status().alerts, live.state().gaps) == (before.alerts, gaps)
    assert sorted(live.values(Topic.GAPS)) == sorted(published)
    live.send(wander(100, users=2, start=START + 10**8))
    assert live.settle().alerts > before.alerts


@pytest.mark.slow
def test_an_unkeyed_backlog_is_taken_in_time_order(deploy, services):
    live = deploy(services, partitions=8, top=1)
    live.send(wander(100_000, users=500))
    live.start_worker()
    assert live.settle().checkins == 100_000
    retracted = sum(b'"retracted"' in gap for gap in live.values(Topic.GAPS))
    print(f"{retracted} gaps were retracted")
    assert retracted < 1000
