"""How a deployment is doing, read from Kafka and Redis alone."""

import time
from typing import NamedTuple

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.reader import Reader, open_reader
from sojourn.infra.kafka.topics import Topic, count_partitions, intake_group, open_admin
from sojourn.infra.settings import ServiceSettings
from sojourn.infra.store.connection import Store, open_store
from sojourn.infra.store.partitions import progress
from sojourn.infra.store.problems import read_problems
from sojourn.infra.store.queries import totals
from sojourn.infra.store.snapshots import snapshot_info
from sojourn.infra.webhooks.backlog import webhook_lag
from sojourn.streams.live.health import PARTS, describe

NO_WORKER = "no worker is running"


class Status(NamedTuple):
    workers: int
    partitions: int
    intake_lag_records: int
    agent_lag_batches: int
    outbox: int
    webhook_lag_records: int | None
    checkins: int
    users: int
    alerts: int
    homes: int
    rejected: int
    scattered_venue_ids: int
    snapshot: str | None
    snapshot_age_seconds: int | None
    problems: list[str]


async def read_status(settings: ServiceSettings) -> Status:
    async with open_store(settings) as store, open_admin(settings) as admin, open_reader(settings) as reader:
        partitions = await store.partitions()
        if not partitions:
            raise SojournError(f"no worker has run with the prefix {settings.prefix}: start `sojourn worker`")

        async def held(topic: Topic) -> dict[int, range]:
            return await reader.held(topic, range(await count_partitions(admin, settings.topic(topic))))

        # Upstream first, so that no lag anywhere means that all is done.
        committed = await admin.list_consumer_group_offsets(intake_group(settings.prefix))
        taken = {place: at.offset for place, at in committed.items()}
        intake_lag = sum(
            [
                offsets.stop - max(taken.get((settings.topic(topic), partition), 0), offsets.start)
                for topic in (Topic.CHECKINS, Topic.FRIENDS)
                for partition, offsets in (await held(topic)).items()
            ]
        )
        agent_lag = await _agent_lag(store, reader)
        [groups] = await admin.describe_consumer_groups([settings.prefix])
        workers = len(groups.groups[0][5])
        info = await snapshot_info(store)
        return Status(
            workers=workers,
            partitions=len(partitions),
            intake_lag_records=intake_lag,
            agent_lag_batches=agent_lag,
            webhook_lag_records=await webhook_lag(settings, admin, await held(Topic.GAPS)),
            problems=describe(await read_problems(store, PARTS)) + ([] if workers else [NO_WORKER]),
            rejected=sum(offsets.stop for offsets in (await held(Topic.REJECTED)).values()),
            scattered_venue_ids=info.scattered_ids if info else 0,
            snapshot=info.name if info else None,
            snapshot_age_seconds=round(time.time() - info.published) if info else None,
            **(await totals(store))._asdict(),
        )


async def _agent_lag(store: Store, reader: Reader) -> int:
    held = await reader.held(Topic.BY_USER, await store.partitions())
    return sum([max(offsets.stop - (await progress(store, at)).offset, 0) for at, offsets in held.items()])
