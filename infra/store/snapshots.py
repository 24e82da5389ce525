"""The current snapshot, and the lease that lets one refit at a time replace it."""

import asyncio
from collections.abc import Mapping
from typing import Any

import cramjam
import msgspec

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import MethodName
from sojourn.infra.store.connection import SHARED, Store
from sojourn.infra.store.partitions import Progress

FORMAT = 1
_PART_BYTES = 1 << 21  # small enough that commits get their turn in between
_LEASE_LOST = "the lease has run out, so no snapshot is published"
_UPLOAD_SECONDS = 600  # after which the files of a refit that died are gone


class Recipe(msgspec.Struct, frozen=True):
    layout: str  # of the arrays: a snapshot with another one cannot be opened
    weights: str  # that its training started from: a snapshot with others serves until the next refit


class SnapshotInfo(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str
    method: MethodName
    recipe: Recipe
    lease: str  # of the refit that made it, which names its files
    published: float  # seconds since 1970
    seconds: float  # that the refit took
    venues: int
    scattered_ids: int = 0  # venue ids that lie in several places
    progress: list[Progress]  # of each partition, when the refit read it


def lease_on_refit(store: Store, seconds: float) -> Any:
    return store.redis.lock(store.key(SHARED, "lease"), seconds, blocking=False, thread_local=False)


async def snapshot_info(store: Store) -> SnapshotInfo | None:
    stored = await store.call("GET", store.key(SHARED, "snapshot"))
    if stored and (found := msgspec.json.decode(stored)["format"]) != FORMAT:
        raise SojournError(
            f"the snapshot has format {found}, and this release reads {FORMAT}: upgrade Sojourn"
        )
    return msgspec.json.decode(stored, type=SnapshotInfo) if stored else None


async def upload(store: Store, lease: str, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        for start in range(0, len(data), _PART_BYTES):
            part = bytes(cramjam.zstd.compress(data[start : start + _PART_BYTES], level=1))
            await store.call("RPUSH", _file(store, lease, name), part)
            await store.call("EXPIRE", _file(store, lease, name), _UPLOAD_SECONDS)


async def check_lease(store: Store, lease: str) -> None:
    if await store.call("GET", store.key(SHARED, "lease")) != lease.encode():
        raise SojournError(_LEASE_LOST)


async def publish(store: Store, info: SnapshotInfo) -> None:
    """Make the uploaded files current, unless the lease has passed to another refit."""
    if not await store.run("publish", SHARED, info.lease, msgspec.json.encode(info)):
        raise SojournError(_LEASE_LOST)


async def download(store: Store, info: SnapshotInfo, name: str) -> bytes | None:
    """None if a later snapshot has replaced this one meanwhile."""
    key = _file(store, info.lease, name)
    parts = [await store.call("LINDEX", key, index) for index in range(await store.call("LLEN", key))]
    if not parts or None in parts:
        return None
    return await asyncio.to_thread(lambda: b"".join([bytes(cramjam.zstd.decompress(part)) for part in parts]))


def _file(store: Store, lease: str, name: str) -> str:
    return store.key(SHARED, f"snapshot:{lease}:{name}")
