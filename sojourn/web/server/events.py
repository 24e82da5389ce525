"""Alerts as server-sent events, straight from the gaps topic.

Each subscriber has a consumer of its own, so a slow one holds up nobody. An event's id is the position
in every partition and in the forgotten topic, so a subscriber that reconnects misses nothing that Kafka
still has.
"""

import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from aiokafka import TopicPartition
from fastapi import APIRouter, Depends, Header, HTTPException
from fastapi.responses import StreamingResponse

from sojourn.infra.core.ids import key_of
from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import open_consumer, reaching_kafka
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.outputs import decode_or_none, is_forgotten, source_of
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import Gap
from sojourn.web.server.backend import Backend, TheBackend
from sojourn.web.server.reads import OptionalId
from sojourn.web.server.schemas import ForgottenEvent

log = logging.getLogger(__name__)

_POLL_MS = 500
_HEARTBEAT_SECONDS = 15  # proxies close a connection that is silent for long
_LAST_SECOND = 253_402_300_799  # that RFC 3339 can spell
_EVENT_ID = r"^[0-9]{1,18}(\.[0-9]{1,18})*(-[0-9]{1,18})?$"
_EVENT_NAMES = {"open": b"alert", "retracted": b"retracted"}

router = APIRouter(prefix="/v1", tags=["read"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@dataclass
class Subscriber:
    consumer: Any
    user_id: str | None  # the only one that it follows
    offsets: list[int]  # of the next record in each partition
    forgotten_offset: int

    def id_line(self) -> bytes:
        return b"id: %b-%d\n" % (".".join(map(str, self.offsets)).encode(), self.forgotten_offset)

    def event(self, name: bytes, data: bytes) -> bytes:
        return b"%bevent: %b\ndata: %b\n\n" % (self.id_line(), name, b" ".join(data.splitlines()))


async def _subscriber(
    backend: TheBackend,
    user_id: OptionalId = None,
    last_event_id: Annotated[str | None, Header(pattern=_EVENT_ID)] = None,
) -> AsyncIterator[Subscriber]:
    settings = backend.store.settings
    await backend.refresh_forgotten()
    async with open_consumer(settings) as consumer:
        held = await Reader(settings, consumer).held(Topic.GAPS, range(backend.gap_partitions))
        offsets = ends = [stretch.stop for stretch in held.values()]
        forgotten_offset = backend.forgotten.offset
        if last_event_id:
            in_gaps, _, in_forgotten = last_event_id.partition("-")
            offsets, forgotten_offset = list(map(int, in_gaps.split("."))), int(in_forgotten or 0)
            ahead = any(map(int.__gt__, offsets, ends)) or forgotten_offset > backend.forgotten.offset
            if ahead or len(offsets) != len(ends):
                raise HTTPException(400, "Last-Event-ID is not from this stream")
        places = [TopicPartition(settings.topic(Topic.GAPS), partition) for partition in held]
        consumer.assign(places)
        for place, offset in zip(places, offsets, strict=True):
            consumer.seek(place, offset)
        yield Subscriber(consumer, user_id, offsets, forgotten_offset)


@router.get("/alerts/stream", response_class=EventStream)
async def alert_stream(
    backend: TheBackend, subscriber: Annotated[Subscriber, Depends(_subscriber)]
) -> EventStream:
    """Follow alerts from now on, or from `Last-Event-ID`.

    The events are `alert` and `retracted`, and the data of each is a gap record.
    A `forgotten` event has the `user_key` of a user whose alerts are to be deleted, `through` a time.
    """
    return EventStream(_events(backend, subscriber), headers={"X-Accel-Buffering": "no"})


async def _events(backend: Backend, subscriber: Subscriber) -> AsyncIterator[bytes]:
    heartbeat_due = 0.0
    # The status has been sent, so a failure can only end the stream. The client then reconnects.
    with suppress(Unreachable), reaching_kafka(backend.store.settings):
        while not backend.closing:
            if time.monotonic() >= heartbeat_due:
                heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS
                yield subscriber.id_line() + b"\n"
            fetched = await subscriber.consumer.getmany(timeout_ms=_POLL_MS, max_records=1000)
            records = [record for share in fetched.values() for record in share]
            yield _forgotten_events(subscriber, backend.forgotten) + b"".join(
                _gap_event(subscriber, backend.forgotten, record) for record in records
            )


def _forgotten_events(subscriber: Subscriber, forgotten: ForgottenUsers) -> bytes:
    """They name the user by the hash of the id, which is all that is kept of them."""
    if subscriber.forgotten_offset == forgotten.offset:
        return b""
    events = [
        subscriber.event(b"forgotten", _request(user, through))
        for user, through in forgotten.since(subscriber.forgotten_offset)
        if subscriber.user_id is None or key_of(subscriber.user_id) == user
    ]
    subscriber.forgotten_offset = forgotten.offset  # only now, so that a break among them loses none
    return b"".join([*events, subscriber.id_line(), b"\n"])


def _request(user: int, through: int) -> bytes:
    moment = datetime.fromtimestamp(min(through, _LAST_SECOND), UTC)
    return msgspec.json.encode(ForgottenEvent(f"{user:016x}", moment))


def _gap_event(subscriber: Subscriber, forgotten: ForgottenUsers, record: Any) -> bytes:
    subscriber.offsets[record.partition] = record.offset + 1
    if not (gap := decode_or_none(record.value, Gap)):
        log.warning("The stream skips a record that is no gap (%s)", source_of(record))
        return b""
    if not gap.alert or subscriber.user_id not in (None, gap.user_id) or is_forgotten(gap, forgotten):
        return b""
    return subscriber.event(_EVENT_NAMES[gap.status], record.value)
