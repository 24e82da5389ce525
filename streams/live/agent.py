"""Second stop: the Faust agent, which hands the batches of its partitions to the processor.

Faust shares the partitions among the workers and delivers their records. It is not trusted with
offsets, since it acknowledges what an agent has failed on: Redis says which record comes next.
A record from before that one is skipped, and one from after it sends the agent to `recovery`.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.batches import decode_batches
from sojourn.infra.kafka.reader import Reader, Record
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import WorkerSettings
from sojourn.streams.live.health import RETRY_SECONDS, Health
from sojourn.streams.live.processor import Processor
from sojourn.streams.live.recovery import Recovery
from sojourn.streams.live.waiting import wait_at_most

_STEP_BYTES = 400_000  # of records in one step of the engine: about 8,000 check-ins
_CHECK_SECONDS = 0.5


class Agent:
    def __init__(
        self, processor: Processor, reader: Reader, settings: WorkerSettings, health: Health
    ) -> None:
        self._processor = processor
        self._reader = reader
        self._recovery = Recovery(processor, reader, settings.accept_loss)
        self._health = health
        self._assigned: frozenset[int] | None = None
        self._turn = asyncio.Lock()
        self._astray = asyncio.Event()  # Faust's records are no use until `keep_up` has been round

    def assign(self, partitions: frozenset[int]) -> None:
        self._assigned = partitions
        self._astray.set()

    async def take(self, records: Sequence[Record]) -> None:
        """Process what Faust delivers. Whatever is dropped here is still in Kafka."""
        async with self._turn:
            try:
                if not self._astray.is_set():
                    await self._apply(records)
            except Exception:  # Faust would hide it; `keep_up` meets it again, and deals with it
                self._astray.set()

    async def keep_up(self) -> None:
        """Twice a second, and whenever the agent goes astray, check it against Redis and Kafka."""
        while True:
            await wait_at_most(_CHECK_SECONDS, self._astray)
            try:
                await self.catch_up()
            except Unreachable as fault:
                self._health.failed("agent", fault)
                async with self._turn:
                    await self._recovery.measure()
                await asyncio.sleep(RETRY_SECONDS)

    async def catch_up(self, *, wholly: bool = False) -> None:
        """Read, straight from Kafka, the records that Faust has passed over or is not delivering."""
        async with self._turn:
            astray = self._astray.is_set()
            self._astray.clear()
            if self._assigned is None:
                return
            try:
                missed = await self._recovery.check(self._assigned, astray or wholly)
                async with aclosing(self._reader.read(Topic.BY_USER, missed)) as fetches:
                    async for records in fetches:
                        await self._apply(records)
                        if self._astray.is_set():
                            return
            except Unreachable:
                self._astray.set()
                raise
            self._health.progressed("agent")

    async def _apply(self, records: Sequence[Record]) -> None:
        for step in _steps(self._due(records)):
            offsets = {record.partition: record.offset + 1 for record in step}
            if not await self._processor.process(decode_batches([record.value for record in step]), offsets):
                self._astray.set()
                return
            self._health.progressed("agent")

    def _due(self, records: Sequence[Record]) -> Iterator[Record]:
        """The records that follow on from Redis's offsets with no hole, partition by partition."""
        following = {partition: seen.offset for partition, seen in self._processor.progress.items()}
        for record in sorted(records):
            if record.offset == following.get(record.partition):
                following[record.partition] += 1
                yield record
            elif record.offset > following.get(record.partition, record.offset):
                self._astray.set()


def _steps(records: Iterator[Record]) -> Iterator[list[Record]]:
    step: list[Record] = []
    size = 0
    for record in records:
        step.append(record)
        size += len(record.value or b"")
        if size >= _STEP_BYTES:
            yield step
            step, size = [], 0
    if step:
        yield step
