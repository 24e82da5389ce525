"""Stage 3: run the engine on a batch, commit the result to Redis, and publish its outputs.

1. Load the stored check-ins of the batch's users.
2. Step the engine, once for all the partitions.
3. Commit each partition in one script: state, offset and outputs together, or nothing.
4. Send the outputs to Kafka.
5. Take them out of the outbox.

After a crash before 3 the batch is applied again; after a crash from 3 on, its outputs are sent again.
"""

import time
from collections.abc import Mapping
from itertools import compress

import numpy as np

from sojourn.infra.core.ids import IdLookup, keys_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.kafka.batches import Arrivals
from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.marks import Mark
from sojourn.infra.redis import partitions
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.gaps import OpenGaps, open_among
from sojourn.infra.redis.partitions import Outbox, OutboxEntry, Progress
from sojourn.infra.redis.venues import empty_id_table, id_lookup, read_venue_ids
from sojourn.infra.settings import EngineSettings, WorkerSettings
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.results import Pairs
from sojourn.models.core.trajectories import DAY, collect
from sojourn.streams import engine
from sojourn.streams.monitoring import metrics
from sojourn.streams.pipeline.changes import (
    changes_by_partition,
    outputs_of,
    retractions_of,
    slices,
    venues_named_in,
)
from sojourn.streams.state.cache import Cache
from sojourn.streams.state.snapshot_store import LoadedSnapshot
from sojourn.streams.state.trajectory_state import edit_trajectories, load_stored
from sojourn.streams.waiting import gather_all


