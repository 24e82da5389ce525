"""The processor on real Redis with no Kafka, for tests and benchmarks that are about the store."""

import time
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager

from sojourn.infra.files import decode_checkins
from sojourn.infra.kafka.batches import checkin_batches, decode_batches
from sojourn.infra.redis.connection import open_store
from sojourn.infra.redis.partitions import progress
from sojourn.infra.redis.snapshots import lease_on_refit
from sojourn.infra.settings import WorkerSettings
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.refit.job import refit_store
from sojourn.streams.state.snapshot_store import load_latest
from tests.streams.live.deployment import encode


class Direct:
    """Stands in for the agent and for the producer. `published` holds the outputs by topic."""

    def __init__(self, store, engine, worker):
        self.store, self.engine = store, engine
        self.processor = Processor(store, self, engine, worker)
        self.published = defaultdict(list)

    async def send(self, topic, partition, keys, values):
        self.published[topic] += values

    async def resume(self):
        stored = {
            partition: await progress(self.store, partition) for partition in await self.store.partitions()
        }
        self.processor.progress = stored
        self.processor.loaded = await load_latest(self.store, self.processor.loaded)

    async def take(self, checkins):
        """Check-ins as (user, seconds, venue)."""
        await self.take_frame(decode_checkins([encode(*checkin) for checkin in checkins], time.time()).valid)

    async def take_frame(self, checkins):
        await self.take_batches(checkin_batches(checkins, time.time(), len(self.processor.progress)))

    async def take_batches(self, batches):
        places, values = zip(*batches, strict=True)
        offsets = {partition: self.processor.progress[partition].offset + 1 for partition in places}
        assert await self.processor.process(decode_batches(values), offsets)

    async def refit(self):
        lease, token = lease_on_refit(self.store, 3600), uuid.uuid4().hex
        assert await lease.acquire(token=token)
        await refit_store(self.store, self.engine.method, token)
        await lease.release()
        await self.resume()


@asynccontextmanager
async def open_direct(settings, engine, **worker):
    async with open_store(settings) as store:
        await store.claim(settings.partitions or 8)
        direct = Direct(store, engine, WorkerSettings(**worker))
        await direct.resume()
        yield direct
