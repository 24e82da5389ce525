import json
import os
import shutil
import signal
from importlib.resources import files

import pytest

from sojourn.infra.files.npz import dump_arrays
from sojourn.infra.kafka.topics import Topic
from sojourn.models.fused.model import Weights
from sojourn.weights import shipped
from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import FLAWLESS

LATER = START + 10**7


def snapshot_of(live, checkins):
    def covering():
        name = live.settle().snapshot
        return name if name and f"-{checkins}-" in name else None

    return wait_until(covering, f"a snapshot of {checkins} check-ins", seconds=300)


@pytest.mark.slow
def test_the_last_good_snapshot_keeps_serving_while_refits_crash(deploy, services):
    live = deploy(services, refit_seconds=0.5)
    live.send(wander(1000))
    first = live.start_worker()
    good = snapshot_of(live, 1000)
    first.kill()

    worker = live.start_worker("crash_refits").ready()
    live.send(wander(100, start=LATER))
    wait_until(lambda: worker.metric("sojourn_refits_total", outcome="failed") >= 2, "two refits to fail")
    live.send([("newcomer", LATER, "v1"), ("newcomer", LATER + 9000, "v2")])
    assert live.verdict() == FLAWLESS
    [gap] = [json.loads(record.value) for record in live.records(Topic.GAPS) if record.key == b"newcomer"]
    assert gap["model"] == live.status().snapshot == good
    assert worker.healthy()
    assert worker.metric("sojourn_snapshot_age_seconds") > 0


def test_of_two_refits_at_once_only_one_is_published(deploy, services):
    live = deploy(services, refit_seconds=2)
    live.send(wander(1000))
    frozen = live.start_worker()
    refit = int(frozen.wait_for_log(r"refit: started as process (\d+)")[1])
    frozen.signal(signal.SIGSTOP)
    os.kill(refit, signal.SIGSTOP)
    try:
        live.start_worker()
        snapshot_of(live, 1000)
        published = live.redis.get(f"{live.prefix}:{{shared}}:snapshot")
    finally:
        os.kill(refit, signal.SIGCONT)
    wait_until(lambda: len(live.redis.keys(f"{live.prefix}:*:snapshot:*")) == 4, "the stale refit to upload")
    frozen.signal(signal.SIGCONT)
    frozen.ready()
    wait_until(lambda: frozen.metric("sojourn_refits_total", outcome="failed"), "the stale refit to fail")
    assert live.redis.get(f"{live.prefix}:{{shared}}:snapshot") == published
    assert len(live.records(Topic.HOMES)) == 40


def test_a_snapshot_of_another_release_is_not_opened_and_is_replaced_at_once(live):
    live.send(wander(1000))
    old = live.start_worker(refit_seconds=0.5)
    name = snapshot_of(live, 1000)
    old.kill()
    pointer = f"{live.prefix}:{{shared}}:snapshot"
    info = json.loads(live.redis.get(pointer))
    info["recipe"]["layout"] = "0.0.1-other"
    live.redis.set(pointer, json.dumps(info))
    live.redis.lset(f"{pointer}:{info['lease']}:model", 0, b"arrays that this release would fail on")

    worker = live.start_worker(refit_seconds=3600)
    worker.wait_for_log(f"serving {name}")
    assert json.loads(live.redis.get(pointer))["recipe"]["layout"] != "0.0.1-other"


@pytest.mark.slow
def test_of_workers_with_different_weights_only_the_newer_refits(deploy, services, tmp_path):
    weights = shutil.copytree(files("sojourn.weights"), tmp_path / "weights")
    old = shipped(Weights, "fused")
    new = old._replace(detector=type(old.detector)(*(2 * part for part in old.detector)))
    (weights / "fused.npz").write_bytes(dump_arrays(new))
    live = deploy(services, refit_seconds=0.5, session_seconds=6)
    live.send(wander(1000))
    older = live.start_worker()
    snapshot_of(live, 1000)

    newer = live.start_worker(weights=weights)
    older.wait_for_log("left to a newer worker")
    for count in (1001, 1002):
        live.send(wander(1, start=LATER + count))
        older.wait_for_log(f"serving {snapshot_of(live, count)}")
    assert older.log().count("refit: started") == 1
    newer.kill()
    wait_until(lambda: older.log().count("refit: published") == 2, "the older one to take over", seconds=300)


def test_the_paper_method_runs_live_too(deploy, services):
    live = deploy(services, refit_seconds=0.5, method="paper")
    live.send(wander(1000))
    worker = live.start_worker()
    name = snapshot_of(live, 1000)
    worker.wait_for_log(f"serving {name}")
    live.send(wander(100, start=LATER))
    assert live.verdict() == FLAWLESS
    predictions = [json.loads(value) for value in live.values(Topic.PREDICTIONS)]
    assert any(prediction["model"] == name and prediction["venues"] for prediction in predictions)


@pytest.mark.slow
def test_a_worker_with_another_method_stops_until_the_others_have(deploy, services):
    live = deploy(services, session_seconds=6)
    first = live.start_worker().ready()
    second = live.start_worker(method="paper")
    assert second.process.wait(120) == 1
    assert "other workers run with --method fused" in second.log().splitlines()[-1]
    assert first.healthy()
    first.kill()
    live.start_worker(method="paper").ready()
