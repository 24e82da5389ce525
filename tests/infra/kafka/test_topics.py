import asyncio
import re
from contextlib import suppress

import pytest
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.topic_settings import risks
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


def test_topics_made_by_hand_that_would_lose_records_are_refused_with_the_commands(services, prefix):
    settings = ServiceSettings(kafka=services.kafka, prefix=prefix)
    made = {topic: {"min.insync.replicas": "1"} for topic in Topic}
    made[Topic.CHECKINS] |= {"cleanup.policy": "compact"}
    made[Topic.BY_USER] |= {"max.message.bytes": "100000"}

    async def scenario():
        async with open_admin(settings) as admin, asyncio.timeout(60):
            await admin.create_topics(
                [NewTopic(settings.topic(topic), 1, 1, topic_configs=made[topic]) for topic in Topic]
            )
            with pytest.raises(SojournError) as refusal:
                await ensure_topics(settings, Topic)
            commands = dict(re.findall(r"--topic \S+\.(\S+) --add-config ([^;]+)", str(refusal.value)))
            assert commands.keys() == {"checkins", "homes", "by-user", "forgotten"}
            assert "cleanup.policy=compact" in commands["forgotten"]
            for topic, changes in commands.items():
                changed = dict(change.split("=") for change in changes.split(","))
                await admin.alter_configs(
                    [ConfigResource(ConfigResourceType.TOPIC, settings.topic(topic), changed)]
                )
            while True:
                with suppress(SojournError):  # until the broker has caught up with its controller
                    return await ensure_topics(settings, Topic)

    assert asyncio.run(scenario()) == dict.fromkeys(Topic, 1)


@pytest.mark.parametrize(
    ("found", "replicas", "brokers", "expected"),
    [
        ({"min.insync.replicas": "1"}, 1, 1, []),
        ({"min.insync.replicas": "2"}, 3, 3, []),
        ({"min.insync.replicas": "1"}, 1, 3, ["one replica"]),
        ({"min.insync.replicas": "1"}, 3, 3, ["min.insync.replicas=1"]),
        ({"unclean.leader.election.enable": "true"}, 2, 3, ["unclean.leader.election.enable=true"]),
    ],
)
def test_only_a_cluster_that_could_survive_a_broker_is_warned(found, replicas, brokers, expected):
    assert risks(found, replicas, brokers) == expected
