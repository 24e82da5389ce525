"""Finds the prediction that goes with a gap."""

import math
import time

from aiokafka import AIOKafkaConsumer, TopicPartition

from sojourn.infra.kafka.outputs import decode_or_none
from sojourn.infra.records.schemas import Prediction

# A worker that dies between the two records leaves the prediction in its outbox, for the next owner.
_MAX_WAIT_SECONDS = 120.0


class PredictionCursor:
    """Predictions come in the order of their gaps, so one that moves only forwards meets each in turn."""

    def __init__(self, consumer: AIOKafkaConsumer, partition: TopicPartition) -> None:
        self._consumer = consumer
        self._partition = partition
        self._opened = time.time()

    async def find(self, gap_id: str, published: float) -> bytes | None:
        """The prediction's record. None if it has expired or was never written; the cursor then stays."""
        consumer, partition = self._consumer, self._partition
        start, end = await consumer.position(partition), math.inf
        while await consumer.position(partition) < end:
            fetched = await consumer.getmany(partition, timeout_ms=500, max_records=1)
            for record in fetched.get(partition, ()):
                prediction = decode_or_none(record.value, Prediction)
                if prediction and prediction.gap_id == gap_id:
                    return bytes(record.value)
            if end == math.inf and time.time() > max(published, self._opened) + _MAX_WAIT_SECONDS:
                end = (await consumer.end_offsets([partition]))[partition]
        consumer.seek(partition, start)
        return None
