"""The webhooks' consumer group: one sender for each partition that this worker is given."""

import asyncio
from collections.abc import Iterable
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.range import RangePartitionAssignor

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import open_consumer, open_producer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.reader import Reader, open_reader
from sojourn.infra.kafka.topics import Topic, find_topics, open_admin
from sojourn.infra.redis.connection import open_store
from sojourn.infra.settings import ServiceSettings, WebhookSettings
from sojourn.infra.webhooks.backlog import webhook_group
from sojourn.infra.webhooks.receiver import open_receiver
from sojourn.streams.monitoring.health import Health
from sojourn.streams.webhooks import metrics
from sojourn.streams.webhooks.offsets import GroupOffsets
from sojourn.streams.webhooks.sender import Sender, SenderContext

_PART = "webhooks"
_REPORT_SECONDS = 1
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


async def deliver_alerts(
    services: ServiceSettings, settings: WebhookSettings, forgotten: ForgottenUsers, health: Health
) -> None:
    """Run until cancelled. After an outage of Kafka or Redis, carry on from the committed offsets."""

    async def deliver() -> None:
        async with (
            open_store(services) as store,
            open_admin(services) as admin,
            open_reader(services) as reader,
            open_producer(services) as producer,
            open_consumer(services, group_id=webhook_group(services.prefix), **_CONSUMER_OPTIONS) as consumer,
        ):
            await _check_topics(admin, services)
            context = SenderContext(settings, consumer, producer, store, receiver, forgotten)
            await _Senders(context, admin, reader, health).run()

    async with open_receiver(settings, on_failure=metrics.FAILED_ATTEMPTS.inc) as receiver:
        await health.retry(_PART, deliver)


async def _check_topics(admin: Any, services: ServiceSettings) -> None:
    partitions = await find_topics(admin, services, map(services.topic, (Topic.GAPS, Topic.PREDICTIONS)))
    if len({*partitions.values()}) > 1:
        raise SojournError("webhooks need the gaps and predictions topics to have equally many partitions")


class _Senders(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, context: SenderContext, admin: Any, reader: Reader, health: Health) -> None:
        self._context, self._admin, self._reader = context, admin, reader
        self._health = health
        self._offsets: GroupOffsets | None = None  # while the worker has its share of the partitions
        self._tasks: list[asyncio.Task[None]] = []
        self._faults: list[Exception] = []

    async def run(self) -> None:
        """Raises the first fault of any sender."""
        topics = [self._context.store.settings.topic(topic) for topic in (Topic.GAPS, Topic.PREDICTIONS)]
        self._context.consumer.subscribe(topics, listener=self)
        try:
            while not self._faults:
                if self._offsets:
                    await self._report(self._offsets)
                await asyncio.sleep(_REPORT_SECONDS)
            raise self._faults[0]
        finally:
            await self.on_partitions_revoked(())

    async def _report(self, offsets: GroupOffsets) -> None:
        metrics.LAG.set(await offsets.commit())
        if problem := self._context.receiver.problem():
            self._health.failed(_PART, problem)
        else:
            self._health.progressed(_PART)

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        senders = [Sender(self._context, partition) for partition in {tp.partition for tp in assigned}]
        self._offsets = GroupOffsets(self._context.consumer, self._admin, self._reader, senders)
        self._tasks = [asyncio.create_task(self._run_sender(sender)) for sender in senders]

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """A POST under way is cut short. The partition's next owner sends it again, with the same id."""
        self._offsets = None
        # A client can swallow a cancellation that comes just as its call ends, so cancel until it holds.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=_CANCEL_SECONDS)

    async def _run_sender(self, sender: Sender) -> None:
        try:
            await sender.run()
        except Exception as fault:
            self._faults.append(fault)
