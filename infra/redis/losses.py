"""The losses that were detected. Each has a name, so that finding it twice counts it once."""

import logging
import time
from collections.abc import Iterable

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.redis.connection import SHARED, Store

log = logging.getLogger(__name__)


class Loss(msgspec.Struct, frozen=True):
    topic: str
    partition: int
    offset: int  # the first that expired, or the one that a log was expected to reach
    expired: int = 0  # records; with none, the log was cut or replaced, and nobody can say how many went
    found: float = msgspec.field(default_factory=time.time)

    @classmethod
    def of(cls, tp: TopicPartition, offset: int, expired: int = 0) -> "Loss":
        return cls(tp.topic, tp.partition, offset, expired)

    @property
    def name(self) -> str:
        return f"{'expired' if self.expired else 'reset'}:{self.topic}:{self.partition}:{self.offset}"

    def __str__(self) -> str:
        what = f"{self.expired} records expired unread" if self.expired else "the log was cut or replaced"
        return f"{self.topic}, partition {self.partition}, offset {self.offset}: {what}"


async def record_losses(store: Store, losses: Iterable[Loss]) -> None:
    for loss in losses:
        log.warning("%s", loss)
        await store.call("HSET", store.key(SHARED, "losses"), loss.name, msgspec.json.encode(loss))


async def read_losses(store: Store) -> list[Loss]:
    stored = await store.call("HVALS", store.key(SHARED, "losses"))
    return [msgspec.json.decode(value, type=Loss) for value in stored]
