import asyncio
import json
import math
import re
import socket
import subprocess
from itertools import pairwise

import httpx
import pytest

from docs.generate import FOLDER as DOCS
from sojourn.cli.main import main
from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import DEFAULT_PARTITIONS, Topic
from sojourn.infra.settings import ServiceSettings
from sojourn.web.server import live_page
from tests.junk import JUNK
from tests.records import gap_record
from tests.services.local import LocalRedis
from tests.services.waiting import wait_until
from tests.sojourn.web.serving import (
    BEGINNING,
    MARKUP,
    checkin,
    events_after,
    events_in,
    routine,
    running,
    serving,
)

TOKEN = "a-token-that-the-operator-chose"


def every_page(site, path, **query):
    page = site.get(path, **query)
    yield from page["items"]
    while page["next"]:
        page = site.get(path, **query, cursor=page["next"])
        yield from page["items"]


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "Bearer é".encode(), "Basic YTpi"])
def test_every_data_route_answers_401_without_the_token(site, authorization):
    described = site.get("/openapi.json")["paths"]
    routes = [(method, path) for path in described.keys() - {"/healthz"} for method in described[path]]
    routes += [("get", route.path) for route in live_page.router.routes]
    assert len(routes) == 13
    headers = {"Authorization": authorization} if authorization else {}
    with httpx.Client(base_url=site.address, headers=headers, trust_env=False) as stranger:
        assert {route: stranger.request(*route).status_code for route in routes} == dict.fromkeys(routes, 401)
        assert [stranger.get(path).status_code for path in ("/", "/healthz", "/docs")] == [200, 200, 404]


def test_openapi_has_the_records_of_the_docs_and_every_schema_that_it_refers_to(site):
    text = site.client.get("/openapi.json").text
    described = json.loads(text.replace("#/components/schemas/", "#/$defs/"))
    schemas = described["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', text)) <= schemas.keys()
    documented = json.loads((DOCS / "records.schema.json").read_text())["$defs"]
    for name in ("CheckIn", "Gap", "Home", "Prediction", "WebhookMessage"):
        assert schemas[name] == documented[name]
    home = described["paths"]["/v1/home"]["get"]["responses"]["200"]
    assert home["content"]["application/json"]["schema"] == {"$ref": "#/$defs/Home"}


@pytest.mark.parametrize("text", ["a/b", "..", "100%2F", "x?y#z&w= +", MARKUP, "José 東京", "007", "a\nb"])
def test_any_id_works_in_every_route(site, text):
    site.add([checkin(text, 0, "first"), checkin(text, 5, text)])
    assert [item["venue_id"] for item in site.get("/v1/trajectory", user_id=text)["items"]] == [text, "first"]
    assert [gap["user_id"] for gap in site.get("/v1/gaps", user_id=text)["items"]] == [text]
    assert site.get("/v1/exposure", user_id=text)["user_id"] == text
    assert site.get("/v1/venue", venue_id=text) == {"venue_id": text, "checkins": 1, "visitors": 1}

    assert site.client.delete("/v1/user", params={"user_id": text}).json() == {"user_id": text, "checkins": 2}
    for path in ("/v1/trajectory", "/v1/gaps", "/v1/home", "/v1/exposure"):
        assert site.client.get(path, params={"user_id": text}).status_code == 404
    assert text not in [gap["user_id"] for gap in site.get("/v1/alerts", limit=100)]


def test_pages_hold_every_checkin_and_gap_once(site):
    hours = [72 * n - 67 * (n % 10 == 1) - 170_000 for n in range(2300)]  # nine pairs in ten are absences
    site.add([checkin("walker", hour, f"w{n}") for n, hour in enumerate(hours)])
    walked = [item["venue_id"] for item in every_page(site, "/v1/trajectory", user_id="walker", limit=333)]
    assert walked == [f"w{n}" for n in reversed(range(2300))]
    expected = [f"w{n}" for n, (start, end) in enumerate(pairwise(hours), 1) if end - start < 48]
    for limit in (7, 100):
        found = every_page(site, "/v1/gaps", user_id="walker", limit=limit, top=1)
        assert [gap["to"]["venue_id"] for gap in found] == expected[::-1]


def test_a_gap_on_the_edge_of_a_slice_is_not_skipped(site):
    hours = [72 * n - 67 * (n == 200) - 100_000 for n in range(1200)]
    site.add([checkin("edge", hour, f"e{n}") for n, hour in enumerate(hours)])
    assert site.get("/v1/gaps", user_id="edge")["items"] == []
    assert [gap["to"]["venue_id"] for gap in every_page(site, "/v1/gaps", user_id="edge")] == ["e200"]


def test_a_user_has_predictions_a_home_and_an_exposure_that_names_their_nights(site):
    stops = [(1, "bed", 0), (9, "desk", 60), (14, "desk", 60)]  # START is 23:13 in Paris
    days = [checkin("sleeper", 24 * day + hour, *place) for day in range(30) for hour, *place in stops]
    site.add(days)
    site.add([checkin("drifter", 24 * day + 14, f"far{day}", 80 * day) for day in range(10)])
    site.await_refit()
    assert site.get("/v1/home", user_id="sleeper")["lat"] == pytest.approx(48.85, abs=0.01)

    exposure = site.get("/v1/exposure", user_id="sleeper")
    assert exposure["clues"][0]["checkin"]["venue_id"] == "bed"
    assert exposure["clues"][0]["checkins"] == 30
    assert site.get("/v1/exposure", user_id="drifter")["within_mile"] < exposure["within_mile"] <= 1
    assert exposure["radius_km"] > 0
    [gap] = site.get("/v1/gaps", user_id="sleeper", limit=1, top=2)["items"]
    assert {entry["venue_id"] for entry in gap["prediction"]["venues"]} == {"bed", "desk"}


def test_one_invalid_checkin_refuses_the_whole_post_and_is_named(site):
    response = site.client.post("/v1/checkins", json=[checkin("picky", 0, "a"), checkin("picky", 1, "")])
    assert response.status_code == 422
    assert response.json()["detail"] == [{"loc": ["body", 1], "msg": "no venue id", "type": "rejected"}]
    site.add([checkin("picky", 2, "b")])
    assert [item["venue_id"] for item in site.get("/v1/trajectory", user_id="picky")["items"]] == ["b"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(b"", 400, id="empty"),
        pytest.param(b"\xff\x00", 400, id="binary"),
        pytest.param(b"[" * 100_000, 400, id="deep"),
        pytest.param(b"[7]", 422, id="no object"),
        pytest.param(b"[]", 202, id="no check-ins"),
        pytest.param(json.dumps(checkin("single", 0, "a"), indent=2).encode(), 202, id="one object"),
        pytest.param(json.dumps(checkin("nan", 0, "a") | {"category": math.nan}).encode(), 202, id="NaN"),
        pytest.param(b"[" + b"{}," * 10_000 + b"{}]", 413, id="too many"),
        pytest.param(b" " * (2**20 + 1), 413, id="too long"),
    ],
)
def test_a_body_gets_the_status_that_it_deserves(site, body, status):
    assert site.client.post("/v1/checkins", content=iter([body])).status_code == status


