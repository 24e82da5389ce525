import asyncio

import redis
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import NewTopic

from sojourn.infra.kafka.topics import open_admin
from sojourn.infra.settings import ServiceSettings


def test_a_record_passes_through_kafka_and_redis_answers(services, prefix):
    async def round_trip():
        async with open_admin(ServiceSettings(kafka=services.kafka)) as admin:
            await admin.create_topics([NewTopic(prefix, 1, 1)])
        async with AIOKafkaProducer(bootstrap_servers=services.kafka) as producer:
            await producer.send_and_wait(prefix, b"hello")
        options = {"bootstrap_servers": services.kafka, "group_id": prefix, "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(prefix, **options) as consumer:
            return (await consumer.getone()).value

    assert asyncio.run(round_trip()) == b"hello"
    assert redis.from_url(services.redis).ping()
