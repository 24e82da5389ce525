"""Reads given ranges of a topic's offsets, outside any consumer group."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from sojourn.infra.kafka.aiokafka_workarounds import limit_metadata
from sojourn.infra.kafka.clients import TIMEOUT_SECONDS, open_consumer, reaching_kafka
from sojourn.infra.settings import ServiceSettings

_FETCH_MS = 200


class Record(NamedTuple):
    partition: int
    offset: int
    value: bytes
    key: bytes | None = None
    timestamp: float = 0.0  # in seconds


class Reader:
    """`held` and `read` take one of Sojourn's own topics; `held_in` and `read_in` take any partitions."""

    def __init__(self, settings: ServiceSettings, consumer: Any) -> None:
        self.settings = settings
        self._consumer = consumer
        self._topics: set[str] = set()

    def topic_partition(self, topic: str, partition: int) -> TopicPartition:
        return TopicPartition(self.settings.topic(topic), partition)

    async def held(self, topic: str, partitions: Collection[int]) -> dict[int, range]:
        """The offsets that Kafka holds in each partition."""
        held = await self.held_in([self.topic_partition(topic, partition) for partition in partitions])
        return {tp.partition: offsets for tp, offsets in held.items()}

    async def held_in(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, range]:
        if not tps:
            return {}
        self._topics |= {tp.topic for tp in tps}
        with reaching_kafka(self.settings):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                starts = await self._consumer.beginning_offsets(list(tps))
                ends = await self._consumer.end_offsets(list(tps))
        return {tp: range(starts[tp], ends[tp]) for tp in tps}

    async def read(self, topic: str, ranges: Mapping[int, range]) -> AsyncGenerator[list[Record], None]:
        """Records from the start of each range to its end, or a little further."""
        tps = {self.topic_partition(topic, partition): offsets for partition, offsets in ranges.items()}
        async with aclosing(self.read_in(tps)) as fetches:
            async for records in fetches:
                yield [
                    Record(one.partition, one.offset, one.value, one.key, one.timestamp / 1000)
                    for one in records
                ]

    async def read_in(self, ranges: Mapping[TopicPartition, range]) -> AsyncGenerator[list[Any], None]:
        """The same, as aiokafka's own records."""
        left = {tp: offsets for tp, offsets in ranges.items() if offsets}
        if not left:
            return
        self._consumer.assign(list(left))
        try:
            for tp, offsets in left.items():
                self._consumer.seek(tp, offsets.start)
            while left:
                records, left = await self._fetch(left)
                yield records
        finally:
            self._consumer.unsubscribe()
            limit_metadata(self._consumer, self._topics)

    async def _fetch(self, left: Mapping[TopicPartition, range]) -> tuple[list[Any], dict[Any, range]]:
        """Some records, and the ranges that remain. The markers of transactions pass unseen."""
        deadline, most = time.monotonic() + TIMEOUT_SECONDS, sum(map(len, left.values()))
        with reaching_kafka(self.settings):
            while time.monotonic() < deadline:
                fetched = await self._consumer.getmany(*left, timeout_ms=_FETCH_MS, max_records=most)
                rest = {at: range(await self._consumer.position(at), was.stop) for at, was in left.items()}
                if rest != left:
                    records = [record for share in fetched.values() for record in share]
                    return records, {tp: offsets for tp, offsets in rest.items() if offsets}
            raise TimeoutError


@asynccontextmanager
async def open_reader(settings: ServiceSettings) -> AsyncIterator[Reader]:
    async with open_consumer(settings, auto_offset_reset="none", fetch_max_wait_ms=20) as consumer:
        yield Reader(settings, consumer)
