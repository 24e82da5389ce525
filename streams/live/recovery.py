"""Brings a worker's view of its partitions into line with Redis, and finds what Redis lacks."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import compress

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.store import erasure, partitions
from sojourn.infra.store.partitions import Progress
from sojourn.models.trajectories import HOUR
from sojourn.streams.live import metrics
from sojourn.streams.live.audit import Audit
from sojourn.streams.live.forget import obey
from sojourn.streams.live.processor import Processor
from sojourn.streams.live.waiting import together

log = logging.getLogger(__name__)


class Recovery:
    def __init__(self, processor: Processor, reader: Reader, accept_loss: bool) -> None:
        self._processor = processor
        self._store = processor.store
        self._reader = reader
        self._accept_loss = accept_loss
        self._audit = Audit(processor, reader)
        self._waiting: dict[int, range] = {}  # the records that each partition had to go at the last check
        self._expiry_due: dict[int, float] = {}

    async def check(self, assigned: Collection[int], astray: bool) -> dict[int, range]:
        """Make the partitions ready for their next commit. Returns the offsets not to expect from Faust."""
        count = len(await self._store.partitions())
        await self._store.claim(count)  # in case Redis has come back empty
        await self._expire(assigned)
        stored = await self._obey_the_forgotten(assigned)
        self._adopt(stored, count)
        await self._empty_outboxes(assigned)

        held = await self._reader.held(Topic.BY_USER, assigned)
        await self._check_nothing_is_lost(held)
        await self._audit.run({at: offsets.stop for at, offsets in held.items()})
        before, self._waiting = self._waiting, self._measure_lag(held)
        stuck = any(was and was.start >= self._waiting.get(at, was).start for at, was in before.items())
        return self._waiting if astray or stuck else {}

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
        depths = await together(partitions.outbox_depth(self._store, partition) for partition in assigned)
        metrics.OUTBOX.set(sum(depths))
        return depths

    async def _expire(self, assigned: Collection[int]) -> None:
        """One partition at each check, so that check-ins get their turn in between."""
        through = self._processor.expired_through()
        due = [partition for partition in assigned if self._expiry_due.get(partition, 0) <= time.time()]
        if due and through is not None:
            await erasure.expire(self._store, due[0], through)
            self._expiry_due[due[0]] = time.time() + HOUR

    async def _obey_the_forgotten(self, assigned: Collection[int]) -> dict[int, Progress]:
        """Erase whoever a restored Redis still holds, then return each partition's progress.

        `forget` writes to Kafka and then to Redis, so reading them the other way round misses nothing.
        """
        forgotten = self._processor.forgotten
        while True:
            stored = await together(partitions.progress(self._store, partition) for partition in assigned)
            await forgotten.refresh(self._reader)
            if not await obey(self._store, forgotten, assigned):
                return dict(zip(assigned, stored, strict=True))

    def _adopt(self, stored: dict[int, Progress], count: int) -> None:
        for partition, seen in self._processor.progress.items():
            if stored.get(partition) != seen:
                self._processor.cache.drop(partition, count)
                self._audit.doubt(partition)
            if stored.get(partition, seen).offset < seen.offset:
                log.warning("partition %d: Redis has gone back; rebuilding from Kafka", partition)
        self._processor.progress = stored
        metrics.PARTITIONS.set(len(stored))

    async def _empty_outboxes(self, assigned: Collection[int]) -> None:
        """They hold the homes of a refit, and whatever a crash or an outage left unsent."""
        depths = await self._measure_outboxes(assigned)
        await together(map(self._empty_outbox, compress(assigned, depths)))

    async def _empty_outbox(self, partition: int) -> None:
        while outbox := await partitions.read_outbox(self._store, partition):
            await self._processor.publish(partition, outbox)

    async def _check_nothing_is_lost(self, held: dict[int, range]) -> None:
        for partition, offsets in held.items():
            seen = self._processor.progress[partition]
            if offsets.start <= seen.offset <= offsets.stop:
                continue
            if (await partitions.progress(self._store, partition)) != seen:
                continue  # another worker has it by now
            topic = self._store.settings.topic(Topic.BY_USER)
            loss = (
                f"Redis needs offset {seen.offset} of {topic}, partition {partition}, "
                f"but Kafka holds only {offsets.start} to {offsets.stop}"
            )
            if not self._accept_loss:
                raise SojournError(
                    f"{loss}: restore a backup, or pass --accept-loss and feed the history again"
                )
            log.warning("%s; accepting the loss", loss)
            await partitions.skip_to(self._store, partition, offsets.start)
            self._processor.progress[partition] = Progress(offsets.start, seen.epoch)
