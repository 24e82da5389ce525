"""Reads given stretches of a topic, outside any consumer group."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from sojourn.infra.kafka.clients import TIMEOUT_SECONDS, open_consumer, reaching_kafka
from sojourn.infra.settings import ServiceSettings


class Record(NamedTuple):
    partition: int
    offset: int
    value: bytes


class Reader:
    def __init__(self, settings: ServiceSettings, consumer: Any) -> None:
        self._settings = settings
        self._consumer = consumer

    async def held(self, topic: str, partitions: Collection[int]) -> dict[int, range]:
        """The offsets that Kafka holds in each partition."""
        places = [TopicPartition(self._settings.topic(topic), partition) for partition in partitions]
        if not places:
            return {}
        with reaching_kafka(self._settings):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                starts = await self._consumer.beginning_offsets(places)
                ends = await self._consumer.end_offsets(places)
        return {place.partition: range(starts[place], ends[place]) for place in places}

    async def read(self, topic: str, stretches: Mapping[int, range]) -> AsyncGenerator[list[Record], None]:
        """Records from the start of each stretch to its end, or a little further."""
        name = self._settings.topic(topic)
        left = {
            TopicPartition(name, partition): stretch for partition, stretch in stretches.items() if stretch
        }
        if not left:
            return
        self._consumer.assign(list(left))
        try:
            for place, stretch in left.items():
                self._consumer.seek(place, stretch.start)
            while left:
                yield await self._fetch(left)
                left = {
                    at: rest for at, rest in left.items() if await self._consumer.position(at) < rest.stop
                }
        finally:
            self._consumer.unsubscribe()

    async def _fetch(self, places: Collection[Any]) -> list[Record]:
        with reaching_kafka(self._settings):
            fetched = await self._consumer.getmany(*places, timeout_ms=TIMEOUT_SECONDS * 1000)
            if not fetched:
                raise TimeoutError
        return [Record(one.partition, one.offset, one.value) for share in fetched.values() for one in share]


@asynccontextmanager
async def open_reader(settings: ServiceSettings) -> AsyncIterator[Reader]:
    async with open_consumer(settings, auto_offset_reset="none", fetch_max_wait_ms=50) as consumer:
        yield Reader(settings, consumer)
