"""What the soak does to three workers, three brokers and a Redis cluster with replicas."""

import signal
import time

from sojourn.infra.kafka.topics import DEFAULT_PARTITIONS, Topic
from tests.services.redis_groups import ask
from tests.streams.live.administration import add_partitions

SESSION_SECONDS = 2

FAULTS = [
    "kill_a_worker",
    "terminate_a_worker",
    "freeze_a_worker",
    "restart_redis_behind",
    "fill_redis",
    "reshard_redis",
    "fail_redis_over",
    "restart_kafka",
    "lose_a_broker",
    "add_input_partitions",
]


class Chaos:
    def __init__(self, live, kafka, redis, planted, chance):
        self._live, self._kafka, self._redis = live, kafka, redis
        self._planted, self._chance = planted, chance
        self._input_partitions = DEFAULT_PARTITIONS
        self._workers = [live.start_worker(planted) for _ in range(3)]

    def recover(self):
        """Fails if a worker has stopped by itself."""
        for worker in self._workers:
            worker.ready()

    def kill_a_worker(self):
        self._replace(signal.SIGKILL)

    def terminate_a_worker(self):
        self._replace(signal.SIGTERM)

    def freeze_a_worker(self):
        frozen = self._chance.choice(self._workers)
        frozen.signal(signal.SIGSTOP)
        time.sleep(3 * SESSION_SECONDS)
        frozen.signal(signal.SIGCONT)

    def restart_redis_behind(self):
        primary = self._chance.choice(self._redis.nodes)
        ask(primary, "SAVE")
        time.sleep(self._chance.uniform(0.2, 1))
        primary.kill()
        primary.start()
        self._redis.settle()

    def fill_redis(self):
        primary = self._chance.choice(self._redis.nodes)
        ask(primary, "CONFIG", "SET", "maxmemory", 1)
        time.sleep(2)
        ask(primary, "CONFIG", "SET", "maxmemory", 0)

    def reshard_redis(self):
        """Moves two of the partitions, or one and the keys that they share."""
        for tag in self._chance.sample(["shared", *range(DEFAULT_PARTITIONS)], 2):
            self._redis.reshard(f"{{{tag}}}")
            self._redis.settle()

    def fail_redis_over(self):
        self._redis.fail_over(self._chance.randrange(len(self._redis.nodes)))

    def restart_kafka(self):
        self._kafka.kill()
        self._kafka.start()

    def lose_a_broker(self):
        """It stays away until the workers have caught up without it."""
        self._chance.choice(self._kafka.brokers).kill()
        self._live.settle()
        self._kafka.start()

    def add_input_partitions(self):
        """The check-ins that follow are spread over them too."""
        self._input_partitions += 2
        add_partitions(self._live, Topic.CHECKINS, self._input_partitions)

    def _replace(self, number):
        slot = self._chance.randrange(len(self._workers))
        self._workers[slot].signal(number)
        self._workers[slot].process.wait()
        self._workers[slot] = self._live.start_worker(self._planted)
