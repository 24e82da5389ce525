"""What a worker puts back when Kafka has lost it: its topics, and the list of forgotten users."""

import logging
import time
from typing import Any

from msgspec.structs import replace

from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.forgotten import ForgottenUsers, request_erasure
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import MissingTopic, Topic, ensure_topics, find_topics
from sojourn.infra.redis import forgotten_copy
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.erasure import reset_forgotten_offset
from sojourn.infra.redis.losses import Loss, read_losses, record_losses
from sojourn.streams.monitoring import metrics

log = logging.getLogger(__name__)

_GRACE_SECONDS = 10  # for whoever deleted a topic to make it again in their own way


async def create_topics(store: Store, *, warn: bool = False) -> int:
    """Those that are missing, with as many partitions as Redis has. Returns those of the by-user topic."""
    settings = replace(store.settings, partitions=len(await store.partitions()) or store.settings.partitions)
    return (await ensure_topics(settings, Topic, warn=warn))[Topic.BY_USER]


class TopicRepair:
    def __init__(self, store: Store, producer: Producer, admin: Any, reader: Reader) -> None:
        self._store, self._producer, self._admin, self._reader = store, producer, admin, reader
        self._forgotten = ForgottenUsers()
        self._compared: tuple[int, int, int] | None = None
        self._missing_since: float | None = None

    async def run(self) -> None:
        await self._restore_topics()
        await self._restore_forgotten()
        await self._show_losses()

    async def _restore_topics(self) -> None:
        settings = self._store.settings
        try:
            partitions = await find_topics(self._admin, settings, map(settings.topic, Topic))
        except MissingTopic as missing:
            self._missing_since = self._missing_since or time.monotonic()
            if time.monotonic() < self._missing_since + _GRACE_SECONDS:
                raise
            log.warning("%s; creating it", missing)
            await create_topics(self._store)
            raise
        if self._missing_since:
            await create_topics(self._store)  # to check whatever has taken their place
        self._missing_since = None
        await self._store.claim(partitions[settings.topic(Topic.BY_USER)])

    async def _restore_forgotten(self) -> None:
        """Redis has a copy. A request reaches Kafka first, so one that only Redis has was lost."""
        store, forgotten = self._store, self._forgotten
        await forgotten.refresh(self._reader)
        state = await forgotten_copy.count(store), forgotten.offset, len(forgotten.listed)
        if state == self._compared:
            return
        copied = await forgotten_copy.read(store)
        await forgotten.refresh(self._reader)
        await forgotten_copy.add(store, forgotten.listed - copied)
        if lost := copied - forgotten.listed:
            tp = self._reader.topic_partition(Topic.FORGOTTEN, 0)
            await record_losses(store, [Loss.of(tp, len(copied))])
            for partition in await store.partitions():
                await reset_forgotten_offset(store, partition)
            for user, through in lost:
                await request_erasure(self._producer, user, through)
        self._compared = state

    async def _show_losses(self) -> None:
        losses = await read_losses(self._store)
        for topic in {*map(self._store.settings.topic, Topic), *(loss.topic for loss in losses)}:
            counts = [loss.expired for loss in losses if loss.topic == topic]
            label = topic.removeprefix(self._store.settings.topic(""))
            metrics.LOST.labels(label).set(sum(counts))
            metrics.LOG_RESETS.labels(label).set(counts.count(0))
        metrics.LAST_LOSS.set(max((loss.found for loss in losses), default=0))
