"""The webhooks' consumer group: one courier for each partition that this worker is given."""

import asyncio
import logging
from collections.abc import Iterable

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.kafka.clients import open_consumer, open_producer
from sojourn.infra.kafka.forgotten import Forgotten
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.settings import ServiceSettings, WebhookSettings
from sojourn.infra.store.connection import open_store
from sojourn.infra.webhooks.receiver import open_receiver
from sojourn.streams.webhooks.courier import Courier, Route

log = logging.getLogger(__name__)

_PAUSE_SECONDS = 2
_CANCEL_SECONDS = 0.5
_CONSUMER_OPTIONS = {
    # A worker gets the same partitions of both topics, and so a gap together with its prediction.
    "partition_assignment_strategy": [RangePartitionAssignor],
    # Waiting for a dead receiver is no reason to leave the group.
    "max_poll_interval_ms": 2**31 - 1,
    "max_partition_fetch_bytes": 256 * 1024,
    "fetch_max_wait_ms": 100,
    "heartbeat_interval_ms": 1000,
}


async def deliver_alerts(services: ServiceSettings, settings: WebhookSettings, forgotten: Forgotten) -> None:
    """Run until cancelled. After an outage of Kafka or Redis, carry on from the committed offsets."""
    async with open_receiver(settings) as receiver:
        while True:
            try:
                await _check_topics(services)
                async with (
                    open_store(services) as store,
                    open_producer(services) as producer,
                    open_consumer(
                        services, group_id=services.topic("webhooks"), **_CONSUMER_OPTIONS
                    ) as consumer,
                ):
                    await _Couriers(Route(settings, consumer, producer, store, receiver, forgotten)).run()
            except Unreachable as outage:
                log.warning("Webhooks are waiting: %s", outage)
                await asyncio.sleep(_PAUSE_SECONDS)


async def _check_topics(services: ServiceSettings) -> None:
    partitions = await ensure_topics(services, [Topic.GAPS, Topic.PREDICTIONS, Topic.REJECTED])
    if partitions[Topic.GAPS] != partitions[Topic.PREDICTIONS]:
        raise SojournError("webhooks need the gaps and predictions topics to have equally many partitions")


class _Couriers(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, route: Route) -> None:
        self._route = route
        self._tasks: list[asyncio.Task[None]] = []
        self._faults: asyncio.Queue[Exception] = asyncio.Queue()

    async def run(self) -> None:
        """Raises the first fault of any courier."""
        topics = [self._route.store.settings.topic(topic) for topic in (Topic.GAPS, Topic.PREDICTIONS)]
        self._route.consumer.subscribe(topics, listener=self)
        try:
            raise await self._faults.get()
        finally:
            await self.on_partitions_revoked(())

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        partitions = {place.partition for place in assigned}
        self._tasks = [asyncio.create_task(self._carry(partition)) for partition in partitions]

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """A POST under way is cut short. The partition's next owner sends it again, with the same id."""
        # A client can swallow a cancellation that comes just as its call ends, so cancel until it holds.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_CANCEL_SECONDS)

    async def _carry(self, partition: int) -> None:
        try:
            await Courier(self._route, partition).run()
        except Exception as fault:
            self._faults.put_nowait(fault)
