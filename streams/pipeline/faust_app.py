"""The Faust application around the agent."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

import faust
from faust.app import base
from faust.auth import OAuthCredentials

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import TIMEOUT_SECONDS
from sojourn.infra.kafka.logins import tls_context, token_provider
from sojourn.infra.kafka.reader import Record
from sojourn.infra.kafka.topics import Topic, open_admin
from sojourn.infra.settings import ServiceSettings, WorkerSettings
from sojourn.streams.monitoring.health import RETRY_SECONDS
from sojourn.streams.pipeline.agent import Agent
from sojourn.streams.waiting import first_of

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 64  # which bounds the memory that waits for the agent
_GATHER_SECONDS = 0.001

# Their messages can quote a record, and so a position.
for library in ("faust", "mode"):
    logging.getLogger(library).setLevel(logging.CRITICAL)


class _App(faust.App):
    logger = logging.getLogger("faust")

    class BootStrategy(base.BootStrategy):
        enable_kafka_producer = False
        enable_web = False

    async def on_first_start(self) -> None:
        """Faust would make folders here, for tables that we do not have."""


async def run_faust(agent: Agent, services: ServiceSettings, settings: WorkerSettings) -> None:
    """Run until cancelled. Faust gives up in some outages, and then a new application takes over.

    So does one after a rewind, since Faust drops every record below the highest offset that it has seen.
    """
    while True:
        await _wait_for_kafka(services)
        agent.rewound.clear()
        app = _build(agent, services, settings)
        try:
            await app.start()
            await first_of(app.wait_until_stopped(), agent.rewound.wait())
            reason = app.crash_reason
        except Exception as error:
            reason = error
        finally:
            await app.stop()
        if not agent.rewound.is_set():
            log.warning("Faust stopped (%s); starting it again", type(reason).__name__)
        await asyncio.sleep(RETRY_SECONDS)


async def _wait_for_kafka(services: ServiceSettings) -> None:
    """Faust prints a traceback each time that it starts without a broker."""
    while True:
        with suppress(Unreachable):  # the intake reports outages
            async with open_admin(services):
                return
        await asyncio.sleep(RETRY_SECONDS)


def _build(agent: Agent, services: ServiceSettings, settings: WorkerSettings) -> Any:
    app = _App(
        services.prefix,
        broker=[f"kafka://{broker}" for broker in services.kafka.split(",")],
        broker_credentials=_credentials(services),
        broker_heartbeat_interval=settings.session_seconds / 12,
        broker_max_poll_records=_RECORDS_AT_ONCE,
        broker_request_timeout=max(settings.session_seconds, 3 * TIMEOUT_SECONDS),
        broker_session_timeout=settings.session_seconds,
        consumer_auto_offset_reset="latest",
        consumer_metadata_max_age_ms=2000,  # or it waits five minutes for a topic that was missing
        env={},  # or it obeys bare variables, such as the WEB_PORT that Kubernetes may set
        stream_buffer_maxsize=_RECORDS_AT_ONCE,
        stream_recovery_delay=0,
        stream_wait_empty=False,
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )

    @app.agent(app.topic(services.topic(Topic.BY_USER), value_serializer="raw", acks=False))
    async def trajectories(stream: Any) -> None:
        records: list[Record] = []
        async for event in stream.events():
            one = event.message
            records.append(Record(one.partition, one.offset, one.value, one.key, one.timestamp))
            if stream.channel.empty():
                await asyncio.sleep(_GATHER_SECONDS)  # for the rest of this fetch
            if stream.channel.empty() or len(records) == _RECORDS_AT_ONCE:
                await agent.take(records)
                records = []

    async def assign(_app: Any, assigned: Any, **_: Any) -> None:
        partitions = frozenset(tp.partition for tp in assigned)
        log.info("partitions: %s", ", ".join(map(str, sorted(partitions))) or "none, standing by")
        agent.assign(partitions)

    app.on_partitions_assigned.connect(assign)  # type: ignore[arg-type]
    return app


def _credentials(services: ServiceSettings) -> Any:
    context = tls_context(services)
    if provider := token_provider(services):
        return OAuthCredentials(oauth_cb=provider, ssl_context=context)
    if not services.kafka_username:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=services.kafka_username,
        password=services.kafka_password,
        mechanism=services.kafka_mechanism,
        ssl_context=context,
    )
