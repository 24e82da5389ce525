"""First stop: validate raw records, and forward them in batches to their users' partitions.

So a producer needs no key, and Faust, whose cost is per record, sees few records. Offsets are
committed only after the broker has the batches; a crash repeats some, and repeats change nothing.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from aiokafka.errors import KafkaError

from sojourn.infra.kafka.batches import checkin_batches, friendship_batches
from sojourn.infra.kafka.clients import Producer, open_consumer, reaching_kafka
from sojourn.infra.kafka.topics import Topic, intake_group
from sojourn.infra.reading import Reject, decode_checkins, decode_friendships
from sojourn.infra.settings import WorkerSettings
from sojourn.streams.live import metrics
from sojourn.streams.live.health import Health
from sojourn.streams.live.waiting import together

_MAX_RECORDS = 16_000
_COMMIT_SECONDS = 1.0
# Faust takes several turns of the event loop for each record. An intake that never paused would
# make small batches faster than that, and the agent would fall seconds behind.
_PAUSE_SECONDS = 0.02
_TOP_UP_MS = 10


class Intake:
    def __init__(self, producer: Producer, partitions: int, settings: WorkerSettings, health: Health) -> None:
        self._producer = producer
        self._services = producer.settings
        self._partitions = partitions
        self._settings = settings
        self._health = health
        self._commit_due = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        session_ms = round(1000 * self._settings.session_seconds)
        options = {"session_timeout_ms": session_ms, "heartbeat_interval_ms": session_ms // 12}
        group = intake_group(self._services.prefix)
        async with open_consumer(
            self._services, Topic.CHECKINS, Topic.FRIENDS, group_id=group, **options
        ) as consumer:
            while not stopping.is_set():
                await self._take(consumer)
                if time.monotonic() >= self._commit_due:
                    await self._commit(consumer)
            await self._commit(consumer)

    async def _take(self, consumer: Any) -> None:
        by_topic: defaultdict[str, list[Any]] = defaultdict(list)
        room = _MAX_RECORDS
        # The consumer fetches ahead, so its first answer lacks all that came during our pause.
        for timeout_ms in (250, _TOP_UP_MS):
            with reaching_kafka(self._services):
                fetched = await consumer.getmany(timeout_ms=timeout_ms, max_records=room)
            for place, share in fetched.items():
                by_topic[place.topic] += share
                room -= len(share)
            if not fetched or not room:
                break
        for topic, forward in (
            (Topic.CHECKINS, self._forward_checkins),
            (Topic.FRIENDS, self._forward_friendships),
        ):
            if records := by_topic[self._services.topic(topic)]:
                await self._health.insist("intake", forward, records)
        self._health.progressed("intake")
        if room:
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _forward_checkins(self, records: Sequence[Any]) -> None:
        decoded = decode_checkins([record.value for record in records], time.time())
        batches = checkin_batches(decoded.valid, records[0].timestamp / 1000, self._partitions)
        await self._forward(batches, decoded.rejects, records)

    async def _forward_friendships(self, records: Sequence[Any]) -> None:
        decoded = decode_friendships([record.value for record in records])
        await self._forward(friendship_batches(decoded.valid, self._partitions), decoded.rejects, records)

    async def _forward(
        self, batches: Iterable[tuple[int, bytes]], rejects: Sequence[Reject], records: Sequence[Any]
    ) -> None:
        shares: dict[int, list[bytes]] = {}
        for partition, batch in batches:
            shares.setdefault(partition, []).append(batch)
        send = self._producer.send
        await together(send(Topic.BY_USER, at, [None] * len(share), share) for at, share in shares.items())
        if rejects:
            rejected = [_rejected(reject, records[reject.index]) for reject in rejects]
            await send(Topic.REJECTED, records[0].partition, [None] * len(rejected), rejected)
            for reject in rejects:
                metrics.REJECTED.labels(reject.reason).inc()
            self._commit_due = 0.0  # a repeat of these would show

    async def _commit(self, consumer: Any) -> None:
        """All that was fetched has been forwarded by now, so the consumer's positions are safe to commit.

        A commit that fails, in a rebalance or an outage, only means that some records come again.
        """
        with suppress(KafkaError, TimeoutError):
            async with asyncio.timeout(_COMMIT_SECONDS):
                await consumer.commit()
                metrics.INTAKE_LAG.set(sum([await _lag(consumer, place) for place in consumer.assignment()]))
        self._commit_due = time.monotonic() + _COMMIT_SECONDS


async def _lag(consumer: Any, place: Any) -> int:
    position = await consumer.position(place)
    return int(max((consumer.highwater(place) or 0) - position, 0))


def _rejected(reject: Reject, record: Any) -> bytes:
    source = f"{record.topic}, partition {record.partition}, offset {record.offset}"
    return msgspec.json.encode({"reason": reject.reason, "source": source, "raw": reject.raw})
