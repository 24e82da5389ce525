"""What the server says of a forgotten user while no worker runs, so that no refit comes to help."""

import base64
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.sojourn.web.serving import BEGINNING, checkin, events_after, events_in, routine, running, serving
from tests.streams.live.verifier import key

FLAT_STEP = 30


def bar(user_id):
    return checkin(user_id, 37, "bar", 12) | {"category": "Bar"}


@pytest.fixture
def alone(services, prefix):
    """Only `gone` visits the flat, and only they and `other` the bar."""
    environment = services.environment() | {"SOJOURN_PREFIX": prefix}
    with serving(environment) as site:
        with running("worker", "--threshold=0", "--refit-seconds=1", environment=environment):
            site.add(
                [
                    *routine("gone", 6),
                    bar("gone"),
                    checkin("gone", 48, "flat", FLAT_STEP),
                ]
            )
            site.add([*routine("other", 6), bar("other")])
            site.add(routine("stays", 6, first_hour=40))
            site.await_refit()
        yield site


def forget(site):
    site.client.delete("/v1/user", params={"user_id": "gone"}).raise_for_status()


def test_the_stream_leaves_their_alerts_out_and_tells_every_subscriber(alone):
    with alone.client.stream("GET", "/v1/alerts/stream") as response:
        events = events_in(response)
        before = next(events)["id"]
        forget(alone)
        told = next(event for event in events if "data" in event)
    assert (told["event"], json.loads(told["data"])["user_key"]) == ("forgotten", f"{key('gone'):016x}")
    assert events_after(alone, before, 1)[0]["data"] == json.loads(told["data"])

    notice, *alerts = events_after(alone, BEGINNING, 1 + 6 + 5)
    assert notice["event"] == "forgotten"
    assert sorted(alert["data"]["user_id"] for alert in alerts) == ["other"] * 6 + ["stays"] * 5
    assert "gone" not in json.dumps([notice, alerts])


def test_their_places_leave_the_city_the_open_page_and_the_predictions_of_others(alone, tab):
    def latitudes():
        column = alone.get("/page/city")["lat_e7"]
        return set(np.frombuffer(base64.b64decode(column["base64"]), column["dtype"]).tolist())

    def suggested():
        gaps = alone.get("/v1/gaps", user_id="stays")["items"]
        return {
            one["venue_id"]
            for gap in gaps
            for name in ("venues", "unseen")
            for one in gap["prediction"][name]
        }

    city, suggestions = latitudes(), suggested()
    assert "bar" in suggestions
    tab.goto(alone.link)
    expect(tab.locator("#totals dd").nth(2)).to_have_text("8")
    tab.wait_for_load_state("networkidle")
    with tab.expect_request("**/page/city"):
        forget(alone)
    expect(tab.locator("#totals dd").nth(2)).to_have_text("7")
    assert city - latitudes() == {round(checkin("gone", 0, "flat", FLAT_STEP)["lat"] * 1e7)}
    assert suggested() == suggestions - {"bar"}
