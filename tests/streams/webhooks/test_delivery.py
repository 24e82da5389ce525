"""Records go through real Kafka, and the ledger is in real Redis."""

import asyncio
import json
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from sojourn.infra.kafka.clients import open_consumer, open_producer
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.settings import ServiceSettings, WebhookSettings
from sojourn.streams.monitoring.health import Health
from sojourn.streams.webhooks import deliver_alerts
from sojourn.streams.webhooks.sender import Sender
from tests.junk import JUNK
from tests.receiver import SECRET, receiving
from tests.records import gap_record, prediction_record
from tests.services.local import LocalRedis, free_port
from tests.services.waiting import wait_until
from tests.streams.live.administration import administer, delete_topics

RECENT = int(time.time()) - 12 * 3600


@pytest.fixture
def settings(services, prefix):
    settings = ServiceSettings(kafka=services.kafka, redis=services.redis, prefix=prefix, partitions=3)
    asyncio.run(ensure_topics(settings, [Topic.GAPS, Topic.PREDICTIONS, Topic.REJECTED]))
    return settings


@pytest.fixture
def server():
    with receiving() as receiver:
        yield receiver


@contextmanager
def delivering(settings, url, **options):
    """One worker's share of the delivery, on a loop of its own."""
    webhook = WebhookSettings(webhook_url=url, webhook_secret=SECRET, **options)
    health = Health(["webhooks"], stall_seconds=60)
    loop = asyncio.new_event_loop()
    task = loop.create_task(deliver_alerts(settings, webhook, ForgottenUsers(), health))

    def run():
        with suppress(asyncio.CancelledError):
            loop.run_until_complete(task)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield health
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
        loop.close()


def gap(user, minute, **fields):
    closed = datetime.fromtimestamp(RECENT + 60 * minute, UTC).strftime("%FT%TZ")
    return gap_record(f"{user}-{minute}", user, closed) | fields


def retracted(record):
    return record | {"status": "retracted"}


def prediction(record):
    return prediction_record(record["id"], record["user_id"])


def produce(settings, topic, records):
    async def run():
        async with open_producer(settings) as producer:
            users = [record["user_id"] for record in records]
            await producer.send_keyed(topic, users, [json.dumps(record).encode() for record in records])

    asyncio.run(run())


def publish(settings, *gaps):
    produce(settings, Topic.GAPS, gaps)
    produce(settings, Topic.PREDICTIONS, [prediction(one) for one in gaps if one["status"] == "open"])


def ids_through(server, last):
    """All that the receiver has taken, once it has this message. A user's messages keep their order."""
    wait_until(lambda: last in [post.id for post in server.taken()], last, seconds=60)
    return [post.id for post in server.taken()]


def test_a_receiver_that_is_down_and_then_fails_gets_every_alert_signed_and_in_order(settings, caplog):
    gaps = [gap(f"user{user}", minute) for minute in range(30) for user in range(10)]
    publish(settings, *gaps)
    port = free_port()
    with delivering(settings, f"http://127.0.0.1:{port}/hook"):
        wait_until(lambda: "ClientConnectorError" in caplog.text, "a refused connection")
        with receiving(port) as server:
            server.answer = lambda message: (503 if len(server.posts) in (0, 1, 2, 100) else 204, {})
            wait_until(lambda: len(server.taken()) == len(gaps), "every alert")

    assert {post.status for post in server.posts} == {503, 204}
    delivered = sorted(
        (post.message["data"] for post in server.taken()), key=lambda data: data["gap"]["user_id"]
    )
    by_user = sorted(gaps, key=lambda record: record["user_id"])
    assert delivered == [{"gap": record, "prediction": prediction(record)} for record in by_user]


def test_only_alerts_over_the_threshold_are_sent_and_a_repeat_is_not(settings, server):
    first, weak, plain, last = (
        gap("a", 1),
        gap("a", 2, probability=0.5),
        gap("a", 3, alert=False),
        gap("a", 4),
    )
    publish(settings, first, weak, plain, first, weak, plain, {"user_id": "a", "status": "garbled"}, last)
    with delivering(settings, server.url, webhook_threshold=0.6):
        assert ids_through(server, "alert_a-4") == ["alert_a-1", "alert_a-4"]


