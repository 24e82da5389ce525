"""The current snapshot, and the lease that lets one refit at a time replace it."""

import asyncio
from collections.abc import Mapping
from typing import Any

import cramjam
import msgspec
from xxhash import xxh3_128

from sojourn.infra.errors import SojournError
from sojourn.infra.redis.connection import FORMAT, SHARED, Store, check_format
from sojourn.infra.redis.partitions import Progress
from sojourn.infra.settings import MethodName

FILES = ("model", "venues")
_PART_BYTES = 1 << 21  # small enough that commits get their turn in between
_UPLOAD_SECONDS = 600  # after which the files of a refit that died are gone


class Fingerprint(msgspec.Struct, frozen=True):
    layout: str  # of the arrays: a snapshot with another one cannot be opened
    weights: str  # that its training started from: a snapshot with others serves until the next refit


class SnapshotFile(msgspec.Struct, frozen=True):
    parts: int
    digest: str  # of the parts as they are stored


class DamagedSnapshot(Exception):
    """A file of the current snapshot is missing, or is not what was uploaded."""


class SnapshotInfo(msgspec.Struct, frozen=True, kw_only=True, rename={"fingerprint": "recipe"}):
    format: int = FORMAT
    name: str
    method: MethodName
    fingerprint: Fingerprint
    lease: str  # of the refit that made it, which names its files
    published: float  # seconds since 1970
    seconds: float  # that the refit took
    venues: int
    scattered_ids: int = 0  # venue ids that lie in several places
    progress: list[Progress]  # of each partition, when the refit read it
    files: dict[str, SnapshotFile] = {}  # none once the snapshot is discarded

    @property
    def epochs(self) -> list[int]:
        return [each.epoch for each in self.progress]


def lease_on_refit(store: Store, seconds: float) -> Any:
    return store.redis.lock(store.key(SHARED, "lease"), seconds, blocking=False, thread_local=False)


async def claim_refits(store: Store, fingerprint: Fingerprint, started: float, seconds: float) -> bool:
    """Whether a worker may refit. Among workers that differ, the one that started last decides."""
    arguments = msgspec.json.encode(fingerprint), started, round(seconds * 1000)
    return bool(await store.run("claim_refits", SHARED, *arguments, keys=[store.key(SHARED, "refitter")]))


async def snapshot_info(store: Store) -> SnapshotInfo | None:
    stored = await store.call("GET", store.key(SHARED, "snapshot"))
    if not stored:
        return None
    check_format(msgspec.json.decode(stored)["format"])
    return msgspec.json.decode(stored, type=SnapshotInfo)


async def upload(store: Store, lease: str, files: Mapping[str, bytes]) -> dict[str, SnapshotFile]:
    uploaded = {}
    for name, data in files.items():
        starts, digest = range(0, len(data), _PART_BYTES), xxh3_128()
        for index, start in enumerate(starts):
            part = bytes(cramjam.zstd.compress(data[start : start + _PART_BYTES], level=1))
            digest.update(part)
            await store.run("upload", SHARED, index, part, _UPLOAD_SECONDS, keys=[_file(store, lease, name)])
        uploaded[name] = SnapshotFile(len(starts), digest.hexdigest())
    return uploaded


async def check_lease(store: Store, lease: str) -> None:
    if await store.call("GET", store.key(SHARED, "lease")) != lease.encode():
        raise SojournError("the lease has run out, so no snapshot is published")


async def publish(store: Store, info: SnapshotInfo) -> None:
    """Make the uploaded files current, unless one is incomplete or the lease has passed to another refit."""
    previous = await snapshot_info(store)
    keys = [
        store.key(SHARED, "snapshot"),
        store.key(SHARED, "lease"),
        *(_file(store, info.lease, name) for name in info.files),
        *(_file(store, previous.lease, name) for name in FILES if previous),
    ]
    sizes = [file.parts for file in info.files.values()]
    if not await store.run("publish", SHARED, info.lease, msgspec.json.encode(info), *sizes, keys=keys):
        await check_lease(store, info.lease)
        raise SojournError("Redis has lost a part of the upload, so no snapshot is published")


async def download(store: Store, info: SnapshotInfo, name: str) -> bytes:
    """Also raises `DamagedSnapshot` if a later snapshot has replaced this one meanwhile."""
    key, file = _file(store, info.lease, name), info.files[name]
    parts = [await store.call("LINDEX", key, index) or b"" for index in range(file.parts)]
    return await asyncio.to_thread(_unpack, parts, file.digest)


async def discard(store: Store, info: SnapshotInfo) -> bool:
    """Mark the snapshot as one that nobody opens and that is to be replaced. False if it has been."""
    marked = msgspec.json.encode(msgspec.structs.replace(info, files={}))
    return bool(await store.run("discard", SHARED, info.lease, marked, keys=[store.key(SHARED, "snapshot")]))


def _unpack(parts: list[bytes], expected: str) -> bytes:
    digest = xxh3_128()
    for part in parts:
        digest.update(part)
    if digest.hexdigest() != expected:
        raise DamagedSnapshot
    return b"".join([bytes(cramjam.zstd.decompress(part)) for part in parts])


def _file(store: Store, lease: str, name: str) -> str:
    return store.key(SHARED, f"snapshot:{lease}:{name}")
