"""How a deployment is doing, read from Kafka and Redis alone."""

import time
from typing import NamedTuple

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import INPUTS, Topic, find_topics, open_admin
from sojourn.infra.redis.connection import Store, open_store
from sojourn.infra.redis.losses import read_losses
from sojourn.infra.redis.partitions import progress
from sojourn.infra.redis.problems import read_problems
from sojourn.infra.redis.queries import totals
from sojourn.infra.redis.snapshots import snapshot_info
from sojourn.infra.settings import ServiceSettings
from sojourn.infra.webhooks.backlog import webhook_lag
from sojourn.streams.monitoring.health import PARTS, describe
from sojourn.streams.recovery.resumption import plan_resumption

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
    lost_records: int
    log_resets: int
    scattered_venue_ids: int
    snapshot: str | None
    snapshot_age_seconds: int | None
    problems: list[str]


async def read_status(settings: ServiceSettings) -> Status:
    async with open_store(settings) as store, open_admin(settings) as admin, open_reader(settings) as reader:
        partitions = await store.partitions()
        if not partitions:
            raise SojournError(f"no worker has run with the prefix {settings.prefix}: start `sojourn worker`")

        counts = await find_topics(admin, settings, map(settings.topic, Topic))

        def numbers(topic: Topic) -> range:
            return range(counts[settings.topic(topic)])

        async def held(topic: Topic) -> dict[int, range]:
            return await reader.held(topic, numbers(topic))

        # Upstream first, so that no lag anywhere means that all is done.
        inputs = [reader.topic_partition(topic, number) for topic in INPUTS for number in numbers(topic)]
        intake = await plan_resumption(store, admin, reader, inputs)
        losses = {loss.name: loss for loss in (*await read_losses(store), *intake.losses)}.values()
        agent_lag = await _agent_lag(store, await held(Topic.BY_USER))
        [groups] = await admin.describe_consumer_groups([settings.prefix])
        workers = len(groups.groups[0][5])
        info = await snapshot_info(store)
        return Status(
            workers=workers,
            partitions=len(partitions),
            intake_lag_records=sum(map(len, intake.unread.values())),
            agent_lag_batches=agent_lag,
            webhook_lag_records=await webhook_lag(settings, admin, await held(Topic.GAPS)),
            problems=describe(await read_problems(store, PARTS)) + ([] if workers else [NO_WORKER]),
            rejected=sum(offsets.stop for offsets in (await held(Topic.REJECTED)).values()),
            lost_records=sum(loss.expired for loss in losses),
            log_resets=sum(not loss.expired for loss in losses),
            scattered_venue_ids=info.scattered_ids if info else 0,
            snapshot=info.name if info else None,
            snapshot_age_seconds=round(time.time() - info.published) if info else None,
            **(await totals(store))._asdict(),
        )


async def _agent_lag(store: Store, held: dict[int, range]) -> int:
    return sum([max(offsets.stop - (await progress(store, at)).offset, 0) for at, offsets in held.items()])
