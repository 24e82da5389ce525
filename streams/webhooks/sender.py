"""Sends one partition's alerts and retractions to the receiver, in order."""

import asyncio
import logging
import time
from typing import Any, NamedTuple

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from sojourn.infra.kafka.clients import Producer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.marks import Mark
from sojourn.infra.kafka.outputs import decode_or_none, is_forgotten, source_of
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import Gap, Rejected, WebhookData, WebhookMessage
from sojourn.infra.redis.connection import Store
from sojourn.infra.settings import WebhookSettings
from sojourn.infra.webhooks.ledger import DeliveryState, Ledger, ledger_of
from sojourn.infra.webhooks.receiver import MessageRejected, Receiver
from sojourn.streams.webhooks.metrics import MESSAGES, Outcome
from sojourn.streams.webhooks.pairing import PredictionCursor

log = logging.getLogger(__name__)

_GAPS_AT_ONCE = 200


class SenderContext(NamedTuple):
    """What the senders of one worker share."""

    settings: WebhookSettings
    consumer: AIOKafkaConsumer
    producer: Producer
    store: Store
    receiver: Receiver
    forgotten: ForgottenUsers


class Sender:
    def __init__(self, context: SenderContext, partition: int) -> None:
        self._context = context
        self.gaps, self.predictions = (
            TopicPartition(context.store.settings.topic(topic), partition)
            for topic in (Topic.GAPS, Topic.PREDICTIONS)
        )
        self._cursor = PredictionCursor(context.consumer, self.predictions)
        self.offsets: dict[TopicPartition, int] = {}  # the receiver has had everything before these
        self.mark: Mark | None = None  # of the last gap that is done

    async def run(self) -> None:
        consumer = self._context.consumer
        while True:
            await self._advance(await consumer.position(self.gaps))
            fetched = await consumer.getmany(self.gaps, timeout_ms=1000, max_records=_GAPS_AT_ONCE)
            for record in fetched.get(self.gaps, ()):
                if outcome := await self._deliver(record):
                    MESSAGES.labels(outcome).inc()
                await self._advance(record.offset + 1)
                self.mark = Mark.of(self.gaps, record.offset, record.value)
            await asyncio.sleep(0)  # skipping fetched records waits for nothing, and would hold the loop

    async def _advance(self, offset: int) -> None:
        predictions = await self._context.consumer.position(self.predictions)
        self.offsets = {self.gaps: offset, self.predictions: predictions}

    async def _deliver(self, record: ConsumerRecord) -> Outcome | None:
        """None for a gap that calls for no message."""
        if not (gap := decode_or_none(record.value, Gap)):
            log.warning("The webhook skips a record that is no gap (%s)", source_of(record))
            return Outcome.INVALID
        if gap.status == "retracted":
            return await self._retract(gap, record)
        if not gap.alert or gap.probability < self._context.settings.webhook_threshold:
            return None
        if self._too_old(gap, _published(record)):
            return Outcome.HISTORICAL
        return await self._alert(gap, record)

    async def _alert(self, gap: Gap, record: ConsumerRecord) -> Outcome | None:
        ledger = await ledger_of(self._context.store, gap.user_id)
        if await ledger.state_of(gap.id) is not DeliveryState.UNSENT:
            return None
        if await ledger.sent_near(gap.closed, 60 * self._context.settings.webhook_cooldown_minutes):
            return Outcome.COOLDOWN
        prediction = await self._cursor.find(gap.id, _published(record))
        outcome = await self._send(
            "alert", gap, record, ledger, prediction=msgspec.Raw(prediction or b"null")
        )
        # Whoever was forgotten during the POST gets no new ledger.
        if outcome is Outcome.DELIVERED and not await self._forgotten(gap, record, ledger):
            await ledger.mark_sent(gap.id, gap.closed)
        return outcome

    async def _retract(self, gap: Gap, record: ConsumerRecord) -> Outcome | None:
        ledger = await ledger_of(self._context.store, gap.user_id)
        if await ledger.state_of(gap.id) is not DeliveryState.SENT:
            return None
        outcome = await self._send("retraction", gap, record, ledger)
        if outcome is Outcome.DELIVERED and not await self._forgotten(gap, record, ledger):
            await ledger.mark_closed(gap.id)
        return outcome

    async def _send(
        self, kind: str, gap: Gap, record: ConsumerRecord, ledger: Ledger, **more: msgspec.Raw
    ) -> Outcome:
        """What the receiver refuses goes to the rejected topic."""

        def expired() -> bool:  # a retraction never is, or the receiver would keep a false alert
            return kind == "alert" and self._too_old(gap, time.time())

        async def withdrawn() -> bool:
            return expired() or await self._forgotten(gap, record, ledger)

        # The records go out as they are on the topics, with any field that a later release has added.
        records: dict[str, Any] = {"gap": msgspec.Raw(record.value), **more}
        message = WebhookMessage(
            type="gap.alert" if kind == "alert" else "gap.retraction",
            timestamp=gap.closing.timestamp,
            data=WebhookData(**records),
        )
        body = msgspec.json.encode(message)
        try:
            if await self._context.receiver.send(f"{kind}_{gap.id}", body, withdrawn):
                return Outcome.DELIVERED
        except MessageRejected as refusal:
            log.warning("A message is rejected: %s (%s)", refusal, source_of(record))
            rejected = Rejected(reason=str(refusal), source=source_of(record), raw=body.decode())
            await self._context.producer.send_keyed(
                Topic.REJECTED, [gap.user_id], [msgspec.json.encode(rejected)]
            )
            await ledger.mark_closed(gap.id)
            return Outcome.REFUSED
        if expired():
            log.warning("An alert has waited too long to be sent (%s)", source_of(record))
            return Outcome.EXPIRED
        return Outcome.FORGOTTEN

    def _too_old(self, gap: Gap, now: float) -> bool:
        return now - gap.closed > 3600 * self._context.settings.webhook_max_age_hours

    async def _forgotten(self, gap: Gap, record: ConsumerRecord, ledger: Ledger) -> bool:
        """Redis knows at once, but its marker can be lost or expire. Kafka's list is kept for good."""
        return is_forgotten(gap, self._context.forgotten) or await ledger.forgotten_since(_published(record))


def _published(record: ConsumerRecord) -> float:
    return float(record.timestamp / 1000)
