"""The offsets in the by-user topic up to which check-ins have been scored and their gaps published.

Kafka keeps them as a consumer group's offsets, so that it outlives Redis. A rebuild stores the
records before them without scoring them again.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from aiokafka import OffsetAndMetadata, TopicPartition

from sojourn.infra.kafka.clients import TIMEOUT_SECONDS, open_consumer
from sojourn.infra.kafka.reader import Record
from sojourn.infra.kafka.topics import Topic, open_admin
from sojourn.infra.settings import ServiceSettings

_PAUSE_SECONDS = 0.2
_RENEW_SECONDS = 600  # Kafka drops an offset that nobody commits for a week


class _Bound(NamedTuple):
    offset: int
    time: float  # a record that is newer than this belongs to another log, whatever its offset


class ScoredOffsets:
    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._group = settings.topic("judged")
        self._bounds: dict[int, _Bound] = {}
        self._moved = asyncio.Event()
        self.committed = asyncio.Event()

    def covers(self, record: Record) -> bool:
        bound = self._bounds.get(record.partition)
        return bound is not None and record.offset < bound.offset and record.timestamp <= bound.time

    def move(self, partition: int, offset: int) -> None:
        self._bounds[partition] = _Bound(offset, time.time())
        self._moved.set()
        self.committed.clear()

    def reach(self, partition: int, offset: int) -> None:
        """Move, unless a rebuild has yet to get to the bound."""
        if partition not in self._bounds or self._bounds[partition].offset < offset:
            self.move(partition, offset)

    async def load(self, partitions: Collection[int]) -> None:
        """Take up these partitions, and drop the others."""
        async with open_admin(self._settings) as admin:
            committed = await admin.list_consumer_group_offsets(self._group)
        bounds = {partition: bound for partition, bound in self._bounds.items() if partition in partitions}
        for partition in partitions:
            with suppress(KeyError, ValueError):  # never committed, or by another program
                offset, stamp = committed[self._tp(partition)]
                if partition not in bounds or bounds[partition].time < float(stamp):
                    bounds[partition] = _Bound(offset, float(stamp))
        self._bounds = bounds

    async def keep_committed(self, partitions: Collection[int]) -> None:
        """Run until Kafka fails."""
        async with open_consumer(self._settings, group_id=self._group) as consumer:
            consumer.assign([self._tp(partition) for partition in partitions])
            consumer.pause(*consumer.assignment())
            while True:
                self._moved.clear()
                if offsets := {
                    self._tp(partition): OffsetAndMetadata(bound.offset, str(bound.time))
                    for partition, bound in self._bounds.items()
                }:
                    async with asyncio.timeout(TIMEOUT_SECONDS):
                        await consumer.commit(offsets)
                if not self._moved.is_set():
                    self.committed.set()
                await asyncio.sleep(_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_RENEW_SECONDS):
                        await self._moved.wait()

    def _tp(self, partition: int) -> TopicPartition:
        return TopicPartition(self._settings.topic(Topic.BY_USER), partition)
