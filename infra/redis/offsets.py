"""How far Kafka's logs have been read, with the marks that say which logs those were."""

import time
from collections.abc import Mapping, Sequence

import msgspec
from aiokafka import TopicPartition

from sojourn.infra.kafka.marks import Mark
from sojourn.infra.redis.connection import SHARED, Store
from sojourn.infra.redis.partitions import Progress


class Checkpoint(msgspec.Struct):
    """Of one input partition. The records before `offset` are forwarded, as long as the marks hold."""

    offset: int
    generation: int
    marks: list[Mark]


async def read_mark(store: Store, partition: int) -> Mark | None:
    """Of the last by-user record that the partition applied. State from release 0.1.0 has none."""
    stored = await store.call("HGET", store.key(partition, "state"), "mark")
    return msgspec.json.decode(stored, type=Mark) if stored else None


async def rewind(store: Store, partition: int, seen: Progress, offset: int) -> None:
    await store.run("rewind", partition, *seen, offset)


async def read_checkpoints(store: Store, tps: Sequence[TopicPartition]) -> dict[TopicPartition, Checkpoint]:
    stored = await store.call("HMGET", store.key(SHARED, "intake"), *map(_field, tps)) if tps else []
    return {
        tp: msgspec.json.decode(value, type=Checkpoint)
        for tp, value in zip(tps, stored, strict=True)
        if value
    }


async def write_checkpoints(store: Store, checkpoints: Mapping[TopicPartition, Checkpoint]) -> None:
    pairs = [(_field(tp), msgspec.json.encode(checkpoint)) for tp, checkpoint in checkpoints.items()]
    await store.call("HSET", store.key(SHARED, "intake"), *(part for pair in pairs for part in pair))


async def read_generation(store: Store) -> int:
    """A checkpoint of an earlier generation no longer counts."""
    return int(await store.call("HGET", store.key(SHARED, "intake"), "generation") or 0)


async def start_generation(store: Store) -> None:
    """Have every intake read its input again. The time keeps generations rising through a restore."""
    generation = max(await read_generation(store) + 1, time.time_ns() // 1_000_000)
    await store.call("HSET", store.key(SHARED, "intake"), "generation", generation)


def _field(tp: TopicPartition) -> str:
    return f"{tp.topic}:{tp.partition}"