def counted(outcome):
    return REGISTRY.get_sample_value("sojourn_webhooks_total", {"outcome": outcome})


def test_records_that_are_no_gaps_or_predictions_are_skipped_and_counted(settings, server):
    async def write_junk():
        async with open_producer(settings) as producer:
            for topic in (Topic.GAPS, Topic.PREDICTIONS):
                for partition in range(3):
                    await producer.send(topic, partition, [b"key"] * len(junk), junk)

    whole = json.dumps(gap("a", 0, note="NOTE")).encode()
    junk = [*JUNK, whole.replace(b"NOTE", b"\xff"), json.dumps(gap("a", 0, id="a\nb")).encode()]
    before = counted("invalid")
    asyncio.run(write_junk())
    publish(settings, gap("a", 1))
    with delivering(settings, server.url):
        assert ids_through(server, "alert_a-1") == ["alert_a-1"]
        wait_until(lambda: counted("invalid") == before + 3 * len(junk), "each to be counted")


def test_a_gap_that_closed_over_a_day_ago_is_not_sent_unless_the_setting_allows(settings, server):
    before = counted("historical")
    publish(settings, gap("a", -13 * 60), gap("a", -11 * 60))
    with delivering(settings, server.url):
        assert ids_through(server, "alert_a--660") == ["alert_a--660"]
    assert counted("historical") == before + 1

    publish(settings, gap("a", -14 * 60))
    with delivering(settings, server.url, webhook_max_age_hours=27):
        ids_through(server, "alert_a--840")


def test_an_alert_that_grows_old_while_it_waits_is_counted_and_a_retraction_is_still_sent(settings, server):
    before = counted("expired")
    publish(settings, gap("a", 1))
    with delivering(settings, server.url):
        publish(settings, gap("a", 2))
        ids_through(server, "alert_a-2")  # so the first is in the ledger
    server.answer = lambda message: (503 if message["type"] == "gap.alert" else 204, {})
    publish(settings, gap("a", 3), retracted(gap("a", 1)))
    age_hours = (time.time() - RECENT - 3 * 60) / 3600
    with delivering(settings, server.url, webhook_max_age_hours=age_hours + 1 / 3600):
        assert "alert_a-3" not in ids_through(server, "retraction_a-1")
    assert counted("expired") > before


def test_the_cooldown_outlives_a_restart_and_a_retraction_lifts_it(settings, server):
    publish(settings, gap("a", 100), gap("a", 110))
    with delivering(settings, server.url, webhook_cooldown_minutes=60):
        ids_through(server, "alert_a-100")
        publish(settings, gap("a", 500))
        ids_through(server, "alert_a-500")  # so the first is in the ledger, and not merely received
    unsent, sent = retracted(gap("a", 110)), retracted(gap("a", 100))
    publish(settings, gap("a", 159), gap("a", 41), unsent, sent, sent, gap("a", 100), gap("a", 90))
    with delivering(settings, server.url, webhook_cooldown_minutes=60):
        taken = [one for one in ids_through(server, "alert_a-90") if one != "alert_a-500"]
    assert taken == ["alert_a-100", "retraction_a-100", "alert_a-90"]


def test_a_refused_alert_goes_to_rejected_and_the_next_goes_through(settings, server):
    async def first_rejected():
        async with open_consumer(settings, Topic.REJECTED) as consumer:
            return json.loads((await asyncio.wait_for(consumer.getone(), 30)).value)

    server.answer = lambda message: (422 if message["data"]["gap"]["id"] == "a-1" else 204, {})
    publish(settings, gap("a", 1), gap("a", 2))
    with delivering(settings, server.url, webhook_cooldown_minutes=60):
        assert ids_through(server, "alert_a-2") == ["alert_a-2"]
    rejected = asyncio.run(first_rejected())
    assert rejected["reason"] == "the webhook refused it with status 422"
    assert rejected["source"].startswith(settings.topic(Topic.GAPS))
    assert json.loads(rejected["raw"]) == server.posts[0].message


