import asyncio

import pytest

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import WebhookSettings
from sojourn.infra.webhooks.receiver import MessageRejected, open_receiver, seconds_to_wait
from tests.receiver import SECRET, receiving
from tests.services.local import free_port


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("sojourn.infra.webhooks.receiver._FIRST_PAUSE_SECONDS", 0.01)


@pytest.fixture
def server():
    with receiving() as receiver:
        yield receiver


def answer_in_turn(server, *answers):
    remaining = iter(answers)
    server.answer = lambda message: next(remaining, (204, {}))


def opened(url):
    return open_receiver(WebhookSettings(webhook_url=url, webhook_secret=SECRET), on_failure=lambda: None)


async def never():
    return False


async def problem_of(receiver):
    async with asyncio.timeout(60):
        while not receiver.problem():
            await asyncio.sleep(0.01)
    return receiver.problem()


def send(url, attempts=10):
    """The message is withdrawn after this many attempts."""
    turns = iter(range(attempts))

    async def withdrawn():
        return next(turns, None) is None

    async def run():
        async with opened(url) as receiver:
            return await receiver.send("alert_1", '{"user_id":"Zoë"}'.encode(), withdrawn)

    return asyncio.run(run())


@pytest.mark.parametrize("status", [400, 401, 404, 409, 413, 429, 500, 503])
def test_a_failure_is_tried_again_with_the_same_id(server, status):
    answer_in_turn(server, (status, {}), (status, {}))
    assert send(server.url)
    assert [post.status for post in server.posts] == [status, status, 204]
    assert {post.id for post in server.posts} == {"alert_1"}


def test_422_sets_a_message_aside_and_is_a_problem_while_every_message_gets_it(server):
    async def run():
        async with opened(server.url) as receiver:
            problems = []
            for _ in range(3):
                with pytest.raises(MessageRejected, match="422"):
                    await receiver.send("alert_1", b"{}", never)
                problems.append(receiver.problem())
            await receiver.send("alert_2", b"{}", never)
            return [*problems, receiver.problem()]

    answer_in_turn(server, *[(422, {})] * 3)
    assert asyncio.run(run()) == [None, None, "the receiver refuses every message (status 422)", None]


@pytest.mark.parametrize(
    ("answer", "named"), [((410, {}), "410 Gone"), ((429, {"retry-after": "900"}), "Retry-After")]
)
def test_an_answer_that_stops_delivery_holds_back_other_messages_and_is_named(server, answer, named):
    async def run():
        async with opened(server.url) as receiver:
            first = asyncio.create_task(receiver.send("alert_1", b"{}", never))
            assert named in await problem_of(receiver)
            second = asyncio.create_task(receiver.send("alert_2", b"{}", never))
            sent, _ = await asyncio.wait([first, second], timeout=0.5)
            assert not sent

    answer_in_turn(server, answer)
    asyncio.run(run())
    assert len(server.posts) == 1


def test_a_redirect_is_not_followed(server):
    answer_in_turn(server, (307, {"location": "/elsewhere"}))
    assert send(server.url)
    assert [post.path for post in server.posts] == ["/hook", "/hook"]


def test_retry_after_delays_the_next_attempt(server):
    answer_in_turn(server, (429, {"retry-after": "1"}))
    assert send(server.url)
    assert server.posts[1].time - server.posts[0].time >= 1


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:02:10 GMT", 30),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("9" * 400, 3600),
        ("-5", 0),
        ("nan", 0),
        ("", 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_retry_after_is_seconds_or_a_date_and_at_most_an_hour(header, seconds):
    assert seconds_to_wait(header, now=100) == seconds


def test_a_dead_receiver_is_logged_without_its_url(caplog):
    assert not send(f"http://user:hush@127.0.0.1:{free_port()}/hush?key=hush", attempts=2)
    assert caplog.text.count("ClientConnectorError") == 2
    assert "hush" not in caplog.text


@pytest.mark.parametrize(
    ("url", "secret", "flag"),
    [
        ("127.0.0.1/hush", SECRET, "--webhook-url"),
        ("http://127.0.0.1:hush/", SECRET, "--webhook-url"),
        ("http://127.0.0.1/hush", "", "--webhook-secret"),
        ("http://127.0.0.1/hush", "whsec_hush", "--webhook-secret"),
        ("http://127.0.0.1/hush", "hush, this is long enough but it is not base64", "--webhook-secret"),
    ],
)
def test_bad_settings_name_the_flag_and_not_the_value(url, secret, flag):
    with pytest.raises(SojournError, match=flag) as error:
        WebhookSettings(webhook_url=url, webhook_secret=secret)
    assert "hush" not in str(error.value)