@pytest.mark.parametrize("query", [{"limit": 0}, {"limit": 1001}, {"cursor": "x"}, {"user_id": ""}])
def test_a_bad_query_is_refused(site, query):
    assert site.client.get("/v1/trajectory", params={"user_id": "ada"} | query).status_code == 422


@pytest.mark.parametrize(
    ("route", "named"),
    [
        ("GET /v1/alerts?user=ada", "user"),
        ("GET /v1/alerts/stream?since=1", "since"),
        ("GET /v1/gaps?user_id=ada&page=2", "page"),
        ("POST /v1/checkins?dry_run=1", "dry_run"),
        ("DELETE /v1/user?user_id=ada&user_id=bob", "user_id"),
    ],
)
def test_an_unknown_or_repeated_parameter_is_refused_by_name(site, route, named):
    with site.client.stream(*route.split()) as response:
        assert response.status_code == 422
        assert [fault["loc"] for fault in json.loads(response.read())["detail"]] == [["query", named]]


def test_the_newest_alerts_outlast_a_feed_of_history_and_can_be_those_of_one_user(site):
    def users(**query):
        return [gap["user_id"] for gap in site.get("/v1/alerts", **query)]

    site.add(routine("newest", 2, first_hour=10_000))
    historic = [f"historic {number}" for number in range(24)]  # enough to reach every partition
    old = [one for user_id in historic for one in routine(user_id, 120, first_hour=-90_000)]
    site.client.post("/v1/checkins", json=old).raise_for_status()
    wait_until(lambda: all(users(user_id=one, limit=100) == [one] * 100 for one in historic), "the history")
    assert users(limit=1) == users(user_id="newest") == ["newest"]
    assert users(user_id="nobody") == []


def test_the_stream_can_follow_one_user(site):
    with site.client.stream("GET", "/v1/alerts/stream", params={"user_id": "chosen"}) as response:
        site.add(routine("passed over", 3))
        site.client.delete("/v1/user", params={"user_id": "passed over"})
        site.add(routine("chosen", 2))
        first = next(event for event in events_in(response) if "data" in event)
    assert json.loads(first["data"])["user_id"] == "chosen"


