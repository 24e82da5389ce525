"""`sojourn tail` leaves out forgotten users, though Kafka still has their records."""

import asyncio
import json
import time

from sojourn.infra.kafka.tail import tail_topic
from sojourn.infra.kafka.topics import Topic
from tests.services.waiting import wait_until
from tests.streams.live.deployment import START, wander

USER = "zoé b"
PUBLIC = (Topic.CHECKINS, Topic.FRIENDS, Topic.GAPS, Topic.PREDICTIONS, Topic.HOMES, Topic.REJECTED)


def tail(live, topic):
    async def lines():
        return b"".join([part async for part in tail_topic(live.settings, topic, new=False, follow=False)])

    return asyncio.run(lines()).decode().splitlines()


def theirs(lines):
    return [line for line in lines if "zo" in line]


def test_no_topic_shows_a_forgotten_user_until_they_start_a_new_trajectory(live):
    live.send(wander(200, users=4) + [(USER, START + 9000 * n, f"v{n % 3}") for n in range(20)])
    live.produce(
        Topic.FRIENDS, [json.dumps({"user_id": "u1", "friend_id": x}).encode() for x in (USER, "u2")]
    )
    for user in (USER, "u1"):
        bad = [json.dumps({"user_id": user, "lat": 48.85}), f"{user},yesterday,48.85,2.35"]
        live.produce(Topic.CHECKINS, [record.encode() for record in bad])
    refitter = live.start_worker(refit_seconds=0.5)
    wait_until(lambda: live.settle().homes == 5, "the homes", seconds=300)
    live.settle()
    refitter.kill()
    before = {topic: tail(live, topic) for topic in PUBLIC}
    assert all(map(theirs, before.values()))

    assert live.run("forget", USER).returncode == 0
    for topic, lines in before.items():
        tombstones = [f'{{"user_id":"{USER}","deleted":true}}'] * (topic == Topic.HOMES)
        assert sorted(tail(live, topic)) == sorted([x for x in lines if not theirs([x])] + tombstones)

    live.send([(USER, int(time.time()) + seconds, "v1") for seconds in (60, 9000)])
    live.start_worker()
    live.settle()
    assert [len(theirs(tail(live, topic))) for topic in (Topic.CHECKINS, Topic.GAPS)] == [2, 1]
