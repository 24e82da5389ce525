"""Three Kafka brokers on loopback, which keep three copies of every record."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.topics import open_admin
from sojourn.infra.settings import ServiceSettings
from tests.services.kafka import LocalKafka
from tests.services.waiting import wait_until

_SIZE = 3


class LocalKafkaCluster(ExitStack):
    """Each broker is also a controller, so any one can be lost."""

    def __enter__(self):
        self.brokers = [self.push(LocalKafka()) for _ in range(_SIZE)]
        self.address = ",".join(broker.address for broker in self.brokers)
        controllers = [broker.properties["controller.quorum.voters"].split("@")[1] for broker in self.brokers]
        shared = {
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in enumerate(controllers, 1)),
            "default.replication.factor": _SIZE,
            "offsets.topic.replication.factor": _SIZE,
            "min.insync.replicas": _SIZE - 1,
        }
        try:
            for number, broker in enumerate(self.brokers, 1):
                broker.properties |= shared | {"node.id": number}
                broker.prepare()
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def start(self):
        """Start those that are down, all at once, since none listens until there is a quorum."""
        down = [broker for broker in self.brokers if not broker.process or broker.process.poll() is not None]
        with ThreadPoolExecutor() as pool:
            list(pool.map(LocalKafka.start, down))
        wait_until(lambda: asyncio.run(self._in_sync()), "every replica to be in sync", seconds=300)

    def kill(self):
        for broker in self.brokers:
            broker.kill()

    async def _in_sync(self):
        with suppress(SojournError):
            async with open_admin(ServiceSettings(kafka=self.address)) as admin:
                brokers, topics = (await admin.describe_cluster())["brokers"], await admin.describe_topics()
            copies = [len(partition["isr"]) for topic in topics for partition in topic["partitions"]]
            return {len(brokers), *copies} == {_SIZE}
