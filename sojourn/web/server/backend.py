"""What every route works with: the store, the producer, the current snapshot and who is forgotten."""

import asyncio
from typing import Annotated, NamedTuple

import numpy as np
from fastapi import Depends, Request

from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.snapshots import snapshot_info
from sojourn.models.core.arrays import Ints, Keys
from sojourn.models.homes.feed_stats import FeedStats, feed_stats_of
from sojourn.streams.state.erasure import apply_erasures
from sojourn.streams.state.snapshot_store import LoadedSnapshot, load_latest
from sojourn.web.server.erased import ErasedVisits

_LISTED_USERS = 100


class ServedSnapshot(NamedTuple):
    """A snapshot, with what is too slow to derive from it for each request."""

    loaded: LoadedSnapshot
    feed_stats: FeedStats
    active_users: Keys
    active_user_checkins: Ints

    @classmethod
    def of(cls, loaded: LoadedSnapshot) -> "ServedSnapshot":
        interactions = loaded.snapshot.model.interactions
        checkins = np.add.reduceat(interactions.visits.values, interactions.visits.starts[:-1]).astype(
            np.int64
        )
        active = np.argsort(-checkins)[:_LISTED_USERS]
        return cls(
            loaded, feed_stats_of(interactions), interactions.user_table.keys[active], checkins[active]
        )


class Backend:
    def __init__(self, store: Store, producer: Producer, reader: Reader, gap_partitions: int) -> None:
        self.store = store
        self.producer = producer
        self.gap_partitions = gap_partitions
        self.current = ServedSnapshot.of(LoadedSnapshot.first("fused"))
        self.forgotten = ForgottenUsers()
        self.closing = False
        self._reader = reader
        self._reading = asyncio.Lock()
        self._erased: tuple[ServedSnapshot, int, ErasedVisits] | None = None  # with what it was derived from

    async def take_snapshot(self) -> None:
        """Take up the workers' snapshot, whichever method they run."""
        info, loaded = await snapshot_info(self.store), self.current.loaded
        if info and info.method != loaded.snapshot.method:
            loaded = LoadedSnapshot.first(info.method)
        loaded = await load_latest(self.store, loaded)
        if loaded is not self.current.loaded:
            self.current = await asyncio.to_thread(ServedSnapshot.of, loaded)

    async def refresh_forgotten(self) -> None:
        async with self._reading:
            await self.forgotten.refresh(self._reader)

    def erased_visits(self) -> ErasedVisits:
        """Those that the current snapshot holds."""
        current, offset = self.current, self.forgotten.offset
        if not (self._erased and self._erased[0] is current and self._erased[1] == offset):
            self._erased = current, offset, ErasedVisits.of(current.loaded, self.forgotten)
        return self._erased[2]

    async def apply_erasures(self) -> None:
        """Before each read, since a restored Redis may hold them and no worker need be running."""
        await apply_erasures(self.store, self.forgotten, await self.store.partitions())


async def _backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend_of)]
