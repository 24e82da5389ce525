"""The recent check-ins of the users seen last, within a budget of memory."""

from collections import OrderedDict
from collections.abc import Iterable

import numpy as np

from sojourn.infra.core.partitioning import partition_of

_ENTRY_BYTES = 200  # what Python spends on an entry besides its rows


class Cache:
    """Holds what Redis held at the last commit of each user's partition, and nothing else."""

    def __init__(self, budget: int) -> None:
        self.size = 0
        self._budget = budget
        self._recent: OrderedDict[int, bytes] = OrderedDict()

    def get(self, users: Iterable[int]) -> list[bytes | None]:
        return list(map(self._recent.get, users))

    def put(self, entries: Iterable[tuple[int, bytes]]) -> None:
        recent, size = self._recent, self.size
        for user, rows in entries:
            old = recent.pop(user, None)
            size += len(rows) + (_ENTRY_BYTES if old is None else -len(old))
            recent[user] = rows
        while size > self._budget:
            size -= len(recent.popitem(last=False)[1]) + _ENTRY_BYTES
        self.size = size

    def drop(self, partition: int, partitions: int) -> None:
        users = np.fromiter(self._recent, np.uint64, len(self._recent))
        for user in users[partition_of(users, partitions) == partition].tolist():
            self.size -= len(self._recent.pop(user)) + _ENTRY_BYTES
