import asyncio

from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from sojourn.infra.kafka.topics import Topic, count_partitions, ensure_topics, open_admin
from sojourn.infra.settings import ServiceSettings


def test_new_and_bare_topics_get_our_retention_and_an_operators_own_and_an_inputs_are_kept(services, prefix):
    settings = ServiceSettings(kafka=services.kafka, prefix=prefix, topic_days=2)

    async def configuration(admin, topic):
        [response] = await admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, settings.topic(topic))]
        )
        return {name: value for name, value, *_ in response.resources[0][-1]}

    async def scenario():
        async with open_admin(settings) as admin, asyncio.timeout(60):
            own = NewTopic(settings.topic(Topic.GAPS), 3, 1, topic_configs={"retention.ms": "5000"})
            bare = [NewTopic(settings.topic(topic), 1, 1) for topic in (Topic.FRIENDS, Topic.HOMES)]
            await admin.create_topics([own, *bare])
            await count_partitions(admin, settings.topic(Topic.HOMES))
            partitions = await ensure_topics(settings, Topic)
            assert [partitions[topic] for topic in (Topic.GAPS, Topic.HOMES, Topic.CHECKINS)] == [3, 1, 8]
            while (await configuration(admin, Topic.HOMES))["cleanup.policy"] != "compact":
                await asyncio.sleep(0.05)
            assert (await configuration(admin, Topic.GAPS))["retention.ms"] == "5000"
            assert (await configuration(admin, Topic.CHECKINS))["retention.ms"] == str(2 * 86_400_000)
            assert (await configuration(admin, Topic.FRIENDS))["retention.ms"] != str(2 * 86_400_000)

    asyncio.run(scenario())
