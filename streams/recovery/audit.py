"""Makes Redis account for every gap that was published, also after it has lost writes.

A rebuild does not score the lost records again, so the gaps of the first pass are unknown to Redis, and
would never be retracted. Whoever takes up a partition therefore reads the gaps topic from where it was
last accounted for, and stores or retracts those gaps.
"""

import time
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from itertools import compress

import msgspec
import numpy as np
from msgspec.structs import replace

from sojourn.infra.core.ids import key_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.kafka.outputs import decode_or_none
from sojourn.infra.kafka.reader import Reader, Record
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import Gap, Visit
from sojourn.infra.redis import gaps as stored_gaps
from sojourn.infra.redis import partitions
from sojourn.infra.redis.losses import Loss, record_losses
from sojourn.infra.redis.partitions import GAP, Change, OutboxEntry
from sojourn.models.core.arrays import Rows
from sojourn.models.core.trajectories import CHECKIN, Trajectories, collect
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.state.trajectory_state import load_stored
from sojourn.streams.waiting import gather_all

_RECORDS_AT_ONCE = 5000  # so that check-ins get their turn in between
_SAVE_SECONDS = 1


class Audit:
    def __init__(self, processor: Processor, reader: Reader) -> None:
        self._processor = processor
        self._store = processor.store
        self._reader = reader
        self._rebuilt_at: dict[int, int] = {}  # the offset at which a partition has all that it ever had
        self._audited: dict[int, int] = {}  # the offset last saved, where no audit is needed
        self._audited_at = 0.0

    def invalidate(self, partition: int) -> None:
        self._audited.pop(partition, None)
        self._rebuilt_at.pop(partition, None)

    async def run(self, ends: dict[int, int]) -> None:
        """`ends` are those of the worker's partitions in the by-user topic. Their outboxes are empty."""
        due = [
            partition
            for partition, end in ends.items()
            if partition not in self._audited
            and self._processor.progress[partition].offset >= self._rebuilt_at.setdefault(partition, end)
        ]
        if time.monotonic() >= self._audited_at + _SAVE_SECONDS:
            due += ends.keys() & self._audited.keys()
            self._audited_at = time.monotonic()
        if not due:
            return
        count = await self._processor.producer.count_partitions(Topic.GAPS)
        saved = await gather_all(stored_gaps.audited_offset(self._store, partition) for partition in due)
        held = await self._reader.held(Topic.GAPS, {partition % count for partition in due})
        moved: dict[int, int] = {}
        for partition, audited in zip(due, saved, strict=True):
            gaps_partition = partition % count
            reached = end = held[gaps_partition].stop
            if audited > end:
                await record_losses(
                    self._store, [Loss.of(self._reader.topic_partition(Topic.GAPS, gaps_partition), audited)]
                )
            if self._audited.pop(partition, None) != audited:
                reached = await self._read(
                    partition, gaps_partition, range(max(audited, held[gaps_partition].start), end)
                )
            if reached == end:
                self._audited[partition] = end
            if reached != audited:
                moved[partition] = reached
        await gather_all(
            stored_gaps.set_audited_offset(self._store, at, self._processor.progress[at].offset, reached)
            for at, reached in moved.items()
        )

    async def _read(self, partition: int, gaps_partition: int, unread: range) -> int:
        """Reconcile the first of these records. Returns the offset that is accounted for afterwards."""
        offsets = range(unread.start, min(unread.start + _RECORDS_AT_ONCE, unread.stop))
        async with aclosing(self._reader.read(Topic.GAPS, {gaps_partition: offsets})) as fetches:
            async for records in fetches:
                if not await self._reconcile(partition, records):
                    return offsets.start
        return offsets.stop

    async def _reconcile(self, partition: int, records: Sequence[Record]) -> bool:
        """False if Redis refused a commit."""
        gaps = _open_gaps(records)
        rows = _rows(gaps)
        mine = partition_of(rows["user"], len(await self._store.partitions())) == partition
        gaps, rows = list(compress(gaps, mine)), rows.compress(mine)
        if not gaps:
            return True
        closings = np.zeros(len(rows), CHECKIN)
        closings["time"], closings["venue"] = rows["time"], rows["venue"]
        closed = collect(np.ascontiguousarray(rows["user"]), closings)
        stored = (await load_stored(self._store, self._processor.cache, closed)).trajectories

        seen = self._processor.progress[partition]
        for change in _changes(gaps, [_previous(stored, gap) for gap in gaps]):
            outbox = await partitions.commit(self._store, partition, seen, seen.offset, change)
            if outbox is None:
                return False
            await self._processor.publish(partition, outbox)
        return True


def _open_gaps(records: Sequence[Record]) -> list[Gap]:
    latest: dict[str, Gap] = {}
    for record in records:
        if gap := decode_or_none(record.value, Gap):
            latest[gap.id] = gap
    return [gap for gap in latest.values() if gap.status == "open"]


def _identity(checkin: Visit) -> tuple[int, int]:
    return int(checkin.timestamp.timestamp()), key_of(checkin.venue_id)


def _rows(gaps: Sequence[Gap]) -> Rows:
    return np.array(
        [
            (key_of(gap.user_id), *_identity(gap.closing), gap.alert, gap.probability, gap.expected_seconds)
            for gap in gaps
        ],
        GAP,
    )


def _previous(stored: Trajectories, gap: Gap) -> tuple[int, int] | None:
    """The stored check-in before the one that closes the gap. None if either has been erased."""
    user = np.searchsorted(stored.users, np.uint64(key_of(gap.user_id)))
    rows = stored.checkins[stored.starts[user] : stored.starts[user + 1]][["time", "venue"]]
    at = bisect_left(rows, _identity(gap.closing), key=lambda row: row.item())
    return rows[at - 1].item() if 0 < at < len(rows) and rows[at].item() == _identity(gap.closing) else None


def _changes(gaps: Sequence[Gap], previous: Sequence[tuple[int, int] | None]) -> Iterator[Change]:
    still_open: dict[str, list[Gap]] = {}
    retractions = OutboxEntry(Topic.GAPS, [], [])
    for gap, before in zip(gaps, previous, strict=True):
        if before == _identity(gap.opening):
            still_open.setdefault(gap.model, []).append(gap)
        elif before and before > _identity(gap.opening):
            retractions.user_ids.append(gap.user_id)
            retractions.records.append(msgspec.json.encode(replace(gap, status="retracted")))
    for model, of_model in still_open.items():
        yield Change(gaps=_rows(of_model), model=model)
    if retractions.records:
        yield Change(outbox_entries=[retractions])
