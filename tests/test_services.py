import asyncio

import redis
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


def test_a_record_passes_through_kafka_and_redis_answers(services, prefix):
    async def round_trip():
        async with AIOKafkaProducer(bootstrap_servers=services.kafka) as producer:
            await producer.send_and_wait(prefix, b"hello")
        options = {"bootstrap_servers": services.kafka, "group_id": prefix, "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(prefix, **options) as consumer:
            return (await consumer.getone()).value

    assert asyncio.run(round_trip()) == b"hello"
    assert redis.from_url(services.redis).ping()
