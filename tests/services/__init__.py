"""Real Kafka and Redis for tests and benchmarks."""

import os
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from tests.services.kafka import LocalKafka
from tests.services.local import LocalRedis


class Services(NamedTuple):
    kafka: str  # host:port
    redis: str  # a URL

    def environment(self):
        return {"SOJOURN_KAFKA": self.kafka, "SOJOURN_REDIS": self.redis}


@contextmanager
def running_services():
    """The first that is available: the addresses in the environment, Docker, local programs."""
    if os.environ.get("SOJOURN_KAFKA") and os.environ.get("SOJOURN_REDIS"):
        yield Services(os.environ["SOJOURN_KAFKA"], os.environ["SOJOURN_REDIS"])
    else:
        with new_services() as services:
            yield services


@contextmanager
def new_services():
    with ExitStack() as stack:
        if _docker_answers():
            kafka, redis = (stack.enter_context(container) for container in _containers())
            yield Services(kafka.get_bootstrap_server(), f"redis://127.0.0.1:{redis.get_exposed_port(6379)}")
        else:
            redis, kafka = stack.enter_context(LocalRedis()), stack.enter_context(LocalKafka())
            yield Services(kafka.address, redis.url)


def _docker_answers():
    import docker

    with suppress(docker.errors.DockerException):
        return docker.from_env(timeout=3).ping()
    return False


def _containers():
    from testcontainers.kafka import KafkaContainer
    from testcontainers.redis import RedisContainer

    kafka = KafkaContainer().with_kraft().with_env("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0")
    redis = RedisContainer("redis:7")
    for container in (kafka, redis):
        container.ports = dict.fromkeys(container.ports, ("127.0.0.1", None))
    return kafka, redis
