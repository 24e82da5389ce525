"""A slice of one user's trajectory, with the gaps in it and their predictions."""

import asyncio
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdLookup, keys_of
from sojourn.infra.redis import queries
from sojourn.infra.redis.connection import Store
from sojourn.models.core.arrays import Ints, Rows, starts_of
from sojourn.models.core.results import Predictions
from sojourn.models.core.trajectories import HISTORY, Trajectories
from sojourn.streams.state.snapshot_store import LoadedSnapshot
from sojourn.web.server.erased import ErasedVisits

# Every read looks at this many check-ins at most, so it costs the same for any user.
SLICE_CHECKINS = 1000
# But for exposure, which must see what placed the home.
EXPOSURE_CHECKINS = 50_000


class TrajectorySlice(NamedTuple):
    user_id: str
    checkins: Rows  # oldest first
    earlier: Rows  # those that lead up to the slice, as far back as a model reads
    total: int

    def trajectories(self) -> Trajectories:
        return self._holding(self.checkins)

    def latest(self, size: int) -> "TrajectorySlice":
        return self._replace(checkins=self.checkins[-size:], earlier=self.checkins[:-size][-HISTORY:])

    def user_lookup(self) -> IdLookup:
        return lambda keys: pl.Series([self.user_id] * len(keys), dtype=pl.String)

    async def venue_lookup(self, store: Store, loaded: LoadedSnapshot) -> IdLookup:
        """Names every venue that a prediction can hold: the snapshot's, and the user's own."""
        own = np.concatenate([self.earlier["venue"], self.checkins["venue"]])
        return await queries.venue_lookup(store, self.user_id, own, loaded.venues)

    async def predict(
        self, loaded: LoadedSnapshot, erased: ErasedVisits, closing: Ints, top: int
    ) -> Predictions:
        """The store keeps no predictions, so the current snapshot ranks each gap anew."""
        history = self._holding(np.concatenate([self.earlier, self.checkins]))
        rows = closing.astype(np.int64) + len(self.earlier)
        ranked = await asyncio.to_thread(loaded.snapshot.model.predict, history, rows, top)
        if not len(erased.venues):
            return ranked
        return Predictions._make(erased.remove_from(one, history.checkins["venue"]) for one in ranked)

    def _holding(self, checkins: Rows) -> Trajectories:
        return Trajectories(keys_of([self.user_id]), starts_of(np.array([len(checkins)])), checkins)


async def read_slice(
    store: Store, user_id: str, size: int = SLICE_CHECKINS, before: tuple[int, int] | None = None
) -> TrajectorySlice:
    checkins, total = await queries.trajectory(store, user_id, size + HISTORY, before)
    return TrajectorySlice(user_id, checkins[-size:], checkins[:-size], total)
