"""What the by-user topic carries: valid check-ins and friendships, many to a record."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, compress
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from sojourn.infra.core.ids import keys_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.core.trace import pack
from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import BATCH_BYTES
from sojourn.models.core.arrays import Bools, Ints, Keys, Rows
from sojourn.models.core.trajectories import CHECKIN

FORMAT = 1
# History, for which no gap is emitted, has this header on the input topic and this key on this one.
BACKFILL_HEADER = ("sojourn-backfill", b"true")
BACKFILL_KEY = b"backfill"
FRIENDSHIP = np.dtype([("user", "<u8"), ("friend", "<u8")])


class _Wire(msgspec.Struct):
    format: int
    sent: float = math.inf  # when the oldest of its check-ins was produced
    users: bytes = b""
    checkins: bytes = b""
    user_ids: list[str] = []
    venue_ids: list[str] = []
    friendships: bytes = b""


class Arrivals(NamedTuple):
    """Check-ins as they came, with repeats. The first four fields have one element for each."""

    users: Keys
    checkins: Rows
    user_ids: list[str]
    venue_ids: list[str]
    friendships: Rows
    sent: float

    def keep(self, checkins: Bools, friendships: Bools) -> "Arrivals":
        kept = np.flatnonzero(checkins)
        return self._replace(
            users=self.users[kept],
            checkins=self.checkins.take(kept),
            user_ids=list(compress(self.user_ids, checkins)),
            venue_ids=list(compress(self.venue_ids, checkins)),
            friendships=self.friendships[friendships],
        )


def checkin_batches(checkins: pl.DataFrame, sent: float, partitions: int) -> Iterator[tuple[int, bytes]]:
    """Encode a frame of valid check-ins, as records with their partitions."""
    user_ids, venue_ids = (np.array(checkins[name].to_list(), object) for name in ("user_id", "venue_id"))
    users, rows = keys_of(user_ids), pack(checkins, keys_of(venue_ids))

    def encode(share: Ints) -> Iterator[bytes]:
        ids = user_ids[share].tolist(), venue_ids[share].tolist()
        value = msgspec.msgpack.encode(
            _Wire(FORMAT, sent, users[share].tobytes(), rows.take(share).tobytes(), *ids)
        )
        if len(value) <= BATCH_BYTES:
            yield value
        else:
            yield from chain.from_iterable(map(encode, np.array_split(share, len(value) // BATCH_BYTES + 1)))

    for partition, share in _shares(users, partitions):
        yield from ((partition, value) for value in encode(share))


def friendship_batches(friendships: pl.DataFrame, partitions: int) -> Iterator[tuple[int, bytes]]:
    """A friendship goes to the partition of the lesser key, whichever way round it was sent."""
    ends = np.sort([keys_of(friendships[name].to_list()) for name in ("user_id", "friend_id")], axis=0)
    rows = np.empty(len(friendships), FRIENDSHIP)
    rows["user"], rows["friend"] = ends
    for partition, share in _shares(rows["user"], partitions):
        for part in np.array_split(rows[share], len(share) * FRIENDSHIP.itemsize // BATCH_BYTES + 1):
            yield partition, msgspec.msgpack.encode(_Wire(FORMAT, friendships=part.tobytes()))


def decode_batches(values: Sequence[bytes]) -> Arrivals:
    try:
        wires = [msgspec.msgpack.decode(value or b"", type=_Wire) for value in values]
    except msgspec.DecodeError:
        raise SojournError("the by-user topic holds a record that no worker wrote") from None
    if any(wire.format != FORMAT for wire in wires):
        raise SojournError("the by-user topic holds records of a later release: upgrade this worker")
    return Arrivals(
        np.frombuffer(bytearray().join(wire.users for wire in wires), np.uint64),
        np.frombuffer(bytearray().join(wire.checkins for wire in wires), CHECKIN),
        list(chain.from_iterable(wire.user_ids for wire in wires)),
        list(chain.from_iterable(wire.venue_ids for wire in wires)),
        np.frombuffer(b"".join(wire.friendships for wire in wires), FRIENDSHIP),
        min(wire.sent for wire in wires),
    )


def _shares(users: Keys, partitions: int) -> Iterator[tuple[int, Ints]]:
    user_partitions = partition_of(users, partitions)
    for partition in np.flatnonzero(np.bincount(user_partitions)).tolist():
        yield partition, np.flatnonzero(user_partitions == partition)
