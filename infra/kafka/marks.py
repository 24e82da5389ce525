"""An offset means nothing without its log. A mark says which record was at that offset.

A topic can be deleted and made again, and a log can lose its tail in a power cut. Either may then grow
past the old offset, so only the record itself tells the logs apart.
"""

import math
import time
from collections.abc import Collection, Mapping
from contextlib import aclosing
from typing import NamedTuple

import msgspec
from aiokafka import TopicPartition
from xxhash import xxh3_64_intdigest

from sojourn.infra.kafka.reader import Reader

_OUTAGE_SECONDS = 2  # a broker that has lost records was away for longer than this
_RECHECK_SECONDS = 5  # but a topic can be replaced in an instant


class Mark(NamedTuple):
    topic: str  # its full name
    partition: int
    offset: int
    digest: int

    @classmethod
    def of(cls, tp: TopicPartition, offset: int, value: bytes | None) -> "Mark":
        return cls(tp.topic, tp.partition, offset, xxh3_64_intdigest(value or b""))

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def tp(self) -> TopicPartition:
        return TopicPartition(self.topic, self.partition)


async def broken_among(
    reader: Reader, marks: Collection[Mark], held: Mapping[TopicPartition, range]
) -> set[Mark]:
    """The marks whose log was cut or replaced. One that has expired leaves no record to be passed over."""
    broken = {mark for mark in marks if mark.offset >= held[mark.tp].start}
    ranges: dict[TopicPartition, range] = {}
    for mark in sorted(broken):
        if mark.offset in held[mark.tp]:
            first = ranges[mark.tp].start if mark.tp in ranges else mark.offset
            ranges[mark.tp] = range(first, mark.offset + 1)
    async with aclosing(reader.read_in(ranges)) as fetches:
        async for records in fetches:
            broken -= {
                Mark.of(TopicPartition(one.topic, one.partition), one.offset, one.value) for one in records
            }
    return broken


class MarkTracker:
    """The marks of the records that a running process reads or writes. It reads few of them back."""

    def __init__(self, marks: Collection[Mark] = ()) -> None:
        self.latest = {mark.tp: mark for mark in marks}
        self._recent = list(marks)  # the latest as of the last check, and all since
        self._confirmed: list[Mark] = []  # the latest as of the last reading back
        self._checked_at = self._confirmed_at = -math.inf

    def add(self, mark: Mark) -> None:
        self.latest[mark.tp] = mark
        self._recent.append(mark)

    def restart(self, tp: TopicPartition, mark: Mark | None = None) -> None:
        """Drop a partition's marks. One that is given in their place is read back at the next check."""
        self.latest.pop(tp, None)
        self._recent = [each for each in self._recent if each.tp != tp]
        self._confirmed = [each for each in self._confirmed if each.tp != tp]
        if mark:
            self.add(mark)
            self._checked_at = -math.inf

    async def check(self, reader: Reader, held: Mapping[TopicPartition, range]) -> set[Mark]:
        """The broken marks. Call it every second or so, with what Kafka holds just now."""
        now = time.monotonic()
        broken = {mark for mark in self._recent if mark.offset >= held[mark.tp].stop}
        if now - self._checked_at > _OUTAGE_SECONDS:
            broken |= await broken_among(reader, self._recent, held)
        if now - self._confirmed_at > _RECHECK_SECONDS:
            broken |= await broken_among(reader, self._confirmed, held)
        if not broken:
            self._recent, self._checked_at = list(self.latest.values()), now
            if now - self._confirmed_at > _RECHECK_SECONDS:
                self._confirmed, self._confirmed_at = self._recent.copy(), now
            covered = {mark.tp for mark in self._confirmed}
            self._confirmed += [mark for mark in self._recent if mark.tp not in covered]
        return broken
