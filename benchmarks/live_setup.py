"""What the live benchmarks share: a deployment on servers of its own, and a history in its store."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import measure, sojourn
from tests.services import Services
from tests.services.kafka import LocalKafka
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.streams.live.deployment import Deployment

NEVER = 10**6  # seconds between refits


@contextmanager
def deployment(**settings):
    """Gives the deployment, its Kafka and its Redis."""
    with (
        LocalKafka() as kafka,
        LocalRedis() as redis,
        tempfile.TemporaryDirectory() as folder,
        Deployment(Services(kafka.address, redis.url), "bench", Path(folder), **settings) as live,
    ):
        yield live, kafka, redis


def feed(live, checkins, *flags):
    """What `sojourn feed` costs on a frame of check-ins."""
    path = live.folder / "checkins.parquet"
    checkins.write_parquet(path)
    return measure(sojourn("feed", path, *flags), environment=live.environment())


def backfill(live, checkins, *flags):
    """Store a history. Returns the cost of feeding it."""
    cost = feed(live, checkins, *flags)
    worker = live.start_worker(refit_seconds=NEVER)
    live.settle(3600)
    stop(worker)
    return cost


def refit_once(live):
    """Returns the worker that did it, serving the new snapshot."""
    worker = live.start_worker(refit_seconds=1)
    wait_until(lambda: worker.metric("sojourn_refits_total"), "a refit", 3600)
    assert worker.metric("sojourn_refits_total", outcome="published"), worker.log()
    worker.wait_for_log("serving")
    live.settle()
    return worker


def stop(worker):
    worker.process.terminate()
    worker.process.wait()


def cpu_seconds(worker):
    return worker.metric("process_cpu_seconds_total")


def wait_for_checkins(workers, count):
    """Asks the workers and not Kafka, and seldom, so that waiting costs them next to nothing."""
    wait_until(
        lambda: sum(one.metric("sojourn_checkins_total") for one in workers) >= count, "check-ins", 3600
    )
