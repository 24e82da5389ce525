"""A partition's progress, its commit and its outbox."""

import struct
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec
import numpy as np

from sojourn.infra.store.connection import Store, reaching_redis
from sojourn.models.arrays import Keys, Rows

LATEST_ALERTS = 100
OFFSET = "offset"  # the field of a partition's state

# A gap is stored under its user and the check-in that closes it.
_GAP_NAME = [("user", "<u8"), ("time", "<i8"), ("venue", "<u8")]
VERDICT = [("alert", "u1"), ("probability", "<f4"), ("expected_seconds", "<f4")]
GAP = np.dtype(_GAP_NAME + VERDICT)
SPLIT = np.dtype([*_GAP_NAME, ("from", "<u8"), ("to", "<u8")])
_GAP_NAME_BYTES = np.dtype(_GAP_NAME).itemsize
_EDIT = struct.Struct("<QBI")


class Progress(NamedTuple):
    offset: int  # of the next record to apply from the by-user topic
    epoch: int  # changes with every erasure


class Edit(IntEnum):
    """A change to one user's trajectory, numbered as in `commit.lua`."""

    APPEND = 0
    SET_RECENT = 1
    PUT_PAGE = 2
    DROP_PAGE = 3
    NAME_USER = 4

    def of(self, user: int, data: bytes) -> bytes:
        return _EDIT.pack(user, self, len(data)) + data


class Letter(NamedTuple):
    """Output records for one topic. An empty record is a tombstone."""

    topic: str
    user_ids: list[str]
    records: list[bytes]


class Change(NamedTuple):
    """All that a batch does to one partition."""

    edits: Sequence[bytes] = ()
    visits: Keys = np.empty(0, np.uint64)  # (venue, user) of each new check-in
    venue_ids: Sequence[str] = ()  # of each of them
    joined: Keys = np.empty(0, np.uint64)  # (venue, venue) of each new pair
    split: Rows = np.empty(0, SPLIT)
    gaps: Rows = np.empty(0, GAP)
    gap_records: Sequence[bytes] = ()  # of each of them
    model: str = ""
    friendships: Rows = np.empty(0, np.void)
    letters: Sequence[Letter] = ()
    mark: bytes = b""  # identifies the last by-user record that is applied


Outbox = list[tuple[bytes, Letter]]  # each letter with its id


async def progress(store: Store, partition: int) -> Progress:
    stored = await store.call("HMGET", store.key(partition, "state"), OFFSET, "epoch")
    return Progress(*(int(value or 0) for value in stored))


async def commit(store: Store, partition: int, seen: Progress, offset: int, change: Change) -> Outbox | None:
    """Write the change and move to `offset`. Refused, with None, unless Redis is still where we saw it."""
    ids = await store.run(
        "commit",
        partition,
        *seen,
        offset,
        b"".join(change.edits),
        change.visits.tobytes(),
        msgspec.msgpack.encode(change.venue_ids),
        change.joined.tobytes(),
        change.split.tobytes(),
        change.gaps.tobytes(),
        change.model,
        b"".join(_latest_alerts(change)),
        change.friendships.tobytes(),
        change.mark,
        *(part for letter in change.letters for part in _sealed(letter)),
    )
    return None if ids is None else list(zip(ids, change.letters, strict=True))


async def skip_to(store: Store, partition: int, offset: int) -> None:
    await store.call("HSET", store.key(partition, "state"), OFFSET, offset, "homes_offset", 0)


async def read_outbox(store: Store, partition: int) -> Outbox:
    """The oldest few letters that Kafka has not acknowledged."""
    with reaching_redis(store.settings):
        entries = await store.redis.xrange(store.key(partition, "outbox"), count=16)
    return [(letter_id, _opened(fields)) for letter_id, fields in entries]


async def clear_outbox(store: Store, partition: int, sent: Outbox) -> None:
    await store.call("XDEL", store.key(partition, "outbox"), *(letter_id for letter_id, _ in sent))


async def outbox_depth(store: Store, partition: int) -> int:
    return int(await store.call("XLEN", store.key(partition, "outbox")))


def _latest_alerts(change: Change) -> Iterable[bytes]:
    packed = change.gaps.tobytes()
    for gap in np.flatnonzero(change.gaps["alert"])[-LATEST_ALERTS:].tolist():
        start = gap * GAP.itemsize
        alert = packed[start : start + _GAP_NAME_BYTES] + change.gap_records[gap]
        yield len(alert).to_bytes(4, "little") + alert


def _sealed(letter: Letter) -> Sequence[str | bytes]:
    return letter.topic, msgspec.msgpack.encode(letter.user_ids), b"\n".join(letter.records)


def _opened(fields: dict[bytes, bytes]) -> Letter:
    user_ids = msgspec.msgpack.decode(fields[b"user_ids"], type=list[str])
    return Letter(fields[b"topic"].decode(), user_ids, fields[b"records"].split(b"\n"))
