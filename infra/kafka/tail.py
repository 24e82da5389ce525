"""A topic as JSON Lines."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import open_consumer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.redaction import is_redacted
from sojourn.infra.kafka.topics import MissingTopic, Topic, find_topics, open_admin
from sojourn.infra.settings import ServiceSettings

log = logging.getLogger(__name__)


async def tail_topic(
    settings: ServiceSettings, name: str, *, new: bool, follow: bool
) -> AsyncGenerator[bytes, None]:
    """Leaves out the records of forgotten users."""
    topic, forgotten = settings.topic(name), ForgottenUsers()
    async with (
        open_admin(settings) as admin,
        open_reader(settings) as reader,
        open_consumer(settings, auto_offset_reset="latest" if new else "earliest") as consumer,
    ):
        partitions = await _count_partitions(admin, settings, topic, wait=follow)
        tps = [TopicPartition(topic, partition) for partition in range(partitions)]
        consumer.assign(tps)
        ends = await consumer.end_offsets(tps)
        while follow or any([await consumer.position(tp) < ends[tp] for tp in tps]):
            if records := [*chain(*(await consumer.getmany(timeout_ms=500)).values())]:
                with suppress(MissingTopic):  # before the first worker has started
                    await find_topics(admin, settings, [settings.topic(Topic.FORGOTTEN)])
                    await forgotten.refresh(reader)
            yield b"".join(_line(record) for record in records if not is_redacted(record, name, forgotten))


async def _count_partitions(admin: Any, settings: ServiceSettings, topic: str, *, wait: bool) -> int:
    """To create a missing topic would fix their number, and hide a mistyped prefix."""
    warned = False
    while True:
        try:
            return (await find_topics(admin, settings, [topic]))[topic]
        except MissingTopic as missing:
            advice = f"{missing}: start a worker, or check --prefix"
            if not wait:
                raise SojournError(advice) from None
            if not warned:
                log.warning("%s; waiting", advice)
            warned = True
            await asyncio.sleep(0.5)


def _line(record: Any) -> bytes:
    if record.value is None:
        return (
            msgspec.json.encode({"user_id": (record.key or b"").decode(errors="replace"), "deleted": True})
            + b"\n"
        )
    return b" ".join(record.value.splitlines()) + b"\n"
