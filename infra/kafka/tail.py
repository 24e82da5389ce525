"""A topic as JSON Lines."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from itertools import count
from typing import Any

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import open_consumer
from sojourn.infra.kafka.topics import MissingTopic, find_topics, open_admin
from sojourn.infra.settings import ServiceSettings

log = logging.getLogger(__name__)


async def tail_topic(
    settings: ServiceSettings, name: str, *, new: bool, follow: bool
) -> AsyncGenerator[bytes, None]:
    topic = settings.topic(name)
    tps = [TopicPartition(topic, partition) for partition in range(await _find(settings, topic, follow))]
    async with open_consumer(settings, auto_offset_reset="latest" if new else "earliest") as consumer:
        consumer.assign(tps)
        ends = await consumer.end_offsets(tps)
        while follow or any([await consumer.position(tp) < ends[tp] for tp in tps]):
            fetched = await consumer.getmany(timeout_ms=500)
            yield b"".join(_line(record) for share in fetched.values() for record in share)


async def _find(settings: ServiceSettings, topic: str, wait: bool) -> int:
    """The topic's partitions. To create it would fix their number, and hide a mistyped prefix."""
    async with open_admin(settings) as admin:
        for attempt in count():
            try:
                partitions = await find_topics(admin, settings, [topic])
                break
            except MissingTopic as missing:
                advice = f"{missing}: start a worker, or check --prefix"
                if not wait:
                    raise SojournError(advice) from None
                if not attempt:
                    log.warning("%s; waiting", advice)
                await asyncio.sleep(0.5)
    return partitions[topic]


def _line(record: Any) -> bytes:
    if record.value is None:
        return (
            msgspec.json.encode({"user_id": (record.key or b"").decode(errors="replace"), "deleted": True})
            + b"\n"
        )
    return b" ".join(record.value.splitlines()) + b"\n"
