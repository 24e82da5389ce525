"""Stage 1: validate raw records, and forward them in batches to their users' partitions.

So a producer needs no key, and Faust, whose cost is per record, sees few records. Offsets are
saved only after the broker has the batches; a crash repeats some, and repeats change nothing.
"""

import asyncio
import time
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.files import Reject, decode_checkins, decode_friendships
from sojourn.infra.kafka.batches import BACKFILL_HEADER, BACKFILL_KEY, checkin_batches, friendship_batches
from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.marks import Mark
from sojourn.infra.kafka.outputs import source_of
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import Rejected
from sojourn.infra.redis.connection import Store
from sojourn.infra.settings import WorkerSettings
from sojourn.streams.monitoring import metrics
from sojourn.streams.monitoring.health import Health
from sojourn.streams.pipeline.backlog import Backlog, DecodedCheckins
from sojourn.streams.pipeline.intake_consumer import IntakeConsumer, open_intake_consumer
from sojourn.streams.waiting import gather_all

_MAX_RECORDS = 16_000
_CHECKPOINT_SECONDS = 1.0
# Faust takes several turns of the event loop for each record. An intake that never paused would
# make small batches faster than that, and the agent would fall seconds behind.
_PAUSE_SECONDS = 0.02
_TOP_UP_MS = 10


async def run_intake(
    store: Store, producer: Producer, settings: WorkerSettings, health: Health, stopping: asyncio.Event
) -> None:
    async with open_intake_consumer(store, settings.session_seconds) as consumer:
        await Intake(consumer, producer, len(await store.partitions()), health).run(stopping)


class Intake:
    def __init__(self, consumer: IntakeConsumer, producer: Producer, partitions: int, health: Health) -> None:
        self._consumer = consumer
        self._producer = producer
        self._partitions = partitions
        self._health = health
        self._friends = producer.settings.topic(Topic.FRIENDS)
        self._backlog = Backlog()
        self._checkpoint_due = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            if not self._consumer.resumed:
                self._backlog = Backlog()
                await self._health.retry("intake", self._consumer.resume)
                await asyncio.sleep(_PAUSE_SECONDS)
            elif time.monotonic() >= self._checkpoint_due:
                await self._checkpoint()
            else:
                await self._take()
        await self._release(unfinished=())
        await self._checkpoint()

    async def _take(self) -> None:
        fetched, room = await self._fetch()
        if friendships := [*chain(*(fetched.pop(at) for at in list(fetched) if at.topic == self._friends))]:
            decoded = decode_friendships([record.value for record in friendships])
            await self._reject(decoded.rejects, friendships)
            await self._forward(friendship_batches(decoded.valid, self._partitions))

        unfinished = [
            at for at, unread in self._consumer.unread.items() if unread and at.topic != self._friends
        ]
        if unfinished or self._backlog:
            for tp, records in fetched.items():
                for checkins in await self._decode(records):
                    self._backlog.add(tp, records[0].offset, checkins)
            await self._release(unfinished)
        else:
            for checkins in await self._decode([*chain(*fetched.values())]):
                await self._forward_checkins(checkins)
            if room:
                await asyncio.sleep(_PAUSE_SECONDS)
        self._health.progressed("intake")

    async def _fetch(self) -> tuple[dict[TopicPartition, list[Any]], int]:
        wanted = [tp for tp in self._consumer.unread if not self._backlog.has_enough_of(tp)]
        fetched: dict[TopicPartition, list[Any]] = {}
        room = _MAX_RECORDS
        # The consumer fetches ahead, so its first answer lacks all that came during our pause.
        for timeout_ms in (250, _TOP_UP_MS):
            shares = await self._consumer.fetch(wanted, timeout_ms, room)
            for tp, share in shares.items():
                fetched.setdefault(tp, []).extend(share)
                room -= len(share)
            if not shares or not room:
                break
        return fetched, room

    async def _decode(self, records: Sequence[Any]) -> list[DecodedCheckins]:
        """History first, since it would split the gaps among the others."""
        history = [record for record in records if BACKFILL_HEADER in record.headers]
        current = (
            [record for record in records if BACKFILL_HEADER not in record.headers] if history else records
        )
        parts = []
        for backfill, run in (True, history), (False, current):
            if not run:
                continue
            decoded = decode_checkins([record.value for record in run], time.time())
            await self._reject(decoded.rejects, run)
            parts.append(DecodedCheckins(decoded.valid, run[0].timestamp / 1000, backfill))
        return parts

    async def _release(self, unfinished: Collection[TopicPartition]) -> None:
        for checkins in self._backlog.release(unfinished):
            await self._forward_checkins(checkins)

    async def _forward_checkins(self, checkins: DecodedCheckins) -> None:
        batches = checkin_batches(checkins.rows, checkins.sent, self._partitions)
        await self._forward(batches, BACKFILL_KEY if checkins.backfill else None)

    async def _forward(self, batches: Iterable[tuple[int, bytes]], key: bytes | None = None) -> None:
        shares: dict[int, list[bytes]] = {}
        for partition, batch in batches:
            shares.setdefault(partition, []).append(batch)
        await gather_all(self._health.retry("intake", self._send, at, key, shares[at]) for at in shares)

    async def _send(self, partition: int, key: bytes | None, batches: list[bytes]) -> None:
        offset = await self._producer.send(Topic.BY_USER, partition, [key] * len(batches), batches)
        tp = TopicPartition(self._producer.settings.topic(Topic.BY_USER), partition)
        self._consumer.marks.add(Mark.of(tp, offset, batches[-1]))

    async def _reject(self, rejects: Sequence[Reject], records: Sequence[Any]) -> None:
        async def send() -> None:
            await self._producer.send(Topic.REJECTED, records[0].partition, [None] * len(rejected), rejected)

        if rejected := [_rejected(reject, records[reject.index]) for reject in rejects]:
            await self._health.retry("intake", send)
            for reject in rejects:
                metrics.REJECTED.labels(reject.reason).inc()
            self._checkpoint_due = 0.0  # a repeat of these would show

    async def _checkpoint(self) -> None:
        await self._health.retry("intake", self._consumer.checkpoint, self._backlog.first_offsets())
        self._checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS


def _rejected(reject: Reject, record: Any) -> bytes:
    return msgspec.json.encode(Rejected(reason=reject.reason, source=source_of(record), raw=reject.raw))
