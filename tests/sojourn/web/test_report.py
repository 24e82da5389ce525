import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote_plus, urlencode

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from sojourn.infra.errors import SojournError
from sojourn.infra.records import home_records, result_records
from sojourn.infra.settings import EngineSettings, PageSettings
from sojourn.streams.replay import Replay
from sojourn.web import report
from sojourn.web.columns import to_json
from tests.lives import commuter
from tests.sojourn.web.serving import MARKUP, START, routine
from tests.traces import trace_of

SIZES = {"ada": 40, MARKUP: 30, "a/../b%2F #&": 20, "solo": 1}


def rows_of(sizes):
    fields = ("user_id", "timestamp", "lat", "lon", "venue_id")
    rows = [[one[field] for field in fields] for user, size in sizes.items() for one in routine(user, size)]
    return [(*row[:4], MARKUP if row[4] == "v1" else row[4]) for row in rows]


@pytest.fixture
def write_report(tmp_path):
    """Gives the report's path, and the records of the same replay."""

    def write(sizes=SIZES, page=None, rows=None, **engine):
        trace = trace_of(rows or rows_of(sizes))
        replay = Replay(trace, EngineSettings(**{"threshold": 0} | engine))
        collector, predictions = report.Report(replay, page or PageSettings(), MARKUP), []
        for _, results in replay.batches():
            collector.add(results)
            predictions.append(result_records(results, trace.users.of, trace.venues.of)[1])
        homes, model = replay.homes()
        path = tmp_path / "report.html"
        path.write_bytes(collector.render(homes, model))
        return path, predictions, home_records(homes, trace.users.of, model)

    return write


@pytest.fixture
def tile_server():
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, self.headers["Referer"]))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def link(path, user):
    return f"{path.as_uri()}#{urlencode({'user': user})}"


def test_a_picked_user_shows_what_the_records_say_with_no_error_or_request(tab, write_report):
    path, predictions, homes = write_report()
    tab.goto(path.as_uri())
    expect(tab.locator("#totals dd")).to_have_text(["91", "4", "6", "87"])
    tab.locator("#list a").first.click()

    expect(tab.locator("#user-id")).to_have_text("ada")
    expect(tab.locator("#gaps > li")).to_have_count(39)
    ranked = pl.concat(predictions).filter(user_id="ada")["venues"][-1].to_list()
    assert ranked
    expect(tab.locator(".ranking .id")).to_have_text([entry["venue_id"] for entry in ranked])
    expect(tab.locator(".ranking .detail")).to_have_text([entry["reason"] for entry in ranked])
    expect(tab.locator("#map .pin.predicted")).to_have_count(len(ranked))
    expect(tab.locator("#map path.visited")).to_have_count(6)
    expect(tab.locator("#map path.home")).to_have_count(1)
    distance, unit = tab.locator("#home dd").first.inner_text().split()
    radius_km = homes.filter(user_id="ada")["radius_km"].item()
    assert float(distance) / {"m": 1000, "km": 1}[unit] == pytest.approx(radius_km, rel=0.06)

    tab.get_by_label("Exposure").check()
    expect(tab.locator("#exposure li").first).to_be_visible()
    assert (tab.errors, tab.requests_made) == ([], [path.as_uri()])


@pytest.mark.parametrize("user", [MARKUP, "a/../b%2F #&"])
def test_ids_that_hold_markup_stay_text(tab, write_report, user):
    path, *_ = write_report()
    tab.goto(path.as_uri())
    tab.get_by_label("Users", exact=True).check()
    tab.locator("#list a", has_text=user).click()
    expect(tab.locator("#user-id")).to_have_text(user)
    expect(tab.locator("#title")).to_have_text(MARKUP)
    tab.locator("#map path.visited").nth(1).dispatch_event("mouseover")
    expect(tab.locator(".leaflet-tooltip .id")).to_have_text(MARKUP)
    assert (tab.locator("img, b").count(), tab.title(), tab.errors) == (0, "Sojourn", [])


def test_the_keyboard_alone_opens_a_user_steps_through_time_and_returns(tab, write_report):
    tab.goto(write_report()[0].as_uri())
    for key in ("Tab", "a", "d", "Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#user-id")).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#gaps .open")).to_have_count(0)
    tab.locator("#cursor").press("Home")
    expect(tab.locator("#moment")).to_contain_text("Tue 14 Nov 2023, 23:13")  # Paris is an hour ahead
    tab.keyboard.press("ArrowRight")
    expect(tab.locator("#moment")).to_contain_text("Wed 15 Nov 2023, 04:13")
    tab.keyboard.press("Escape")
    expect(tab.locator("#list a").first).to_be_focused()


def test_a_phone_needs_no_sideways_scrolling_even_for_a_long_id(tab, write_report):
    path, *_ = write_report({"w" * 256: 10})
    tab.set_viewport_size({"width": 340, "height": 700})
    tab.goto(path.as_uri())
    for part in ("#list a", "#close"):
        expect(tab.locator(part).first).to_be_visible()
        assert tab.locator("html").evaluate("page => page.scrollWidth") == 340
        tab.locator(part).first.click()


def test_a_phone_shows_the_gap_that_was_picked_however_far_down_its_list(tab, write_report):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(f"{link(write_report()[0], 'ada')}&gap={START + 5 * 3600}&venue={quote_plus(MARKUP)}")
    expect(tab.locator("#gaps > li:last-child.open > button")).to_be_in_viewport()


