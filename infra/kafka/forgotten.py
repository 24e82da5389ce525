"""Who has been forgotten. Kafka keeps the list, so that it outlives Redis."""

import msgspec
import numpy as np

from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic
from sojourn.models.arrays import Bools, Ints, Keys


class _Request(msgspec.Struct):
    user: str  # the key, in hexadecimal; never the id
    through: int


async def announce(producer: Producer, user: int, through: int) -> None:
    request = _Request(f"{user:016x}", through)
    # The time is in the key, or compaction could drop a request for a later one that erases less.
    key = f"{request.user}:{through}".encode()
    await producer.send(Topic.FORGOTTEN, 0, [key], [msgspec.json.encode(request)])


class Forgotten:
    """A copy of the forgotten topic, as of the last `refresh`."""

    def __init__(self) -> None:
        self.offset = 0
        self._requests: dict[int, tuple[int, int]] = {}  # by user: the time, and the request's offset
        self._users: Keys = np.empty(0, np.uint64)
        self._through: Ints = np.empty(0, np.int64)

    async def refresh(self, reader: Reader) -> None:
        held = (await reader.held(Topic.FORGOTTEN, [0]))[0]
        if held.stop == self.offset:
            return
        async for records in reader.read(
            Topic.FORGOTTEN, {0: range(max(self.offset, held.start), held.stop)}
        ):
            for record in records:
                request = msgspec.json.decode(record.value, type=_Request)
                user = int(request.user, 16)
                through, _ = self._requests.get(user, (0, 0))
                self._requests[user] = max(through, request.through), record.offset
        users = sorted(self._requests)
        self._users = np.array(users, np.uint64)
        self._through = np.array([self._requests[user][0] for user in users], np.int64)
        self.offset = held.stop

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
