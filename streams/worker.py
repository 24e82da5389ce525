"""A worker: the intake, the agent, the refits and the webhooks, in one process."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import Topic, open_admin
from sojourn.infra.redis.connection import Store, open_store
from sojourn.infra.redis.method import hold_method
from sojourn.infra.redis.migration import migrate
from sojourn.infra.settings import EngineSettings, ServiceSettings, WebhookSettings, WorkerSettings
from sojourn.streams.monitoring import metrics
from sojourn.streams.monitoring.health import PARTS, Health, serve_health
from sojourn.streams.pipeline.agent import Agent
from sojourn.streams.pipeline.faust_app import run_faust
from sojourn.streams.pipeline.intake import run_intake
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.recovery.topic_repair import TopicRepair, create_topics
from sojourn.streams.refit.schedule import RefitScheduler, adopt_snapshot, follow_snapshots
from sojourn.streams.refit.warmup import warm_up
from sojourn.streams.waiting import poll

log = logging.getLogger(__name__)

_SHARE_SECONDS = 1
_REPAIR_SECONDS = 1.5
_DRAIN_SECONDS = 4
_LEAVE_SECONDS = 3
_EXIT_SECONDS = 9


async def run_worker(
    services: ServiceSettings, engine: EngineSettings, settings: WorkerSettings, webhook: WebhookSettings
) -> None:
    """Run until SIGTERM or SIGINT."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))  # until there is something to drain
    async with (
        open_store(services) as store,
        open_producer(services) as producer,
        open_reader(services) as reader,
        open_admin(services) as admin,
        open_reader(services) as repair_reader,
    ):
        await migrate(store)
        await _prepare(store)
        health = Health(
            [part for part in PARTS if part != "webhooks" or webhook.webhook_url], settings.stall_seconds
        )
        serve_health(health, settings.metrics_host, settings.metrics_port)
        repair = TopicRepair(store, producer, admin, repair_reader)
        await health.retry("agent", repair.run)  # before a forgotten user's records can be read again
        processor = Processor(store, producer, engine, settings)
        metrics.CACHE.set_function(lambda: processor.cache.size)
        await adopt_snapshot(processor, engine)
        warm_up(processor.loaded, engine)
        _tune_interpreter()
        hold = partial(hold_method, store, engine.method, settings.session_seconds)
        await hold()

        agent = Agent(processor, reader, settings, health)
        parts = [
            run_faust(agent, services, settings),
            agent.watch(),
            agent.commit_scored_offsets(),
            poll(_REPAIR_SECONDS, repair.run),
            follow_snapshots(processor, engine),
            poll(settings.session_seconds / 4, hold),
            RefitScheduler(store, engine, settings).run(),
            poll(_SHARE_SECONDS, lambda: health.share(store)),
        ]
        if webhook.webhook_url:
            from sojourn.streams.webhooks import deliver_alerts

            await processor.forgotten.refresh(reader)  # from here on, the agent keeps it fresh
            parts.insert(0, deliver_alerts(services, webhook, processor.forgotten, health))
        await _supervise(
            lambda stop: run_intake(store, producer, settings, health, stop), agent, health, parts
        )


async def _prepare(store: Store) -> None:
    """Create the topics, and check that they and Redis agree on the number of partitions."""
    services = store.settings
    stored = len(await store.partitions())
    if stored and services.partitions not in (None, stored):
        raise SojournError(
            f"Redis holds {stored} partitions, not {services.partitions}: drop --partitions, "
            "or start afresh under a new --prefix and feed the history in again"
        )
    partitions = await create_topics(store, warn=True)
    if not stored and services.partitions not in (None, partitions):  # another command made the topic
        raise SojournError(
            f"{services.topic(Topic.BY_USER)} has {partitions} partitions, not {services.partitions}: "
            "drop --partitions, or give it to every command under a new --prefix"
        )
    await store.claim(partitions)


def _tune_interpreter() -> None:
    # Batches make many short-lived objects and few cycles, so collect rarely, and never the libraries.
    gc.freeze()
    gc.set_threshold(100_000)
    sys.setswitchinterval(0.001)  # Faust fetches in a thread, which should not wait 5 ms for its turn


async def _supervise(
    intake: Callable[[asyncio.Event], Awaitable[None]],
    agent: Agent,
    health: Health,
    parts: list[Coroutine[Any, Any, None]],
) -> None:
    """Wait for a signal and drain; or wait for a part to fail, and fail with it."""
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    async def take() -> None:
        await agent.checked.wait()  # so a worker that refuses to run has forwarded nothing
        await health.retry("intake", intake, stopping)

    tasks = [asyncio.create_task(part) for part in parts]
    taking = asyncio.create_task(take())
    signalled = asyncio.create_task(stopping.wait())
    ended, _ = await asyncio.wait([*tasks, taking, signalled], return_when=asyncio.FIRST_COMPLETED)
    _exit_within(_EXIT_SECONDS, status=0 if stopping.is_set() else 1)
    try:
        for task in ended:
            task.result()
        log.info("draining")
        with suppress(TimeoutError, Unreachable):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await taking
                await agent.drain()
    finally:
        for task in (*tasks, taking, signalled):
            task.cancel()
        await asyncio.wait([*tasks, taking], timeout=_LEAVE_SECONDS)


def _exit_within(seconds: float, status: int) -> None:
    """A client may wait for ever on a service that is away. Ending at any point loses nothing."""
    timer = threading.Timer(seconds, os._exit, [status])
    timer.daemon = True
    timer.start()