def test_an_alert_on_the_map_opens_its_gap(tab, write_report):
    tab.goto(write_report({"ada": 3})[0].as_uri())
    expect(tab.locator("#map path.alert")).to_have_count(2)
    tab.locator("#map path.alert").first.click()
    expect(tab.locator("#gaps .open .id").nth(1)).to_have_text("last")


def test_empty_states_say_what_is_missing(tab, write_report):
    path, *_ = write_report()
    tab.goto(link(path, "solo"))
    expect(tab.locator("#gaps")).to_have_text("No gap of this user is flagged.")
    tab.goto(link(path, "nobody"))
    expect(tab.locator("#user-summary")).to_have_text("This report holds no user with that id.")
    tab.goto(write_report({})[0].as_uri())
    expect(tab.locator("#list-empty")).to_have_text("This trace has no check-ins.")
    assert tab.errors == []


def test_pairs_that_are_not_alerts_stay_out_of_the_report(tab, write_report):
    tab.goto(write_report(all_gaps=True, absence_hours=1)[0].as_uri())
    expect(tab.locator("#totals dd").last).to_have_text("0")
    expect(tab.locator("#list-empty")).to_have_text("No gap was flagged in this trace.")


def test_a_huge_trace_keeps_its_totals_and_most_active_users_and_says_so(tab, write_report, monkeypatch):
    monkeypatch.setattr(report, "MOST_CHECKINS", 50)
    monkeypatch.setattr(report, "LATEST_CHECKINS", 25)
    tab.goto(link(write_report()[0], "ada"))
    expect(tab.locator("#totals dd")).to_have_text(["91", "4", "6", "87"])
    expect(tab.locator("#coverage")).to_contain_text("the 2 most active of its 4 users")
    expect(tab.locator("#user-summary")).to_have_text(
        "40 check-ins. Shown: the latest 25, with 24 flagged gaps"
    )


def test_a_shortened_report_shows_the_exposure_of_the_whole_trajectory(tab, write_report, monkeypatch):
    rows = commuter("ada", range(120), at_home=True)

    def exposure():
        tab.goto("about:blank")
        tab.goto(link(write_report(rows=rows)[0], "ada"))
        tab.get_by_label("Exposure").check()
        return tab.locator("#exposure p strong").inner_text()

    whole = exposure()
    monkeypatch.setattr(report, "MOST_CHECKINS", 5)
    assert exposure() == whole


def test_long_ids_cannot_push_a_report_past_its_limit(tab, write_report, monkeypatch):
    sizes = {f"{user}".ljust(256, "<"): 5 for user in range(200)}
    assert write_report(sizes)[0].stat().st_size > 400_000
    monkeypatch.setattr(report, "MOST_BYTES", 400_000)
    path, *_ = write_report(sizes)
    assert path.stat().st_size < 400_000
    tab.goto(path.as_uri())
    tab.locator("#list a").first.click()
    expect(tab.locator("#gaps > li")).to_have_count(4)


def test_the_policy_lets_out_only_the_tiles_that_were_asked_for(tab, write_report, tile_server):
    load = "url => new Promise(done => Object.assign(new Image(), {src: url, onload: done, onerror: done}))"
    tab.goto(write_report()[0].as_uri())
    tab.evaluate(load, f"{tile_server.url}/image")
    tab.evaluate("url => fetch(url).catch(() => null)", f"{tile_server.url}/fetch")
    assert tile_server.asked == []

    page = PageSettings(tiles=tile_server.url + "/{z}/{x}/{y}.png", tiles_credit=MARKUP)
    with tab.expect_response("**/*.png"):
        tab.goto(write_report(page=page)[0].as_uri())
    assert {referrer for _, referrer in tile_server.asked} == {None}
    expect(tab.locator(".leaflet-control-attribution")).to_contain_text(MARKUP)


@pytest.mark.parametrize(
    "url",
    ["tiles.example.org/{z}/{x}/{y}", "https://a; script-src */{z}", "https://a/", "https://a/{z}?{key}"],
)
def test_a_bad_tile_address_is_refused(url):
    with pytest.raises(SojournError, match="--tiles"):
        PageSettings(tiles=url)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([255], "uint8"), ([-1, 200], "int16"), ([2**32 - 1], "uint32"), ([2**32], "float64")],
)
def test_a_column_travels_in_the_narrowest_type_that_holds_it(values, dtype):
    assert json.loads(to_json({"column": np.array(values)}))["column"]["dtype"] == dtype


def test_a_gap_across_180_degrees_is_drawn_the_short_way(tab, write_report):
    island = [("ada", START + 9000 * n, -16.8, (179.99, -179.99)[n % 2], f"v{n % 2}") for n in range(6)]
    path, *_ = write_report(rows=island)
    tab.goto(path.as_uri())
    tab.locator("#list a").first.click()
    expect(tab.locator("#map .pin.end")).to_have_count(2)

    frame = tab.locator("#map").bounding_box()
    east, west = (tab.locator(f"#map .pin.end-{letter}").bounding_box()["x"] for letter in "AB")
    assert frame["x"] < east < west < frame["x"] + frame["width"]
    for line in ("detour", "legs"):
        drawn = tab.locator(f"#map path.{line}").bounding_box()
        assert (drawn["x"], drawn["x"] + drawn["width"]) == pytest.approx(
            (east, west), abs=40
        )  # pins are offset
    assert tab.errors == []
