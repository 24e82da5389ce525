"""One refit, in a process of its own: read Redis, rerun the models, publish a snapshot and the homes."""

import asyncio
import os
import sys
import threading
import time

import msgspec

from sojourn.infra.errors import SojournError
from sojourn.infra.records import home_records
from sojourn.infra.redis import snapshots
from sojourn.infra.redis.connection import Store, open_store
from sojourn.infra.redis.export import read_trace, write_homes
from sojourn.infra.settings import MethodName, ServiceSettings
from sojourn.models.core.interactions import build_dataset
from sojourn.streams.homes import estimate_homes
from sojourn.streams.refit.fingerprint import fingerprint_of
from sojourn.streams.snapshot import Snapshot, refit
from sojourn.streams.state.snapshot_store import LoadedSnapshot, load_latest, snapshot_files


class RefitRequest(msgspec.Struct):
    """What the worker writes on this process's standard input, where no other user can see it."""

    services: ServiceSettings
    method: MethodName
    lease: str


async def refit_store(store: Store, method: MethodName, lease: str) -> str:
    """Returns a line for the log."""
    began = time.monotonic()
    trace, progress = await read_trace(store)
    dataset = build_dataset(trace.trajectories, trace.friendships)
    homes = estimate_homes(dataset, method)
    snapshot = refit(await _starting_point(store, method), dataset, homes)

    files = await snapshots.upload(store, lease, snapshot_files(snapshot, trace.venues))
    await snapshots.check_lease(store, lease)
    # Homes go first: once the snapshot is there, no other refit is due for this data.
    changed = await write_homes(
        store, progress, homes.user, home_records(homes, trace.users.of, snapshot.name)
    )
    info = snapshots.SnapshotInfo(
        name=snapshot.name,
        method=method,
        fingerprint=fingerprint_of(method),
        lease=lease,
        published=time.time(),
        seconds=time.monotonic() - began,
        venues=len(dataset.interactions.venues),
        scattered_ids=dataset.interactions.venue_table.scattered_ids(),
        progress=progress,
        files=files,
    )
    await snapshots.publish(store, info)
    return f"published {info.name} in {info.seconds:.1f} s; {changed} of {len(homes.user)} homes changed"


async def _starting_point(store: Store, method: MethodName) -> Snapshot:
    """A snapshot hands its weights on to the next, so new weights need a fresh start."""
    first = LoadedSnapshot.first(method)
    last = await load_latest(store, first)
    return (last if last.info and last.info.fingerprint == fingerprint_of(method) else first).snapshot


async def _run(request: RefitRequest) -> str:
    async with open_store(request.services) as store:
        return await refit_store(store, request.method, request.lease)


def _end_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    given = msgspec.json.decode(sys.stdin.buffer.readline(), type=RefitRequest)
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    try:
        print(asyncio.run(_run(given)))
    except SojournError as error:
        print(error)
        sys.exit(1)
