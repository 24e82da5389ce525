"""A snapshot as workers share it through Redis: with the ids of its venues."""

import asyncio
import io
import logging
from typing import NamedTuple

import polars as pl

from sojourn.infra.core.ids import IdTable
from sojourn.infra.files.npz import dump_arrays, load_arrays
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.snapshots import (
    FILES,
    DamagedSnapshot,
    SnapshotInfo,
    discard,
    download,
    snapshot_info,
)
from sojourn.infra.redis.venues import empty_id_table
from sojourn.infra.settings import MethodName
from sojourn.streams.refit.fingerprint import fingerprint_of
from sojourn.streams.snapshot import Snapshot, first_snapshot

log = logging.getLogger(__name__)


class LoadedSnapshot(NamedTuple):
    snapshot: Snapshot
    venues: IdTable
    info: SnapshotInfo | None = None

    @classmethod
    def first(cls, method: MethodName) -> "LoadedSnapshot":
        return cls(first_snapshot(method), empty_id_table())


def snapshot_files(snapshot: Snapshot, venues: IdTable) -> dict[str, bytes]:
    ids = io.BytesIO()
    venues.of(snapshot.model.interactions.venue_table.ids.keys).to_frame("venue_id").write_ipc(ids)
    return {"model": dump_arrays(snapshot.model), "venues": ids.getvalue()}


def can_load(info: SnapshotInfo, method: MethodName) -> bool:
    return (
        bool(info.files)
        and info.method == method
        and info.fingerprint.layout == fingerprint_of(method).layout
    )


async def load_latest(store: Store, current: LoadedSnapshot) -> LoadedSnapshot:
    """The stored snapshot if it is new, and of this method and release; otherwise the current one.

    A snapshot from before an erasure is dropped even if its successor cannot be loaded.
    """
    info = await snapshot_info(store)
    if info is None or info == current.info:
        return current
    if not can_load(info, current.snapshot.method):
        holds_erased = current.info and current.info.epochs != info.epochs
        return LoadedSnapshot.first(current.snapshot.method) if holds_erased else current
    try:
        model_file, venues_file = [await download(store, info, name) for name in FILES]
    except DamagedSnapshot:
        if await discard(store, info):
            log.warning("the snapshot %s is damaged; a refit will replace it", info.name)
        return current
    model = await asyncio.to_thread(load_arrays, type(current.snapshot.model), model_file)
    ids = await asyncio.to_thread(pl.read_ipc, venues_file)
    venues = IdTable(model.interactions.venue_table.ids, ids["venue_id"].rechunk())
    return LoadedSnapshot(Snapshot(info.name, info.method, model), venues, info)