def test_an_alert_waits_for_a_prediction_that_comes_later(settings, server):
    publish(settings, gap("a", 1))
    produce(settings, Topic.GAPS, [gap("a", 2)])
    with delivering(settings, server.url):
        ids_through(server, "alert_a-1")
        publish(settings, gap("a", 2), gap("a", 3))
        assert ids_through(server, "alert_a-3") == ["alert_a-1", "alert_a-2", "alert_a-3"]
    assert server.posts[1].message["data"]["prediction"] == prediction(gap("a", 2))


def test_an_alert_whose_prediction_never_comes_is_sent_alone(settings, server, monkeypatch):
    monkeypatch.setattr("sojourn.streams.webhooks.pairing._MAX_WAIT_SECONDS", 0)
    produce(settings, Topic.GAPS, [gap("a", 1)])
    publish(settings, gap("a", 2))
    with delivering(settings, server.url):
        ids_through(server, "alert_a-2")
    assert [post.message["data"]["prediction"] for post in server.posts] == [None, prediction(gap("a", 2))]


def test_workers_that_join_and_leave_lose_no_alert(settings, server):
    def publish_and_await(minute):
        publish(settings, *(gap(f"user{user}", minute) for user in range(20)))
        expected = {f"alert_user{user}-{earlier}" for user in range(20) for earlier in range(minute + 1)}
        wait_until(lambda: {post.id for post in server.taken()} == expected, f"round {minute}")

    with delivering(settings, server.url):
        publish_and_await(0)
        server.answer = lambda message: (503, {})
        with delivering(settings, server.url + "/second"):
            publish(settings, *(gap(f"user{user}", 1) for user in range(20)))
            wait_until(lambda: server.posts[-1].path.endswith("second"), "the second worker to get a share")
        server.answer = lambda message: (204, {})
        publish_and_await(2)
    assert all(post.message["data"]["prediction"] for post in server.posts)


def test_a_gaps_topic_that_was_replaced_and_has_grown_past_the_offset_is_read_again(settings, server):
    def committed():
        return administer(operator, "list_consumer_group_offsets", f"{settings.prefix}.webhooks")

    operator = SimpleNamespace(settings=settings, prefix=settings.prefix)
    publish(settings, gap("a", 1), gap("a", 2))
    with delivering(settings, server.url):
        old = wait_until(
            lambda: {at: one for at, one in committed().items() if one.offset == 2 and one.metadata},
            "a commit",
        )
    delete_topics(operator, [Topic.GAPS, Topic.PREDICTIONS])
    asyncio.run(ensure_topics(settings, [Topic.GAPS, Topic.PREDICTIONS]))
    publish(settings, gap("a", 1), gap("a", 3), gap("a", 4))

    async def restore_offsets():  # a deletion drops them, but a log that loses its tail does not
        async with open_consumer(settings, group_id=f"{settings.prefix}.webhooks") as consumer:
            consumer.assign(list(old))
            await consumer.commit(old)

    asyncio.run(restore_offsets())
    with delivering(settings, server.url):
        wait_until(lambda: len({post.id for post in server.taken()}) == 4, "every alert", seconds=60)
    assert [post.id for post in server.taken()].count("alert_a-1") == 1
    assert all(post.message["data"]["prediction"] for post in server.posts)


def test_delivery_resumes_after_redis_has_been_away(settings, server):
    with LocalRedis() as redis:
        settings = ServiceSettings(kafka=settings.kafka, redis=redis.url, prefix=settings.prefix)
        with delivering(settings, server.url) as health:
            publish(settings, gap("a", 1))
            ids_through(server, "alert_a-1")
            redis.kill()
            publish(settings, gap("a", 2))
            wait_until(lambda: "cannot use Redis" in str(health.problems()), "the outage to be noticed")
            redis.start()
            assert set(ids_through(server, "alert_a-2")) == {"alert_a-1", "alert_a-2"}
            wait_until(lambda: not health.problems(), "health to return")


def test_a_sender_that_swallows_a_cancellation_is_still_stopped(settings, server, monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    async def stubborn(_sender):
        started.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            stopped.set()
            raise

    monkeypatch.setattr(Sender, "run", stubborn)
    with delivering(settings, server.url):
        wait_until(started.is_set, "a sender")
    assert stopped.is_set()
