"""Sojourn's own topics: finding them, creating them, and checking those that are there."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager
from enum import StrEnum
from typing import Any

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.errors import (
    KafkaConnectionError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.kafka.clients import TIMEOUT_SECONDS, client_options, reaching_kafka, started
from sojourn.infra.kafka.topic_settings import corrections, new_settings, risks
from sojourn.infra.settings import ServiceSettings

log = logging.getLogger(__name__)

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


INPUTS = (Topic.CHECKINS, Topic.FRIENDS)
_COMPACTED = (Topic.HOMES, Topic.FORGOTTEN)


class MissingTopic(Unreachable):
    pass


def intake_group(prefix: str) -> str:
    return f"{prefix}.intake"


def open_admin(settings: ServiceSettings) -> AbstractAsyncContextManager[Any]:
    return started(settings, AIOKafkaAdminClient(**client_options(settings)))


async def find_topics(admin: Any, settings: ServiceSettings, names: Iterable[str]) -> dict[str, int]:
    """The number of partitions of each, by its full name. Creates nothing."""
    names = list(names)
    with reaching_kafka(settings):
        try:
            described = await admin.describe_topics(names)
        except KafkaConnectionError:  # a broker closes a connection when its login expires
            described = await admin.describe_topics(names)
    for topic in described:
        if topic["error_code"] == TopicAuthorizationFailedError.errno:
            raise Unreachable(f"Kafka denies access to the topic {topic['topic']}: check the ACLs")
        if not topic["partitions"]:
            raise MissingTopic(f"there is no topic {topic['topic']}")
    return {topic["topic"]: len(topic["partitions"]) for topic in described}


async def ensure_topics(
    settings: ServiceSettings, topics: Iterable[Topic], *, warn: bool = False
) -> dict[Topic, int]:
    """Create those that are missing, check the others, and return the number of partitions of each."""
    topics = list(topics)
    async with open_admin(settings) as admin:
        described = await admin.describe_topics([settings.topic(topic) for topic in topics])
        existing = {topic["topic"] for topic in described if topic["partitions"]}
        missing = [topic for topic in topics if settings.topic(topic) not in existing]
        if missing:
            await _create(admin, settings, missing)
        counts = {topic: await count_partitions(admin, settings.topic(topic)) for topic in topics}
        remedies = [await _check(admin, settings, topic) for topic in topics if topic not in missing]
        if any(remedies):
            raise SojournError(
                f"a topic's settings would lose records; run: {'; '.join(filter(None, remedies))}"
            )
        if warn:
            await _warn_of_risks(admin, settings, topics)
    return counts


async def count_partitions(admin: Any, name: str) -> int:
    """A new topic takes a moment to reach every broker."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not (partitions := (await admin.describe_topics([name]))[0]["partitions"]):
            await asyncio.sleep(0.05)
    return len(partitions)


async def _create(admin: Any, settings: ServiceSettings, topics: list[Topic]) -> None:
    requests = []
    for topic in topics:
        partitions = 1 if topic is Topic.FORGOTTEN else settings.partitions or DEFAULT_PARTITIONS
        request = NewTopic(settings.topic(topic), partitions, 1, topic_configs=_settings_of(settings, topic))
        request.replication_factor = -1  # the broker's default, which the constructor refuses
        requests.append(request)
    for name, code, *_ in (await admin.create_topics(requests)).topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            raise SojournError(
                f"Kafka would not create the topic {name} ({for_code(code).message}): "
                "create it by hand, or check the ACLs"
            )


async def _check(admin: Any, settings: ServiceSettings, topic: Topic) -> str | None:
    """The command that the topic needs, if any.

    A topic with no setting of its own was made by a broker, for a client that came before us. It gets
    ours, unless it is an input: that may be the only copy of its records, so its retention is never cut.
    """
    name, ours = settings.topic(topic), _settings_of(settings, topic)
    found, bare = await _describe(admin, name)
    if bare and topic not in INPUTS and await _alter(admin, name, ours):
        found |= ours
    if not (needed := corrections(found, compacted=topic in _COMPACTED)):
        return None
    if needed.get("cleanup.policy") == "compact":
        needed = ours | needed
    changes = ",".join(f"{setting}={value}" for setting, value in needed.items())
    return (
        f"kafka-configs.sh --bootstrap-server {settings.kafka} --alter --topic {name} --add-config {changes}"
    )


async def _describe(admin: Any, name: str) -> tuple[dict[str, str], bool]:
    """A topic's settings, and whether they are all the broker's."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while True:
            [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
            [(code, *_, entries)] = response.resources
            if not code:
                break
            if not for_code(code).retriable:
                raise SojournError(
                    f"Kafka would not show the settings of {name} ({for_code(code).message}): "
                    "allow DescribeConfigs on it"
                )
            await asyncio.sleep(0.05)
    bare = not any(source == _SET_ON_THE_TOPIC for _name, _value, _fixed, source, *_ in entries)
    return {setting: value for setting, value, *_ in entries if value is not None}, bare


async def _alter(admin: Any, name: str, changes: dict[str, str]) -> bool:
    [response] = await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, changes)])
    [(code, *_)] = response.resources
    if code:
        log.warning("%s keeps the broker's retention: Kafka refused ours (%s)", name, for_code(code).message)
    return not code


async def _warn_of_risks(admin: Any, settings: ServiceSettings, topics: list[Topic]) -> None:
    brokers = len((await admin.describe_cluster())["brokers"])
    for topic in await admin.describe_topics([settings.topic(topic) for topic in topics]):
        found, _ = await _describe(admin, topic["topic"])
        replicas = min((len(partition["replicas"]) for partition in topic["partitions"]), default=0)
        if present := risks(found, replicas, brokers):
            log.warning("%s can lose records with one broker: it has %s", topic["topic"], ", ".join(present))


def _settings_of(settings: ServiceSettings, topic: Topic) -> dict[str, str]:
    return new_settings(settings.topic_days, compacted=topic in _COMPACTED)
