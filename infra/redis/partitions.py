"""A partition's progress, its commit and its outbox."""

import struct
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import msgspec
import numpy as np

from sojourn.infra.redis.connection import Store, check_format, reaching_redis
from sojourn.infra.redis.venues import group_visits
from sojourn.models.core.arrays import Keys, Rows

OFFSET = "position"  # the field of a partition's state

# A gap is stored under its user and the check-in that closes it.
GAP_NAME = np.dtype([("user", "<u8"), ("time", "<i8"), ("venue", "<u8")])
DETECTION = [("alert", "u1"), ("probability", "<f4"), ("expected_seconds", "<f4")]
GAP = np.dtype(GAP_NAME.descr + DETECTION)
GAP_KEYS = ("gaps", "alerts")  # of a user, as `layout.lua` takes them

_EDIT = struct.Struct("<BQI")


class Progress(NamedTuple):
    offset: int  # of the next record to apply from the by-user topic
    epoch: int  # changes with every erasure


class EditKind(IntEnum):
    """Numbered as in `commit.lua`."""

    APPEND = 0
    SET_RECENT = 1
    PUT_PAGE = 2
    DROP_PAGE = 3
    COUNT_ARCHIVED = 4
    ADD_USER = 5


Edit = tuple[EditKind, int, bytes]  # a change to one user's trajectory
_EDITED_KEYS = ("recent", "recent", "pages", "pages", "archive", "archive")  # by kind


class OutboxEntry(NamedTuple):
    """Output records for one topic. An empty record is a tombstone."""

    topic: str
    user_ids: list[str]
    records: list[bytes]


class Change(NamedTuple):
    """All that a batch does to one partition."""

    edits: Sequence[Edit] = ()
    visits: Keys = np.empty((0, 2), np.uint64)  # (venue, user) of each new check-in
    venue_ids: Mapping[int, str] = {}  # of those venues, at the least
    split: Rows = np.empty(0, GAP_NAME)
    gaps: Rows = np.empty(0, GAP)
    model: str = ""
    friendships: Rows = np.empty(0, np.void)
    outbox_entries: Sequence[OutboxEntry] = ()
    mark: bytes = b""  # identifies the last by-user record that is applied
    forgotten_offset: int | None = None  # the erasures before it were left out of the batch


Outbox = list[tuple[bytes, OutboxEntry]]  # each entry with its id


async def progress(store: Store, partition: int) -> Progress:
    state = store.key(partition, "state")
    offset, epoch, checkins, stored = await store.call("HMGET", state, OFFSET, "epoch", "checkins", "format")
    if checkins is not None:  # one node of a cluster may have been restored from an older backup
        check_format(int(stored or 0))
    return Progress(int(offset or 0), int(epoch or 0))


async def commit(store: Store, partition: int, seen: Progress, offset: int, change: Change) -> Outbox | None:
    """Write the change and move to `offset`. Refused, with None, unless Redis is still where we saw it."""
    edited = [store.user_pattern(partition, name) for name in _EDITED_KEYS]
    visits, friendships = group_visits(store, partition, change.visits), change.friendships.tobytes()
    keys = [
        *[edited[kind] % user for kind, user, _ in change.edits],
        *visits.keys,
        *store.bucket_keys(partition, ["friends"], memoryview(friendships).cast("Q")),
        *store.user_keys(partition, GAP_KEYS, change.split["user"].tolist() + change.gaps["user"].tolist()),
    ]
    ids = await store.run(
        "commit",
        partition,
        *seen,
        offset,
        b"".join([_EDIT.pack(kind, user, len(data)) + data for kind, user, data in change.edits]),
        visits.packed,
        msgspec.msgpack.encode(list(map(change.venue_ids.__getitem__, visits.venues))),
        friendships,
        change.split.tobytes(),
        change.gaps.tobytes(),
        change.model,
        change.mark,
        "" if change.forgotten_offset is None else change.forgotten_offset,
        *(part for entry in change.outbox_entries for part in _encode(entry)),
        keys=keys,
    )
    return None if ids is None else list(zip(ids, change.outbox_entries, strict=True))


async def read_outbox(store: Store, partition: int) -> Outbox:
    """The oldest few entries that Kafka has not acknowledged."""
    with reaching_redis(store.settings):
        entries = await store.redis.xrange(store.key(partition, "outbox"), count=16)
    return [(entry_id, _decode(fields)) for entry_id, fields in entries]


async def clear_outbox(store: Store, partition: int, sent: Outbox) -> None:
    await store.call("XDEL", store.key(partition, "outbox"), *(entry_id for entry_id, _ in sent))


async def outbox_depth(store: Store, partition: int) -> int:
    return int(await store.call("XLEN", store.key(partition, "outbox")))


def _encode(entry: OutboxEntry) -> Sequence[str | bytes]:
    return entry.topic, msgspec.msgpack.encode(entry.user_ids), b"\n".join(entry.records)


def _decode(fields: dict[bytes, bytes]) -> OutboxEntry:
    user_ids = msgspec.msgpack.decode(fields[b"user_ids"], type=list[str])
    return OutboxEntry(fields[b"topic"].decode(), user_ids, fields[b"records"].split(b"\n"))
