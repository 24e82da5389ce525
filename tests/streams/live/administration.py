"""What an operator does to a deployment's topics."""

import asyncio

from aiokafka import TopicPartition
from aiokafka.admin import NewPartitions, NewTopic, RecordsToDelete

from sojourn.infra.kafka.topics import open_admin
from tests.services.waiting import wait_until


def administer(live, method, *arguments):
    async def call():
        async with open_admin(live.settings) as admin:
            return await getattr(admin, method)(*arguments)

    return asyncio.run(call())


def topics_of(live):
    names = administer(live, "list_topics")
    return {name.removeprefix(f"{live.prefix}.") for name in names if name.startswith(f"{live.prefix}.")}


def create_topics(live, topics, partitions=4, settings=None):
    requests = [NewTopic(live.settings.topic(one), partitions, 1, topic_configs=settings) for one in topics]
    administer(live, "create_topics", requests)
    wait_until(lambda: topics_of(live) >= set(topics), "the topics to appear")


def delete_topics(live, topics):
    administer(live, "delete_topics", list(map(live.settings.topic, topics)))
    wait_until(lambda: not topics_of(live) & set(topics), "the topics to go")


def add_partitions(live, topic, total):
    name = live.settings.topic(topic)
    administer(live, "create_partitions", {name: NewPartitions(total)})
    wait_until(lambda: len(administer(live, "describe_topics", [name])[0]["partitions"]) == total, "them")


def expire(live, topic, partitions=4):
    """All that the topic holds."""
    places = [TopicPartition(live.settings.topic(topic), number) for number in range(partitions)]
    administer(live, "delete_records", dict.fromkeys(places, RecordsToDelete(-1)))
