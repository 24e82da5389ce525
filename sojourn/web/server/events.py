"""Alerts as server-sent events, straight from the gaps topic.

Each follower has a consumer of its own, so a slow one holds up nobody. An event's id is the position
in every partition, so a follower that reconnects misses nothing that Kafka still has.
"""

import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

import msgspec
from aiokafka import TopicPartition
from fastapi import APIRouter, Depends, Header, HTTPException
from fastapi.responses import StreamingResponse

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import open_consumer, reaching_kafka
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic
from sojourn.web.server.backend import Backend, TheBackend

_POLL_MS = 500
_HEARTBEAT_SECONDS = 15  # proxies close a connection that is silent for long
_EVENT_NAMES = {"open": b"alert", "retracted": b"retracted"}

router = APIRouter(prefix="/v1", tags=["read"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


class Follower(NamedTuple):
    consumer: Any
    offsets: list[int]  # of the next record in each partition

    def id_line(self) -> bytes:
        return b"id: %b\n" % ".".join(map(str, self.offsets)).encode()


class _Gap(msgspec.Struct):
    alert: bool
    status: str


async def _follower(
    backend: TheBackend,
    last_event_id: Annotated[str | None, Header(pattern=r"^[0-9]{1,18}(\.[0-9]{1,18})*$")] = None,
) -> AsyncIterator[Follower]:
    settings = backend.store.settings
    async with open_consumer(settings) as consumer:
        held = await Reader(settings, consumer).held(Topic.GAPS, range(backend.gap_partitions))
        offsets = ends = [stretch.stop for stretch in held.values()]
        if last_event_id:
            offsets = [int(offset) for offset in last_event_id.split(".")]
            if len(offsets) != len(ends) or any(map(int.__gt__, offsets, ends)):
                raise HTTPException(400, "Last-Event-ID is not from this stream")
        places = [TopicPartition(settings.topic(Topic.GAPS), partition) for partition in held]
        consumer.assign(places)
        for place, offset in zip(places, offsets, strict=True):
            consumer.seek(place, offset)
        yield Follower(consumer, offsets)


@router.get("/alerts/stream", response_class=EventStream)
async def alert_stream(backend: TheBackend, follower: Annotated[Follower, Depends(_follower)]) -> EventStream:
    """Follow alerts from now on, or from `Last-Event-ID`.

    The events are `alert` and `retracted`, and the data of each is a gap record.
    """
    return EventStream(_events(backend, follower), headers={"X-Accel-Buffering": "no"})


async def _events(backend: Backend, follower: Follower) -> AsyncIterator[bytes]:
    heartbeat_due = 0.0
    # The status has been sent, so a failure can only end the stream. The client then reconnects.
    with suppress(Unreachable), reaching_kafka(backend.store.settings):
        while not backend.closing:
            if time.monotonic() >= heartbeat_due:
                heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS
                yield follower.id_line() + b"\n"
            fetched = await follower.consumer.getmany(timeout_ms=_POLL_MS, max_records=1000)
            yield b"".join(_event(follower, record) for records in fetched.values() for record in records)


def _event(follower: Follower, record: Any) -> bytes:
    follower.offsets[record.partition] = record.offset + 1
    gap = msgspec.json.decode(record.value, type=_Gap)
    if not gap.alert:
        return b""
    return b"%bevent: %b\ndata: %b\n\n" % (follower.id_line(), _EVENT_NAMES[gap.status], record.value)
