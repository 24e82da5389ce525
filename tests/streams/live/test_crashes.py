"""Workers that die, freeze, stall, come and go."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import FLAWLESS


@contextmanager
def under_load(live):
    def send():
        while not done.wait(0.05):
            live.send(wander(100, start=START + 600 * len(live.sent), seed=len(live.sent)))

    done = Event()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            yield
        finally:
            done.set()
        sending.result()


def wait_for_work(worker, checkins=1):
    enough = worker.metric("sojourn_checkins_total", outcome="stored") + checkins
    wait_until(
        lambda: worker.metric("sojourn_checkins_total", outcome="stored") >= enough, "the worker to work"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "fault",
    [
        "die_after_forwarding",
        "die_before_commit",
        "die_after_commit",
        "die_between_gaps_and_predictions",
        "die_before_clearing_the_outbox",
    ],
)
def test_a_kill_at_each_step_of_the_commit_leaves_no_trace(live, fault):
    live.send(wander(2000))
    assert live.start_worker(fault).process.wait(300) == -signal.SIGKILL
    live.start_worker()
    assert live.verdict() == FLAWLESS


@pytest.mark.slow
def test_kills_at_random_under_load_leave_no_trace(live):
    chance = random.Random(0)
    with under_load(live):
        for _ in range(3):
            worker = live.start_worker()
            wait_for_work(worker, chance.randrange(1, 2000))
            worker.kill()
    live.start_worker()
    assert live.verdict() == FLAWLESS


@pytest.mark.slow
def test_workers_join_and_leave_under_load_and_a_spare_one_idles_in_health(deploy, services):
    live = deploy(services, partitions=2)
    first = live.start_worker().ready()
    with under_load(live):
        workers = [first, live.start_worker(), live.start_worker()]

        def shares():
            return [worker.metric("sojourn_partitions") for worker in workers]

        wait_until(lambda: all(one.healthy() for one in workers) and sorted(shares()) == [0, 1, 1], "a spare")
        spare = workers.pop(shares().index(0))
        for worker in workers:
            wait_for_work(worker, 500)
        assert spare.healthy()
        workers[0].signal(signal.SIGTERM)
        workers[1].kill()
        wait_until(lambda: spare.metric("sojourn_partitions") == 2, "the spare to take over")
        wait_for_work(spare)
    assert live.verdict() == FLAWLESS


def freeze_and_resume(live, fault):
    """The frozen worker wakes with a commit in hand that its successor has made already."""
    live.send(wander(2000))
    frozen = live.start_worker(fault)
    frozen.wait_to_freeze()
    live.start_worker()
    live.settle()
    frozen.signal(signal.SIGCONT)
    frozen.ready()
    live.send(wander(500, start=START + 10**7))
    return frozen


@pytest.mark.slow
def test_a_worker_that_was_frozen_has_its_write_refused(live):
    frozen = freeze_and_resume(live, "freeze_before_commit")
    wait_until(lambda: frozen.metric("sojourn_refused_commits_total"), "Redis to refuse its commit")
    assert live.verdict() == FLAWLESS


@pytest.mark.slow
def test_an_intake_that_was_frozen_does_not_commit_its_old_offsets(live):
    live.send(wander(1000))
    frozen = live.start_worker("freeze_after_forwarding")
    frozen.wait_to_freeze()
    live.send(wander(1000, start=START + 10**7))
    successor = live.start_worker()
    live.settle()
    frozen.signal(signal.SIGCONT)
    successor.kill()
    frozen.wait_for_log("partitions: 0, 1, 2, 3")
    live.send([("u1", START + 10**8, "v1")])
    assert live.verdict() == FLAWLESS


@pytest.mark.slow
def test_without_the_offset_check_the_verifier_finds_checkins_counted_twice(live):
    freeze_and_resume(live, "freeze_with_no_offset_check")
    assert live.verdict().twice > 0


def test_a_stalled_agent_fails_the_health_check_of_a_living_process(live):
    worker = live.start_worker("stall", stall_seconds=2).ready()
    live.send(wander(10))
    wait_until(lambda: worker.get("/healthz") == (503, "agent: stalled"), "the health check to fail")
    assert worker.metric("sojourn_healthy") == 0


def test_sigterm_under_load_drains_and_exits_in_time(live):
    worker = live.start_worker().ready()
    with under_load(live):
        wait_for_work(worker, 500)
        worker.signal(signal.SIGTERM)
        assert worker.process.wait(10) == 0
    status = live.status()
    assert (status.workers, status.agent_lag_batches, status.outbox) == (0, 0, 0)
    assert status.checkins + status.intake_lag_records == len(live.sent)
    assert "Traceback" not in worker.log()
