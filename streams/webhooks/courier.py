"""Carries one partition's alerts and retractions to the receiver, in order."""

import logging
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError

from sojourn.infra.ids import keys_of
from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.forgotten import Forgotten
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import WebhookSettings
from sojourn.infra.store.connection import Store
from sojourn.infra.webhooks.ledger import Ledger, Standing, ledger_of
from sojourn.infra.webhooks.receiver import Receiver, Refused
from sojourn.streams.webhooks.pairing import PredictionCursor

log = logging.getLogger(__name__)

_GAPS_PER_COMMIT = 200


class Route(NamedTuple):
    """What the couriers of one worker share."""

    settings: WebhookSettings
    consumer: AIOKafkaConsumer
    producer: Producer
    store: Store
    receiver: Receiver
    forgotten: Forgotten


class _End(msgspec.Struct):
    timestamp: datetime


class _Gap(msgspec.Struct):
    id: str
    user_id: str
    to: _End
    probability: float
    alert: bool
    status: str


class Courier:
    def __init__(self, route: Route, partition: int) -> None:
        self._route = route
        self._gaps, self._predictions = (
            TopicPartition(route.store.settings.topic(topic), partition)
            for topic in (Topic.GAPS, Topic.PREDICTIONS)
        )
        self._cursor = PredictionCursor(route.consumer, self._predictions)

    async def run(self) -> None:
        """An offset is committed only once the receiver has had everything before it."""
        consumer = self._route.consumer
        while True:
            fetched = await consumer.getmany(self._gaps, timeout_ms=1000, max_records=_GAPS_PER_COMMIT)
            for record in fetched.get(self._gaps, ()):
                await self._carry(record)
            if fetched:
                offsets = {place: await consumer.position(place) for place in (self._gaps, self._predictions)}
                with suppress(CommitFailedError):  # in a rebalance; the ledger keeps repeats back
                    await consumer.commit(offsets)

    async def _carry(self, record: ConsumerRecord) -> None:
        try:
            gap = msgspec.json.decode(record.value or b"", type=_Gap)
        except msgspec.DecodeError:
            log.warning("The webhook skips a record that is no gap (%s)", _source(record))
            return
        if gap.status == "retracted":
            await self._retract(gap, record)
        elif gap.alert and gap.probability >= self._route.settings.webhook_threshold:
            await self._alert(gap, record)

    async def _alert(self, gap: _Gap, record: ConsumerRecord) -> None:
        ledger = await ledger_of(self._route.store, gap.user_id)
        closed, cooldown = gap.to.timestamp.timestamp(), 60 * self._route.settings.webhook_cooldown_minutes
        if await ledger.standing(gap.id) is not Standing.UNSENT or await ledger.sent_near(closed, cooldown):
            return
        prediction = await self._cursor.find(gap.id, _published(record))
        if await self._send("alert", gap, record, ledger, prediction=msgspec.Raw(prediction or b"null")):
            await ledger.mark_sent(gap.id, closed)

    async def _retract(self, gap: _Gap, record: ConsumerRecord) -> None:
        ledger = await ledger_of(self._route.store, gap.user_id)
        if await ledger.standing(gap.id) is not Standing.SENT:
            return
        if await self._send("retraction", gap, record, ledger):
            await ledger.mark_closed(gap.id)

    async def _send(
        self, kind: str, gap: _Gap, record: ConsumerRecord, ledger: Ledger, **more: msgspec.Raw
    ) -> bool:
        """Whether the receiver took it. What it refuses goes to the rejected topic."""
        data = {"gap": msgspec.Raw(record.value), **more}
        body = msgspec.json.encode({"type": f"gap.{kind}", "timestamp": gap.to.timestamp, "data": data})
        forgotten = partial(self._forgotten, gap, record, ledger)
        try:
            return await self._route.receiver.send(f"{kind}_{gap.id}", body, withdrawn=forgotten)
        except Refused as refusal:
            log.warning("A message is rejected: %s (%s)", refusal, _source(record))
            rejected = {"reason": str(refusal), "source": _source(record), "raw": body.decode()}
            await self._route.producer.send_keyed(
                Topic.REJECTED, [gap.user_id], [msgspec.json.encode(rejected)]
            )
            await ledger.mark_closed(gap.id)
            return False

    async def _forgotten(self, gap: _Gap, record: ConsumerRecord, ledger: Ledger) -> bool:
        """Redis knows at once, but its marker can be lost or expire. Kafka's list is kept for good."""
        closed = np.array([gap.to.timestamp.timestamp()], np.int64)
        listed = self._route.forgotten.covers(keys_of([gap.user_id]), closed).item()
        return listed or await ledger.forgotten_since(_published(record))


def _published(record: ConsumerRecord) -> float:
    return float(record.timestamp / 1000)


def _source(record: ConsumerRecord) -> str:
    return f"{record.topic}, partition {record.partition}, offset {record.offset}"
