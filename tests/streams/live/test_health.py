"""What holds check-ins up shows in the health check, in a metric and in the status."""

from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import FLAWLESS


def test_a_full_redis_is_named_everywhere_and_asks_for_no_restart(deploy, services, own):
    live = deploy(services._replace(redis=own(LocalRedis()).url))
    worker = live.start_worker().ready()
    assert live.status().problems == []
    live.redis.config_set("maxmemory", 1)
    live.send(wander(10))
    wait_until(lambda: "OutOfMemory" in str(live.status().problems), "the status to name it")
    assert "OutOfMemory" in worker.get("/healthz")[1]
    assert min(worker.metric("sojourn_part_healthy", part=part) for part in ("intake", "agent")) == 0
    assert worker.get("/livez")[0] == 200

    live.redis.config_set("maxmemory", 0)
    wait_until(lambda: worker.healthy() and not live.status().problems, "the problem to lapse")


def test_a_stalled_agent_asks_for_a_restart_and_shows_in_the_status(live):
    worker = live.start_worker("stall", stall_seconds=2).ready()
    live.send(wander(10))
    wait_until(lambda: worker.get("/livez") == (503, "agent: stalled"), "the liveness check to fail")
    wait_until(lambda: "agent: stalled" in live.status().problems, "the status to name it")


def test_an_error_that_faust_would_hide_is_logged_and_counted_and_loses_nothing(live):
    worker = live.start_worker("fail_on_what_faust_delivers").ready()

    def counted():
        live.send(wander(10, start=START + 600 * len(live.sent)))
        return worker.metric("sojourn_agent_errors_total")

    wait_until(counted, "the error to be counted")
    assert live.verdict() == FLAWLESS
    assert "a step failed (KeyError)" in worker.log()
    assert "a position" not in worker.log()
