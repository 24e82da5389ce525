"""A topic as JSON Lines."""

from collections.abc import AsyncIterator
from typing import Any

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.kafka.clients import open_consumer
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.settings import ServiceSettings


async def tail_topic(
    settings: ServiceSettings, name: str, *, new: bool, follow: bool
) -> AsyncIterator[bytes]:
    topic = Topic(name)
    partitions = (await ensure_topics(settings, [topic]))[topic]
    places = [TopicPartition(settings.topic(topic), partition) for partition in range(partitions)]
    async with open_consumer(settings, auto_offset_reset="latest" if new else "earliest") as consumer:
        consumer.assign(places)
        ends = await consumer.end_offsets(places)
        while follow or any([await consumer.position(place) < ends[place] for place in places]):
            fetched = await consumer.getmany(timeout_ms=500)
            yield b"".join(_line(record) for share in fetched.values() for record in share)


def _line(record: Any) -> bytes:
    if record.value is None:
        return (
            msgspec.json.encode({"user_id": (record.key or b"").decode(errors="replace"), "deleted": True})
            + b"\n"
        )
    return b" ".join(record.value.splitlines()) + b"\n"
