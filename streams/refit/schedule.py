"""When a worker refits, and how it picks up the snapshots of any worker's refit."""

import asyncio
import logging
import os
import sys
import time
import uuid
from asyncio.subprocess import PIPE
from contextlib import suppress

import msgspec

from sojourn.infra.errors import Unreachable
from sojourn.infra.redis.connection import Store, reaching_redis
from sojourn.infra.redis.partitions import progress
from sojourn.infra.redis.queries import totals
from sojourn.infra.redis.snapshots import claim_refits, lease_on_refit, snapshot_info
from sojourn.infra.settings import EngineSettings, WorkerSettings
from sojourn.streams.monitoring import metrics
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.refit.fingerprint import fingerprint_of
from sojourn.streams.refit.job import RefitRequest
from sojourn.streams.refit.warmup import warm_up
from sojourn.streams.state.snapshot_store import load_latest
from sojourn.streams.waiting import gather_all, poll

log = logging.getLogger(__name__)

REFIT_COMMAND = [sys.executable, "-P", "-m", "sojourn.streams.refit.job"]
_NICENESS = 10
_POLL_SECONDS = 0.5
_LONGEST_REFIT_SECONDS = 3600


async def follow_snapshots(processor: Processor, settings: EngineSettings) -> None:
    await poll(_POLL_SECONDS, lambda: adopt_snapshot(processor, settings))


async def adopt_snapshot(processor: Processor, settings: EngineSettings) -> None:
    loaded = await load_latest(processor.store, processor.loaded)
    if loaded is processor.loaded:
        return
    await asyncio.to_thread(warm_up, loaded, settings)
    processor.loaded = loaded
    log.info("serving %s", loaded.snapshot.name)
    if info := loaded.info:
        metrics.REFIT_SECONDS.set(info.seconds)
        metrics.SNAPSHOT_AGE.set_function(lambda: time.time() - info.published)


class RefitScheduler:
    """Every worker offers to refit, and a lease in Redis lets one at a time do it.

    While workers differ in release or weights, only those like the one that started last make the offer.
    They would otherwise replace each other's snapshots and homes in turn.
    """

    def __init__(self, store: Store, engine: EngineSettings, settings: WorkerSettings) -> None:
        self._store = store
        self._method = engine.method
        self._settings = settings
        self._lease = lease_on_refit(store, settings.session_seconds)
        self._started = time.time()
        self._claimed = True

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(Unreachable), reaching_redis(self._store.settings):
                token = uuid.uuid4().hex
                if await self._claim() and await self._due() and await self._lease.acquire(token=token):
                    await self._refit_under_lease(token)

    async def _claim(self) -> bool:
        fingerprint, seconds = fingerprint_of(self._method), self._settings.session_seconds
        claimed = await claim_refits(self._store, fingerprint, self._started, seconds)
        if self._claimed and not claimed:
            log.warning("refit: left to a newer worker, which has another release or other weights")
        self._claimed = claimed
        return claimed

    async def _refit_under_lease(self, token: str) -> None:
        succeeded = False
        try:
            # Another worker may have finished between our look and our lease.
            succeeded = not await self._due() or await self._refit(token)
        finally:
            await self._lease.release()
        if not succeeded:
            await asyncio.sleep(self._settings.refit_seconds)

    async def _due(self) -> bool:
        """After the pause, if there are new check-ins. At once, if the snapshot should no longer serve."""
        info = await snapshot_info(self._store)
        rested = time.time() >= (info.published if info else self._started) + self._settings.refit_seconds
        if info is None:
            return rested and (await totals(self._store)).checkins > 0
        if not info.files:
            return True  # it was discarded
        now = await gather_all(
            progress(self._store, partition) for partition in await self._store.partitions()
        )
        if [each.epoch for each in now] != info.epochs:
            return True  # it holds check-ins that have been erased
        if (info.method, info.fingerprint) != (self._method, fingerprint_of(self._method)):
            return rested or info.published < self._started
        return rested and now != info.progress

    async def _refit(self, token: str) -> bool:
        child = await asyncio.create_subprocess_exec(*REFIT_COMMAND, stdin=PIPE, stdout=PIPE, process_group=0)
        # From here, so that its imports and its libraries' threads give way to check-ins too.
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, child.pid, min(os.nice(0) + _NICENESS, 19))
        assert child.stdin
        assert child.stdout
        child.stdin.write(
            msgspec.json.encode(RefitRequest(self._store.settings, self._method, token)) + b"\n"
        )
        log.info("refit: started as process %d", child.pid)
        ended, deadline = asyncio.create_task(child.wait()), time.monotonic() + _LONGEST_REFIT_SECONDS
        try:
            while not ended.done() and time.monotonic() < deadline:
                await self._lease.reacquire()
                await self._claim()
                await asyncio.wait([ended], timeout=self._settings.session_seconds / 4)
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            succeeded = await ended == 0
            report = (await child.stdout.read()).decode().strip() or f"ended with status {child.returncode}"
            log.log(logging.INFO if succeeded else logging.WARNING, "refit: %s", report)
            metrics.REFITS.labels("published" if succeeded else "failed").inc()
        return succeeded