class Processor:
    def __init__(
        self, store: Store, producer: Producer, engine: EngineSettings, worker: WorkerSettings
    ) -> None:
        self.store = store
        self.loaded = LoadedSnapshot.first(engine.method)
        self.forgotten = ForgottenUsers()
        self.progress: dict[int, Progress] = {}  # of each partition that we work on, as we last saw it
        self.cache = Cache(worker.cache_mb << 20)
        self.producer = producer
        self._settings = engine
        self._retention_days = worker.retention_days

    async def process(
        self,
        arrivals: Arrivals,
        offsets: Mapping[int, int],
        marks: Mapping[int, Mark] = {},
        *,
        detect: bool = True,
    ) -> bool:
        """Bring these partitions to these offsets. False if Redis refused any of them."""
        count, loaded = len(await self.store.partitions()), self.loaded
        arrivals, forgotten_offset = self._drop_erased(arrivals), self.forgotten.offset
        batch = collect(arrivals.users, arrivals.checkins)
        stored = await load_stored(self.store, self.cache, batch)
        step = engine.step(stored.trajectories, batch, loaded.snapshot, self._settings, detect=detect)

        retracted = await self._emitted_among(step.split, count)
        user_ids = dict(zip(arrivals.users.tolist(), arrivals.user_ids, strict=True))
        venue_ids = dict(zip(arrivals.checkins["venue"].tolist(), arrivals.venue_ids, strict=True))
        users, venues = (
            id_lookup(empty_id_table(), user_ids),
            await self._name_venues(step, loaded, venue_ids, count),
        )
        edits, recents = edit_trajectories(stored, step, user_ids)
        change_of = changes_by_partition(
            step, edits, venue_ids, outputs_of(step.results, users, venues), arrivals.friendships, count
        )
        of_users = slices(batch.users, count)

        async def commit_partition(partition: int, offset: int) -> bool:
            seen, mark = self.progress[partition], marks[partition].encode() if partition in marks else b""
            change = change_of(partition)._replace(mark=mark, forgotten_offset=forgotten_offset)
            if partition in retracted:
                retractions = retractions_of(retracted[partition], users, venues)
                change = change._replace(outbox_entries=[retractions, *change.outbox_entries])
            outbox = await partitions.commit(self.store, partition, seen, offset, change)
            if outbox is None:
                metrics.REFUSED.inc()
                return False
            mine = of_users[partition]
            self.progress[partition] = Progress(offset, seen.epoch)
            self.cache.put(zip(batch.users[mine].tolist(), recents[mine], strict=True))
            await self.publish(partition, outbox)
            return True

        accepted = all(await gather_all(commit_partition(*each) for each in offsets.items()))
        if accepted and len(arrivals.users):
            metrics.CHECKINS.labels("stored").inc(len(step.added))
            metrics.CHECKINS.labels("repeat").inc(len(arrivals.users) - len(step.added))
            metrics.LATENCY.observe(max(time.time() - arrivals.sent, 0))
        return accepted

    async def publish(self, partition: int, outbox: Outbox) -> None:
        if not outbox:
            return
        await gather_all(
            self._send(topic, partition, outbox) for topic in {entry.topic for _, entry in outbox}
        )
        await partitions.clear_outbox(self.store, partition, outbox)

    async def publish_waiting(self, partition: int) -> None:
        """Empty the outbox. Its entries may be old, so users who were forgotten since are left out."""
        while outbox := await partitions.read_outbox(self.store, partition):
            await self.publish(partition, [(at, self._without_forgotten(at, entry)) for at, entry in outbox])

    def expired_through(self) -> int | None:
        """Check-ins up to this time are past their retention."""
        return None if self._retention_days is None else int(time.time() - self._retention_days * DAY)

    async def _send(self, topic: str, partition: int, outbox: Outbox) -> None:
        outbox_entries = [entry for _, entry in outbox if entry.topic == topic]
        keys = [user_id.encode() for entry in outbox_entries for user_id in entry.user_ids]
        values = [record or None for entry in outbox_entries for record in entry.records]
        await self.producer.send(topic, partition, keys, values)
        metrics.PUBLISHED.labels(topic).inc(len(values))

    def _drop_erased(self, arrivals: Arrivals) -> Arrivals:
        """Leave out what was forgotten or has expired, so that no repeat or rebuild brings it back."""
        times, friendships = arrivals.checkins["time"], arrivals.friendships
        erased = self.forgotten.covers(arrivals.users, times)
        if (expired := self.expired_through()) is not None:
            erased |= times <= expired
        # A friendship has no time, so a new one cannot be told from a repeat.
        ended = self.forgotten.includes(friendships["user"]) | self.forgotten.includes(friendships["friend"])
        metrics.CHECKINS.labels("erased").inc(int(erased.sum()))
        return arrivals.keep(~erased, ~ended) if erased.any() or ended.any() else arrivals

    def _without_forgotten(self, entry_id: bytes, entry: OutboxEntry) -> OutboxEntry:
        users, committed = keys_of(entry.user_ids), int(entry_id.partition(b"-")[0]) // 1000
        tombstones = np.array([not record for record in entry.records])
        kept = tombstones | ~self.forgotten.covers(users, np.full(len(users), committed))
        return OutboxEntry(entry.topic, [*compress(entry.user_ids, kept)], [*compress(entry.records, kept)])

    async def _emitted_among(self, split: Pairs, count: int) -> dict[int, OpenGaps]:
        parts = {at: part for at, part in enumerate(slices(split.user, count)) if part.stop > part.start}
        shares = [
            Pairs(split.user[part], split.opening[part], split.closing[part]) for part in parts.values()
        ]
        found = await gather_all(open_among(self.store, *each) for each in zip(parts, shares, strict=True))
        return {partition: gaps for partition, gaps in zip(parts, found, strict=True) if gaps.models}

    async def _name_venues(
        self, step: engine.Step, loaded: LoadedSnapshot, arrived: dict[int, str], count: int
    ) -> IdLookup:
        """A venue that is in neither the snapshot nor the batch is one of the user's own, so Redis has it."""
        users, venues = venues_named_in(step)
        unknown = find_all(loaded.venues.table, venues) == ABSENT
        wanted: dict[int, set[int]] = {}
        for partition, venue in zip(
            partition_of(users[unknown], count).tolist(), venues[unknown].tolist(), strict=True
        ):
            if venue not in arrived:
                wanted.setdefault(partition, set()).add(venue)
        return id_lookup(loaded.venues, arrived | await read_venue_ids(self.store, wanted))
