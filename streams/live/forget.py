"""Forgetting a user."""

import time

from sojourn.infra.errors import SojournError
from sojourn.infra.ids import key_of
from sojourn.infra.kafka.clients import Producer, open_producer
from sojourn.infra.kafka.forgotten import announce
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import ServiceSettings
from sojourn.infra.store.connection import Store, open_store
from sojourn.infra.store.erasure import erase
from sojourn.infra.store.queries import trajectory


async def connect_and_forget(settings: ServiceSettings, user_id: str) -> int:
    async with open_store(settings) as store, open_producer(settings) as producer:
        if not await store.partitions():
            raise SojournError(
                f"Redis holds nothing under the prefix {settings.prefix}: check --prefix and --redis"
            )
        return await forget(store, producer, user_id)


async def forget(store: Store, producer: Producer, user_id: str) -> int:
    """Erase all that is known of the user up to now, and count their check-ins. Needs no worker.

    The request goes to Kafka first: if we fail after that, the workers finish the job.
    """
    user, last = key_of(user_id), (await trajectory(store, user_id, 1)).checkins
    through = max([int(time.time()), *last["time"].tolist()])  # a phone's clock may run ahead
    await announce(producer, user, through)
    # Any partition may hold a friendship of theirs.
    erased = [await erase(store, each, [(user, through)], forget=True) for each in await store.partitions()]
    await producer.send(Topic.HOMES, await store.partition_of(user), [user_id.encode()], [None])
    return sum(erased)
