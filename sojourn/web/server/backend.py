"""What every route works with: the store, the producer and the current snapshot."""

import asyncio
from contextlib import suppress
from typing import Annotated, NamedTuple

import numpy as np
from fastapi import Depends, Request

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import Producer
from sojourn.infra.store.connection import Store
from sojourn.infra.store.snapshots import snapshot_info
from sojourn.models.arrays import Ints, Keys
from sojourn.models.homes.surroundings import Surroundings, map_surroundings
from sojourn.streams.live.published import Published, latest

_CHECK_SECONDS = 1
_LISTED_USERS = 100


class Current(NamedTuple):
    """A snapshot, with what is too slow to derive from it for each request."""

    published: Published
    surroundings: Surroundings
    active_users: Keys
    their_checkins: Ints

    @classmethod
    def of(cls, published: Published) -> "Current":
        census = published.snapshot.model.census
        checkins = np.add.reduceat(census.visits.values, census.visits.starts[:-1]).astype(np.int64)
        active = np.argsort(-checkins)[:_LISTED_USERS]
        return cls(published, map_surroundings(census), census.user_table.keys[active], checkins[active])


class Backend:
    def __init__(self, store: Store, producer: Producer, gap_partitions: int) -> None:
        self.store = store
        self.producer = producer
        self.gap_partitions = gap_partitions
        self.current = Current.of(Published.first("fused"))
        self.closing = False

    async def take_snapshot(self) -> None:
        """Take up the workers' snapshot, whichever method they run."""
        info, published = await snapshot_info(self.store), self.current.published
        if info and info.method != published.snapshot.method:
            published = Published.first(info.method)
        published = await latest(self.store, published)
        if published is not self.current.published:
            self.current = await asyncio.to_thread(Current.of, published)

    async def follow_snapshots(self) -> None:
        """Loads each one apart from the requests, so that none of them waits for it."""
        while not self.closing:
            await asyncio.sleep(_CHECK_SECONDS)
            with suppress(Unreachable):
                await self.take_snapshot()


async def _backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(_backend_of)]
