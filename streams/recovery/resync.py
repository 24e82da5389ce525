"""Brings a worker's view of its partitions into line with Redis, and finds what Redis lacks."""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import compress

from aiokafka import TopicPartition

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.kafka.marks import MarkTracker
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.scored_offsets import ScoredOffsets
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.redis import erasure, offsets, partitions
from sojourn.infra.redis.losses import Loss, record_losses
from sojourn.infra.redis.partitions import Progress
from sojourn.models.core.trajectories import HOUR
from sojourn.streams.monitoring import metrics
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.recovery.audit import Audit
from sojourn.streams.state.erasure import apply_erasures
from sojourn.streams.waiting import gather_all

log = logging.getLogger(__name__)


class Resync:
    def __init__(self, processor: Processor, reader: Reader, accept_loss: bool) -> None:
        self._processor = processor
        self._store = processor.store
        self._reader = reader
        self._accept_loss = accept_loss
        self.marks = MarkTracker()  # of the by-user records that were applied
        self.scored = ScoredOffsets(self._store.settings)
        self.rewound = asyncio.Event()
        self._audit = Audit(processor, reader)
        self._waiting: dict[int, range] = {}  # the records that each partition had to go at the last check
        self._rewinding: set[int] = set()
        self._expiry_due: dict[int, float] = {}

    async def check(self, assigned: Collection[int], needs_resync: bool) -> dict[int, range]:
        """Make the partitions ready for their next commit. Returns the offsets not to expect from Faust."""
        count = len(await self._store.partitions())
        await self._store.claim(count)  # in case Redis has come back empty
        await self._expire(assigned)
        while True:
            await self._adopt(await self._apply_erasures(assigned), count)
            await self._empty_outboxes(assigned)
            held = await self._reader.held(Topic.BY_USER, assigned)
            if await self._check_logs(held):
                break
            needs_resync = True
        for partition, seen in self._processor.progress.items():
            self.scored.reach(partition, seen.offset)
        await self._audit.run({at: offsets.stop for at, offsets in held.items()})
        before, self._waiting = self._waiting, self._measure_lag(held)
        stuck = any(was and was.start >= self._waiting.get(at, was).start for at, was in before.items())
        return self._waiting if needs_resync or stuck else {}

    async def measure(self) -> None:
        """In an outage `check` fails early, but the service that still answers can tell what piles up."""
        owned = list(self._processor.progress)
        with suppress(Unreachable):
            await self._measure_outboxes(owned)
        with suppress(Unreachable):
            self._measure_lag(await self._reader.held(Topic.BY_USER, owned))

    def _measure_lag(self, held: dict[int, range]) -> dict[int, range]:
        waiting = {at: range(seen.offset, held[at].stop) for at, seen in self._processor.progress.items()}
        metrics.AGENT_LAG.set(sum(map(len, waiting.values())))
        return waiting

    async def _measure_outboxes(self, assigned: Collection[int]) -> list[int]:
        depths = await gather_all(partitions.outbox_depth(self._store, partition) for partition in assigned)
        metrics.OUTBOX.set(sum(depths))
        return depths

    async def _expire(self, assigned: Collection[int]) -> None:
        """One partition at each check, so that check-ins get their turn in between."""
        through = self._processor.expired_through()
        due = [partition for partition in assigned if self._expiry_due.get(partition, 0) <= time.time()]
        if due and through is not None:
            await erasure.expire(self._store, due[0], through)
            self._expiry_due[due[0]] = time.time() + HOUR

    async def _apply_erasures(self, assigned: Collection[int]) -> dict[int, Progress]:
        """Erase whoever a restored Redis still holds, then return each partition's progress.

        `forget` writes to Kafka and then to Redis, so reading them the other way round misses nothing.
        """
        forgotten = self._processor.forgotten
        while True:
            stored = await gather_all(partitions.progress(self._store, partition) for partition in assigned)
            await forgotten.refresh(self._reader)
            if not await apply_erasures(self._store, forgotten, assigned):
                return dict(zip(assigned, stored, strict=True))

    async def _adopt(self, stored: dict[int, Progress], count: int) -> None:
        before = self._processor.progress
        if stored.keys() != before.keys():
            await self.scored.load(stored)
        for partition in before.keys() | stored.keys():
            if stored.get(partition) != before.get(partition):
                mark = await offsets.read_mark(self._store, partition) if partition in stored else None
                self.marks.restart(self._reader.topic_partition(Topic.BY_USER, partition), mark)
        for partition, seen in before.items():
            if stored.get(partition) != seen:
                self._processor.cache.drop(partition, count)
                self._audit.invalidate(partition)
            if stored.get(partition, seen).offset < seen.offset and partition not in self._rewinding:
                log.warning("partition %d: Redis has gone back; rebuilding from Kafka", partition)
        self._processor.progress = stored
        self._rewinding.clear()
        metrics.PARTITIONS.set(len(stored))

    async def _empty_outboxes(self, assigned: Collection[int]) -> None:
        """They hold the homes of a refit, and whatever a crash or an outage left unsent."""
        depths = await self._measure_outboxes(assigned)
        await gather_all(map(self._processor.publish_waiting, compress(assigned, depths)))

    async def _check_logs(self, held: dict[int, range]) -> bool:
        """Whether each offset in Redis is one of the log that Kafka has. If not, it is moved, or we stop."""
        tps = {
            self._reader.topic_partition(Topic.BY_USER, partition): each for partition, each in held.items()
        }
        broken = {mark.partition for mark in await self.marks.check(self._reader, tps)}
        for tp, kept in tps.items():
            seen = self._processor.progress[tp.partition]
            if kept.start <= seen.offset <= kept.stop and tp.partition not in broken:
                continue
            self._rewinding.add(tp.partition)
            if (await partitions.progress(self._store, tp.partition)) != seen:
                continue  # another worker has moved it meanwhile
            if seen.offset < kept.start:
                await self._skip_expired(tp, seen, kept)
            else:
                await self._read_again(tp, seen, kept)
        return not self._rewinding

    async def _read_again(self, tp: TopicPartition, seen: Progress, kept: range) -> None:
        """Where the two logs part is unknown, and a repeat changes nothing."""
        await record_losses(self._store, [Loss.of(tp, seen.offset)])
        await offsets.start_generation(self._store)
        await offsets.rewind(self._store, tp.partition, seen, kept.start)
        self.scored.move(tp.partition, kept.start)
        self.rewound.set()

    async def _skip_expired(self, tp: TopicPartition, seen: Progress, kept: range) -> None:
        if not self._accept_loss:
            raise SojournError(
                f"Redis needs offset {seen.offset} of {tp.topic}, partition {tp.partition}, "
                f"but Kafka holds only {kept.start} to {kept.stop}: "
                "restore a backup, or pass --accept-loss and feed the history again"
            )
        await record_losses(self._store, [Loss.of(tp, seen.offset, expired=kept.start - seen.offset)])
        await offsets.rewind(self._store, tp.partition, seen, kept.start)