def test_the_stream_tells_of_alerts_and_retractions_and_resumes_where_it_broke(site):
    def next_of_user(events):
        return next(event for event in events if '"followed"' in event.get("data", ""))

    with site.client.stream("GET", "/v1/alerts/stream") as response:
        site.add(routine("followed", 2))
        first = next_of_user(events_in(response))
    assert (first["event"], json.loads(first["data"])["to"]["venue_id"]) == ("alert", "last")

    site.add([checkin("followed", 2, "late")])
    with site.client.stream("GET", "/v1/alerts/stream", headers={"Last-Event-ID": first["id"]}) as response:
        events = events_in(response)
        missed = [next_of_user(events) for _ in range(3)]
    assert sorted(event["event"] for event in missed) == ["alert", "alert", "retracted"]
    assert site.client.get("/v1/alerts/stream", headers={"Last-Event-ID": "1.2"}).status_code == 400


def test_the_stream_skips_what_is_no_gap_and_keeps_a_record_on_one_line(services, prefix):
    async def write():
        async with open_producer(ServiceSettings(kafka=services.kafka, prefix=prefix)) as producer:
            values = [*JUNK, json.dumps(gap, indent=2).encode()]
            await producer.send(Topic.GAPS, 0, [b"key"] * len(values), values)

    gap = gap_record("1", "ada", "2024-05-04T18:30:00Z")
    with serving(services.environment() | {"SOJOURN_PREFIX": prefix}) as site:
        asyncio.run(write())
        assert events_after(site, BEGINNING, 1)[0]["data"] == gap


def test_a_server_alone_answers_a_post_once_kafka_has_it_and_stops_in_silence(services, prefix):
    async def records_in_kafka():
        async with open_reader(ServiceSettings(kafka=services.kafka, prefix=prefix)) as reader:
            return sum(map(len, (await reader.held(Topic.CHECKINS, range(DEFAULT_PARTITIONS))).values()))

    environment = services.environment() | {"SOJOURN_PREFIX": prefix, "SOJOURN_TOKEN": TOKEN}
    with serving(environment, stderr=subprocess.PIPE) as alone:
        assert alone.link.startswith("http://127.0.0.1:")
        assert TOKEN not in alone.link
        assert alone.client.post("/v1/checkins", json=routine("ada", 7)).json() == {"accepted": 7}
        assert asyncio.run(records_in_kafka()) == 7
        with alone.client.stream("GET", "/v1/alerts/stream") as response:
            alone.process.terminate()
            assert b"event" not in response.read()
        assert (alone.process.communicate(), alone.process.returncode) == (("", ""), 0)


def test_a_client_that_leaves_in_the_middle_of_a_post_leaves_no_traceback(services, prefix):
    def broken_body():
        yield b"["
        raise InterruptedError

    with serving(services.environment() | {"SOJOURN_PREFIX": prefix}, stderr=subprocess.PIPE) as alone:
        with pytest.raises(InterruptedError):
            alone.client.post("/v1/checkins", content=broken_body())
        alone.get("/healthz")
        alone.process.terminate()
        assert alone.process.communicate() == ("", "")


def test_reads_answer_503_while_redis_is_away_and_then_recover(services, prefix):
    with LocalRedis() as redis:
        environment = services.environment() | {"SOJOURN_PREFIX": prefix, "SOJOURN_REDIS": redis.url}
        with serving(environment) as alone:
            redis.kill()
            health = alone.client.get("/healthz")
            assert (health.status_code, "127.0.0.1" in health.text) == (503, False)
            response = alone.client.get("/v1/home", params={"user_id": "ada"})
            assert (response.status_code, "Redis" in response.json()["detail"]) == (503, True)
            redis.start()
            wait_until(lambda: alone.client.get("/healthz").is_success, "the server to recover")


@pytest.mark.parametrize("token", ["too-short", TOKEN + "\n", "long enough but with spaces"])
def test_a_weak_or_unusable_token_is_refused_and_not_repeated(capsys, token):
    assert main(["serve", "--token", token]) == 1
    assert (
        capsys.readouterr().err == "sojourn: --token: expected 16 or more ASCII characters, with no spaces\n"
    )


def test_a_port_that_is_taken_gives_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with running("serve", f"--port={port}", environment={}, stderr=subprocess.PIPE) as process:
            _, errors = process.communicate()
    assert errors == f"sojourn: cannot listen on 127.0.0.1:{port} (Address already in use)\n"
