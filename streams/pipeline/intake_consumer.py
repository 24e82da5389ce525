"""The intake's consumer, which reads on only from an offset whose log it has checked."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import open_consumer, reaching_kafka
from sojourn.infra.kafka.marks import Mark, MarkTracker
from sojourn.infra.kafka.reader import Reader, open_reader
from sojourn.infra.kafka.topics import INPUTS, Topic, find_topics, intake_group, open_admin
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.losses import record_losses
from sojourn.infra.redis.offsets import Checkpoint, read_generation, start_generation, write_checkpoints
from sojourn.streams.monitoring import metrics
from sojourn.streams.recovery.resumption import plan_resumption

_SAVE_SECONDS = 1
_CONSUMER_OPTIONS = {
    "auto_offset_reset": "none",
    "metadata_max_age_ms": 2000,  # how soon added partitions are read
    "fetch_max_wait_ms": 100,  # a partition with a backlog may have to wait for a fetch of idle ones
}


class IntakeConsumer(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: Any, admin: Any, reader: Reader, store: Store) -> None:
        self._consumer, self._admin, self._reader, self._store = consumer, admin, reader, store
        self.marks = MarkTracker()  # of what the intake has read, and of what it has forwarded
        self.unread: dict[TopicPartition, range] = {}  # as of the last fetch
        self.resumed = False
        self._assigned: list[TopicPartition] | None = None
        self._generation = 0
        self._broken: Collection[Mark] = ()
        self._out_of_range = False

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self._assigned, self.resumed = None, False

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._assigned, self.resumed = sorted(assigned), False

    async def resume(self) -> None:
        """Go to where the checkpoints say. Whatever was fetched since then comes again."""
        await self._find_topics()
        if (tps := self._assigned) is None:
            await self.fetch((), timeout_ms=10, most=1)  # which waits for the group, and raises its errors
            return
        plan = await plan_resumption(self._store, self._admin, self._reader, tps, self._broken)
        await record_losses(self._store, plan.losses)
        if plan.forwarded_lost:
            await start_generation(self._store)
            self._broken = [mark for mark in self._broken if mark.tp in tps]
        elif tps is self._assigned:
            for tp, offsets in plan.unread.items():
                self._consumer.seek(tp, offsets.start)
            self.marks, self.unread, self._generation = MarkTracker(plan.marks), plan.unread, plan.generation
            self.resumed, self._broken, self._out_of_range = True, (), False

    async def fetch(
        self, tps: Collection[TopicPartition], timeout_ms: int, most: int
    ) -> dict[TopicPartition, list[Any]]:
        with reaching_kafka(self._store.settings):
            try:
                fetched: dict[TopicPartition, list[Any]] = await self._consumer.getmany(
                    *tps, timeout_ms=timeout_ms, max_records=most
                )
            except (NoOffsetForPartitionError, OffsetOutOfRangeError):
                self._out_of_range = True
                return {}
        if not self.resumed:
            return {}
        for tp, records in fetched.items():
            self.marks.add(Mark.of(tp, records[-1].offset, records[-1].value))
        for tp, was in self.unread.items():
            end = max(self._consumer.last_stable_offset(tp) or 0, was.stop)
            self.unread[tp] = range(await self._consumer.position(tp), end)
        return fetched

    async def checkpoint(self, held_back: Mapping[TopicPartition, int]) -> None:
        """Check the logs, then save how far they are forwarded: to these offsets, or as far as fetched."""
        await self._find_topics()
        if not self.resumed:
            return
        held = await self._reader.held_in({*self.unread, *self.marks.latest})
        offsets = {tp: held_back.get(tp, unread.start) for tp, unread in self.unread.items()}
        metrics.INTAKE_LAG.set(sum(max(held[tp].stop - at, 0) for tp, at in offsets.items()))
        self._broken = await self.marks.check(self._reader, held)
        if offsets and not self._broken:
            # A save that fails, in a rebalance or an outage, only means that some records come again.
            with suppress(KafkaError, Unreachable, TimeoutError):
                async with asyncio.timeout(_SAVE_SECONDS):
                    await self._save(offsets)
        if self._broken or self._out_of_range:
            self.resumed = False

    async def _save(self, offsets: dict[TopicPartition, int]) -> None:
        if await read_generation(self._store) > self._generation:
            self.resumed = False
            return
        checkpoints = {tp: Checkpoint(offset, self._generation, []) for tp, offset in offsets.items()}
        for tp, mark in self.marks.latest.items():
            # The marks of forwarded records go with one partition, whose next owner checks them.
            checkpoints.get(tp, checkpoints[min(offsets)]).marks.append(mark)
        await write_checkpoints(self._store, checkpoints)
        await self._consumer.commit(offsets)

    async def _find_topics(self) -> None:
        await find_topics(self._admin, self._store.settings, map(self._store.settings.topic, Topic))


@asynccontextmanager
async def open_intake_consumer(store: Store, session_seconds: float) -> AsyncIterator[IntakeConsumer]:
    services, session_ms = store.settings, round(1000 * session_seconds)
    options = _CONSUMER_OPTIONS | {
        "session_timeout_ms": session_ms,
        "heartbeat_interval_ms": session_ms // 12,
    }
    async with (
        open_admin(services) as admin,
        open_reader(services) as reader,
        open_consumer(services, group_id=intake_group(services.prefix), **options) as consumer,
    ):
        intake_consumer = IntakeConsumer(consumer, admin, reader, store)
        consumer.subscribe([services.topic(topic) for topic in INPUTS], listener=intake_consumer)
        yield intake_consumer
