"""Stage 2: the Faust agent, which hands the batches of its partitions to the processor.

Faust shares the partitions among the workers and delivers their records. It is not trusted with
offsets, since it acknowledges what an agent has failed on: Redis says which record comes next.
An earlier record is skipped. A later one means that some were missed, and starts a resync.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import aclosing
from itertools import groupby

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.batches import BACKFILL_KEY, decode_batches
from sojourn.infra.kafka.marks import Mark
from sojourn.infra.kafka.reader import Reader, Record
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import WorkerSettings
from sojourn.streams.monitoring import metrics
from sojourn.streams.monitoring.health import RETRY_SECONDS, Health
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.recovery.resync import Resync
from sojourn.streams.waiting import poll, wait_at_most

log = logging.getLogger(__name__)

_STEP_BYTES = 400_000  # of records in one step of the engine: about 8,000 check-ins
_CHECK_SECONDS = 0.5
_CATCH_UP_SECONDS = 1  # between two checks of a long rebuild


class Agent:
    def __init__(
        self, processor: Processor, reader: Reader, settings: WorkerSettings, health: Health
    ) -> None:
        self._processor = processor
        self._reader = reader
        self._resync = Resync(processor, reader, settings.accept_loss)
        self._health = health
        self.checked = asyncio.Event()  # Kafka has been found to have what Redis needs
        self.rewound = self._resync.rewound
        self._assigned: frozenset[int] | None = None
        self._lock = asyncio.Lock()
        self._needs_resync = asyncio.Event()  # Faust's records are dropped until `watch` has done one

    def assign(self, partitions: frozenset[int]) -> None:
        self._assigned = partitions
        self._needs_resync.set()

    async def take(self, records: Sequence[Record]) -> None:
        """Process what Faust delivers. Whatever is dropped here is still in Kafka."""
        async with self._lock:
            try:
                if not self._needs_resync.is_set():
                    await self._apply(records)
            except Exception as error:  # Faust would hide it; `watch` meets it again, and deals with it
                log.warning("agent: a step failed (%s); trying it again", type(error).__name__)
                metrics.AGENT_ERRORS.inc()
                self._needs_resync.set()

    async def watch(self) -> None:
        """Check the agent against Redis and Kafka twice a second, and at once when it needs a resync."""
        while True:
            await wait_at_most(_CHECK_SECONDS, self._needs_resync)
            try:
                await self.catch_up()
            except Unreachable as fault:
                self._health.failed("agent", fault)
                async with self._lock:
                    await self._resync.measure()
                await asyncio.sleep(RETRY_SECONDS)

    async def commit_scored_offsets(self) -> None:
        scored, partitions = self._resync.scored, await self._processor.store.partitions()
        await poll(RETRY_SECONDS, lambda: scored.keep_committed(partitions))

    async def drain(self) -> None:
        await self.catch_up(to_the_end=True)
        await self._resync.scored.committed.wait()

    async def catch_up(self, *, to_the_end: bool = False) -> None:
        """Read, straight from Kafka, the records that Faust has passed over or is not delivering."""
        async with self._lock:
            needs_resync = self._needs_resync.is_set()
            self._needs_resync.clear()
            if self._assigned is None:
                return
            try:
                missed = await self._resync.check(self._assigned, needs_resync or to_the_end)
                self.checked.set()
                until = time.monotonic() + _CATCH_UP_SECONDS
                async with aclosing(self._reader.read(Topic.BY_USER, missed)) as fetches:
                    async for records in fetches:
                        await self._apply(records)
                        if time.monotonic() > until and not to_the_end:
                            self._needs_resync.set()
                        if self._needs_resync.is_set():
                            return
            except Unreachable:
                self._needs_resync.set()
                raise
            self._health.progressed("agent")

    async def _apply(self, records: Sequence[Record]) -> None:
        for step in _steps(self._due(records), self._should_score):
            last = {record.partition: record for record in step}
            marks = {
                at: Mark.of(self._reader.topic_partition(Topic.BY_USER, at), record.offset, record.value)
                for at, record in last.items()
            }
            for mark in marks.values():
                self._resync.marks.add(mark)
            arrivals = decode_batches([record.value for record in step])
            offsets = {partition: mark.offset + 1 for partition, mark in marks.items()}
            if not await self._processor.process(
                arrivals, offsets, marks, detect=self._should_score(step[0])
            ):
                self._needs_resync.set()
                return
            for partition, record in last.items():
                if not self._resync.scored.covers(record):
                    self._resync.scored.move(partition, record.offset + 1)
            self._health.progressed("agent")

    def _should_score(self, record: Record) -> bool:
        """Neither history, nor a record that a rebuild meets for the second time."""
        return record.key != BACKFILL_KEY and not self._resync.scored.covers(record)

    def _due(self, records: Sequence[Record]) -> Iterator[Record]:
        """The records that follow on from Redis's offsets with no hole, partition by partition."""
        following = {partition: seen.offset for partition, seen in self._processor.progress.items()}
        for record in sorted(records):
            if record.offset == following.get(record.partition):
                following[record.partition] += 1
                yield record
            elif record.offset > following.get(record.partition, record.offset):
                self._needs_resync.set()


def _steps(records: Iterator[Record], kind: Callable[[Record], bool]) -> Iterator[list[Record]]:
    """Each step holds records of one kind."""
    for _, alike in groupby(records, kind):
        step: list[Record] = []
        size = 0
        for record in alike:
            step.append(record)
            size += len(record.value or b"")
            if size >= _STEP_BYTES:
                yield step
                step, size = [], 0
        if step:
            yield step
