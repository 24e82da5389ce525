"""Where the intake resumes in each input partition, and what was lost meanwhile. It only reads."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from aiokafka import TopicPartition

from sojourn.infra.kafka.clients import reaching_kafka
from sojourn.infra.kafka.marks import Mark, broken_among
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.kafka.topics import Topic, intake_group
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.losses import Loss
from sojourn.infra.redis.offsets import read_checkpoints, read_generation


class Resumption(NamedTuple):
    unread: dict[TopicPartition, range]
    generation: int
    marks: list[Mark]  # those that hold
    losses: list[Loss]
    forwarded_lost: bool  # the by-user topic lacks what an intake wrote, so all input must be read again


async def plan_resumption(
    store: Store, admin: Any, reader: Reader, tps: Sequence[TopicPartition], broken: Collection[Mark] = ()
) -> Resumption:
    """Either of Redis's checkpoint and the group's offset may be missing. The earlier one is safe.

    `broken` are marks that a running intake has found broken, which may be later than its checkpoint.
    """
    generation, checkpoints = await read_generation(store), await read_checkpoints(store, tps)
    with reaching_kafka(store.settings):
        committed = await admin.list_consumer_group_offsets(intake_group(store.settings.prefix))
    by_user = store.settings.topic(Topic.BY_USER)
    marks = {
        mark
        for checkpoint in checkpoints.values()
        for mark in checkpoint.marks
        if mark.topic != by_user or checkpoint.generation >= generation
    }
    held = await reader.held_in({*tps, *(mark.tp for mark in marks)})
    broken = {*broken, *await broken_among(reader, marks, held)}
    reset = {mark.tp: mark.offset + 1 for mark in sorted(broken)}
    forwarded_lost = any(tp.topic == by_user for tp in reset)

    unread, losses = {}, []
    for tp in tps:
        checkpoint, offsets = checkpoints.get(tp), held[tp]
        known = [each.offset for each in (checkpoint, committed.get(tp)) if each and each.offset >= 0] or [0]
        if min(known) > offsets.stop:
            reset.setdefault(tp, min(known))
        elif max(known) < offsets.start:
            losses.append(Loss.of(tp, max(known), expired=offsets.start - max(known)))
        again = forwarded_lost or tp in reset or (checkpoint.generation if checkpoint else 0) < generation
        unread[tp] = offsets if again else range(max(min(known), offsets.start), offsets.stop)
    losses += [Loss.of(tp, offset) for tp, offset in reset.items()]
    holding = sorted(mark for mark in marks if mark.tp not in reset)
    return Resumption(unread, generation, holding, losses, forwarded_lost)
