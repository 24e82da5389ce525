"""Forgetting a user."""

import time
from collections.abc import Collection

from sojourn.infra.core.ids import key_of
from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import Producer, open_producer
from sojourn.infra.kafka.forgotten import ForgottenUsers, request_erasure
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.redis import forgotten_copy
from sojourn.infra.redis.connection import Store, open_store
from sojourn.infra.redis.erasure import erase, forgotten_offset, set_forgotten_offset
from sojourn.infra.redis.partitions import progress
from sojourn.infra.redis.queries import trajectory
from sojourn.infra.settings import ServiceSettings
from sojourn.streams.waiting import gather_all


async def connect_and_forget(settings: ServiceSettings, user_id: str) -> int:
    async with open_store(settings) as store, open_producer(settings) as producer:
        if not await store.partitions():
            raise SojournError(
                f"Redis holds nothing under the prefix {settings.prefix}: check --prefix and --redis"
            )
        await ensure_topics(settings, [Topic.FORGOTTEN, Topic.HOMES])
        return await forget(store, producer, user_id)


async def forget(store: Store, producer: Producer, user_id: str) -> int:
    """Erase all that is known of the user up to now, and count their check-ins. Needs no worker.

    The request goes to Kafka first: if we fail after that, the workers finish the job.
    """
    user, stored = key_of(user_id), await trajectory(store, user_id, 1)
    through = max([int(time.time()), *stored.checkins["time"].tolist()])  # a phone's clock may run ahead
    await request_erasure(producer, user, through)
    await forgotten_copy.add(store, [(user, through)])
    for partition in await store.partitions():  # any may hold a friendship of theirs
        await erase(store, partition, [(user, through)], forget=True)
    await producer.send(Topic.HOMES, await store.partition_of(user), [user_id.encode()], [None])
    return stored.total


async def apply_erasures(store: Store, forgotten: ForgottenUsers, partitions: Collection[int]) -> bool:
    """Erase whoever these partitions may still hold, as after a restore. False if they were up to date."""
    if not (due := forgotten.offset):
        return False
    applied = await gather_all(forgotten_offset(store, partition) for partition in partitions)
    behind = [partition for partition, offset in zip(partitions, applied, strict=True) if offset < due]
    for partition in behind:
        seen = await progress(store, partition)
        offset = await forgotten_offset(store, partition)  # which a commit before `seen` may have lowered
        await erase(store, partition, forgotten.since(offset), forget=True)
        await set_forgotten_offset(store, partition, seen, due)
    return bool(behind)
