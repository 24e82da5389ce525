"""The topics, and their creation."""

import asyncio
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import for_code

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import TIMEOUT_SECONDS, client_options, started
from sojourn.infra.settings import ServiceSettings

DEFAULT_PARTITIONS = 8
_SET_ON_THE_TOPIC = 1  # a `config_source` in Kafka's protocol


class Topic(StrEnum):
    CHECKINS = "checkins"
    FRIENDS = "friends"
    GAPS = "gaps"
    PREDICTIONS = "predictions"
    HOMES = "homes"
    REJECTED = "rejected"
    BY_USER = "by-user"
    FORGOTTEN = "forgotten"


def intake_group(prefix: str) -> str:
    return f"{prefix}.intake"


def open_admin(settings: ServiceSettings) -> AbstractAsyncContextManager[Any]:
    return started(settings, AIOKafkaAdminClient(**client_options(settings)))


async def ensure_topics(settings: ServiceSettings, topics: Iterable[Topic]) -> dict[Topic, int]:
    """Create those that are missing, and return the number of partitions of each."""
    topics = list(topics)
    async with open_admin(settings) as admin:
        existing = await admin.list_topics()
        missing = [topic for topic in topics if settings.topic(topic) not in existing]
        if missing:
            await _create(admin, settings, missing)
        counts = {topic: await count_partitions(admin, settings.topic(topic)) for topic in topics}
        # An input topic may be the only copy of its records, so its retention is never cut.
        for topic in set(topics) - {*missing, Topic.CHECKINS, Topic.FRIENDS}:
            await _adopt(admin, settings, topic)
    return counts


async def _create(admin: Any, settings: ServiceSettings, topics: list[Topic]) -> None:
    requests = []
    for topic in topics:
        partitions = 1 if topic is Topic.FORGOTTEN else settings.partitions or DEFAULT_PARTITIONS
        request = NewTopic(
            settings.topic(topic), partitions, 1, topic_configs=_configuration(settings, topic)
        )
        request.replication_factor = -1  # the broker's default, which the constructor refuses
        requests.append(request)
    for name, code, *_ in (await admin.create_topics(requests)).topic_errors:
        if code and (fault := for_code(code).message) != "TOPIC_ALREADY_EXISTS":
            raise SojournError(f"Kafka would not create the topic {name} ({fault}): create it by hand")


async def count_partitions(admin: Any, name: str) -> int:
    """A new topic takes a moment to reach every broker."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (partitions := (await admin.describe_topics([name]))[0]["partitions"]):
            await asyncio.sleep(0.05)
    return len(partitions)


async def _adopt(admin: Any, settings: ServiceSettings, topic: Topic) -> None:
    """Configure a topic that the broker made by itself, for a client that came before us."""
    resource = ConfigResource(ConfigResourceType.TOPIC, settings.topic(topic))
    [response] = await admin.describe_configs([resource])
    entries = response.resources[0][-1]
    if entries and not any(source == _SET_ON_THE_TOPIC for _name, _value, _fixed, source, *_ in entries):
        resource.configs = _configuration(settings, topic)
        await admin.alter_configs([resource])


def _configuration(settings: ServiceSettings, topic: Topic) -> dict[str, str]:
    kept_ms = round(settings.topic_days * 86_400_000)
    # Kafka only deletes or compacts a segment that it has closed.
    rolling = {"segment.ms": str(max(kept_ms // 7, 60_000))}
    if topic in (Topic.HOMES, Topic.FORGOTTEN):
        return rolling | {"cleanup.policy": "compact", "max.compaction.lag.ms": str(kept_ms)}
    return rolling | {"cleanup.policy": "delete", "retention.ms": str(kept_ms)}
