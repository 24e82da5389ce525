"""Who has been forgotten. Kafka keeps the list, so that it outlives Redis."""

import logging
from typing import Annotated

import msgspec
import numpy as np

from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.marks import Mark, MarkTracker
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic
from sojourn.models.core.arrays import Bools, Ints, Keys

log = logging.getLogger(__name__)


class _Request(msgspec.Struct):
    user: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]  # the key; never the id
    through: Annotated[int, msgspec.Meta(ge=0, le=2**62)]


async def request_erasure(producer: Producer, user: int, through: int) -> None:
    request = _Request(f"{user:016x}", through)
    # The time is in the key, or compaction could drop a request for a later one that erases less.
    key = f"{request.user}:{through}".encode()
    await producer.send(Topic.FORGOTTEN, 0, [key], [msgspec.json.encode(request)])


class ForgottenUsers:
    """A copy of the forgotten topic, as of the last `refresh`."""

    def __init__(self) -> None:
        self.offset = 0
        self.listed: set[tuple[int, int]] = set()  # the requests on the topic, as (user, through)
        self._marks = MarkTracker()
        self._requests: dict[int, tuple[int, int]] = {}  # by user: the time, and the request's offset
        self._users: Keys = np.empty(0, np.uint64)
        self._through: Ints = np.empty(0, np.int64)

    async def refresh(self, reader: Reader) -> None:
        """If the topic was cut or replaced, it is read anew, and those who were on it stay forgotten."""
        tp = reader.topic_partition(Topic.FORGOTTEN, 0)
        held = (await reader.held_in([tp]))[tp]
        if await self._marks.check(reader, {tp: held}):
            self.offset, self.listed, self._marks = 0, set(), MarkTracker()
        if held.stop == self.offset:
            return
        async for records in reader.read_in({tp: range(max(self.offset, held.start), held.stop)}):
            for record in records:
                self._take(record.value, record.offset)
            if records:
                self._marks.add(Mark.of(tp, records[-1].offset, records[-1].value))
        users = sorted(self._requests)
        self._users = np.array(users, np.uint64)
        self._through = np.array([self._requests[user][0] for user in users], np.int64)
        self.offset = held.stop

    def _take(self, value: bytes | None, offset: int) -> None:
        try:
            request = msgspec.json.decode(value or b"", type=_Request)
        except (ValueError, RecursionError):
            log.warning("the forgotten topic holds a record that is no request, at offset %d", offset)
            return
        user = int(request.user, 16)
        through, _ = self._requests.get(user, (0, 0))
        self._requests[user] = max(through, request.through), offset
        self.listed.add((user, request.through))

    def since(self, offset: int) -> list[tuple[int, int]]:
        """The users who were forgotten from this offset on, each with the time to erase through."""
        return [(user, through) for user, (through, at) in self._requests.items() if at >= offset]

    def includes(self, users: Keys) -> Bools:
        """Whether each user has ever been forgotten."""
        return self.covers(users, np.zeros(len(users), np.int64))

    def covers(self, users: Keys, times: Ints) -> Bools:
        """Whether each user has been forgotten through that time."""
        if not len(self._users):
            return np.zeros(len(users), np.bool_)
        nearest = np.searchsorted(self._users[:-1], users)
        covered: Bools = (self._users[nearest] == users) & (times <= self._through[nearest])
        return covered
