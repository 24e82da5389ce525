"""Makes Redis account for every gap that was published, also after it has lost writes.

A rebuild does not judge the lost stretch again, so the gaps of the first pass are unknown to Redis, and
would never be retracted. Whoever takes up a partition therefore reads the gaps topic from where it was
last accounted for, and stores or retracts those gaps.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np

from sojourn.infra.core.ids import key_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.kafka.outputs import decode_or_none
from sojourn.infra.kafka.reader import Reader, Record
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.redis import gaps as stored_gaps
from sojourn.infra.redis import partitions
from sojourn.infra.redis.losses import Loss, record_losses
from sojourn.infra.redis.partitions import GAP, Change, OutboxEntry
from sojourn.models.core.arrays import Rows
from sojourn.models.core.trajectories import CHECKIN, Trajectories, collect
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.state.trajectory_state import load_known
from sojourn.streams.waiting import together

_RECORDS_AT_ONCE = 5000  # so that check-ins get their turn in between
_MARK_SECONDS = 1


class _End(msgspec.Struct):
    timestamp: datetime
    venue_id: str

    def identity(self) -> tuple[int, int]:
        return int(self.timestamp.timestamp()), key_of(self.venue_id)


class _Gap(msgspec.Struct, rename={"opening": "from", "closing": "to"}):
    id: str
    user_id: str
    opening: _End
    closing: _End
    alert: bool
    probability: float
    expected_seconds: float
    status: str
    model: str


class _Told(NamedTuple):
    gap: _Gap
    record: bytes


class Audit:
    def __init__(self, processor: Processor, reader: Reader) -> None:
        self._processor = processor
        self._store = processor.store
        self._reader = reader
        self._rebuilt_at: dict[int, int] = {}  # the offset at which a partition has all that it ever had
        self._marks: dict[int, int] = {}  # our last mark in each partition that needs no audit
        self._marked = 0.0

    def doubt(self, partition: int) -> None:
        self._marks.pop(partition, None)
        self._rebuilt_at.pop(partition, None)

    async def run(self, ends: dict[int, int]) -> None:
        """`ends` are those of the worker's partitions in the by-user topic. Their outboxes are empty."""
        due = [
            partition
            for partition, end in ends.items()
            if partition not in self._marks
            and self._processor.progress[partition].offset >= self._rebuilt_at.setdefault(partition, end)
        ]
        if time.monotonic() >= self._marked + _MARK_SECONDS:
            due += ends.keys() & self._marks.keys()
            self._marked = time.monotonic()
        if not due:
            return
        count = await self._processor.producer.count_partitions(Topic.GAPS)
        marks = await together(stored_gaps.audited_offset(self._store, partition) for partition in due)
        held = await self._reader.held(Topic.GAPS, {partition % count for partition in due})
        moved: dict[int, int] = {}
        for partition, mark in zip(due, marks, strict=True):
            place = partition % count
            reached = end = held[place].stop
            if mark > end:
                await record_losses(self._store, [Loss.of(self._reader.place(Topic.GAPS, place), mark)])
            if self._marks.pop(partition, None) != mark:
                reached = await self._read(partition, place, range(max(mark, held[place].start), end))
            if reached == end:
                self._marks[partition] = end
            if reached != mark:
                moved[partition] = reached
        await together(
            stored_gaps.set_audited_offset(self._store, at, self._processor.progress[at].offset, reached)
            for at, reached in moved.items()
        )

    async def _read(self, partition: int, place: int, unread: range) -> int:
        """Reconcile the first of these records. Returns the offset that is accounted for afterwards."""
        stretch = range(unread.start, min(unread.start + _RECORDS_AT_ONCE, unread.stop))
        async with aclosing(self._reader.read(Topic.GAPS, {place: stretch})) as fetches:
            async for records in fetches:
                if not await self._reconcile(partition, records):
                    return stretch.start
        return stretch.stop

    async def _reconcile(self, partition: int, records: Sequence[Record]) -> bool:
        """False if Redis refused a commit."""
        told = _open_gaps(records)
        rows = _rows(told)
        mine = partition_of(rows["user"], len(await self._store.partitions())) == partition
        told, rows = list(compress(told, mine)), rows.compress(mine)
        if not told:
            return True
        closings = np.zeros(len(rows), CHECKIN)
        closings["time"], closings["venue"] = rows["time"], rows["venue"]
        closed = collect(np.ascontiguousarray(rows["user"]), closings)
        known = (await load_known(self._store, self._processor.cache, closed)).trajectories

        seen = self._processor.progress[partition]
        for change in _changes(told, [_previous(known, one.gap) for one in told]):
            outbox = await partitions.commit(self._store, partition, seen, seen.offset, change)
            if outbox is None:
                return False
            await self._processor.publish(partition, outbox)
        return True


def _open_gaps(records: Sequence[Record]) -> list[_Told]:
    latest: dict[str, _Told] = {}
    for record in records:
        if gap := decode_or_none(record.value, _Gap):
            latest[gap.id] = _Told(gap, record.value)
    return [told for told in latest.values() if told.gap.status == "open"]


def _rows(told: Sequence[_Told]) -> Rows:
    return np.array(
        [
            (key_of(gap.user_id), *gap.closing.identity(), gap.alert, gap.probability, gap.expected_seconds)
            for gap, _ in told
        ],
        GAP,
    )


def _previous(known: Trajectories, gap: _Gap) -> tuple[int, int] | None:
    """The stored check-in before the one that closes the gap. None if either has been erased."""
    user = np.searchsorted(known.users, np.uint64(key_of(gap.user_id)))
    rows = known.checkins[known.starts[user] : known.starts[user + 1]][["time", "venue"]]
    at = bisect_left(rows, gap.closing.identity(), key=lambda row: row.item())
    return rows[at - 1].item() if 0 < at < len(rows) and rows[at].item() == gap.closing.identity() else None


def _changes(told: Sequence[_Told], previous: Sequence[tuple[int, int] | None]) -> Iterator[Change]:
    standing: dict[str, list[_Told]] = {}
    retractions = OutboxEntry(Topic.GAPS, [], [])
    for one, before in zip(told, previous, strict=True):
        if before == one.gap.opening.identity():
            standing.setdefault(one.gap.model, []).append(one)
        elif before and before > one.gap.opening.identity():
            retractions.user_ids.append(one.gap.user_id)
            retractions.records.append(one.record.replace(b'"status":"open"', b'"status":"retracted"'))
    for model, gaps in standing.items():
        yield Change(gaps=_rows(gaps), model=model)
    if retractions.records:
        yield Change(letters=[retractions])
