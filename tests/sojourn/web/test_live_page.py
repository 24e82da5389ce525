from playwright.sync_api import expect

from tests.services.waiting import wait_until
from tests.sojourn.web.serving import MARKUP, checkin, routine, serving


def test_a_new_alert_reaches_the_list_and_the_open_user_with_no_error_or_outside_request(tab, site):
    site.add(routine(MARKUP, 12))
    site.await_refit()
    tab.goto(site.link)
    tab.locator("#list a", has_text=MARKUP).first.click()
    expect(tab.locator("#user-id")).to_have_text(MARKUP)
    expect(tab.locator("#gaps > li")).to_have_count(11)
    expect(tab.locator("#map path.home")).to_have_count(1)
    head = tab.locator("#gaps .open > button")
    head.focus()
    bars = tab.locator("#chart").text_content()

    site.add([checkin(MARKUP, 80, "new")])
    expect(tab.locator("#list a").first).to_contain_text("25 h gap")
    expect(tab.locator("#gaps > li")).to_have_count(12)
    expect(tab.locator("#chart")).not_to_have_text(bars)
    expect(head).to_be_focused()

    token = site.link.partition("#token=")[2]
    assert token not in tab.url
    assert all(url.startswith(site.address) and token not in url for url in tab.requests_made)
    assert (tab.locator("img, b").count(), tab.title(), tab.errors) == (0, "Sojourn", [])


def test_a_gap_opened_in_the_panel_is_ranked_as_in_the_api_and_can_be_linked_to(tab, site):
    site.add(routine("browsed", 12))
    site.await_refit()
    tab.goto(site.link)
    tab.get_by_role("searchbox").fill("browsed")
    tab.keyboard.press("Enter")
    tab.locator("#gaps > li > button").nth(2).click()
    prediction = site.get("/v1/gaps", user_id="browsed")["items"][2]["prediction"]
    ranked = [entry["venue_id"] for entry in prediction["venues"]]
    shown = tab.locator("#gaps > li:nth-child(3).open .ranking .id")
    expect(shown).to_have_text(ranked)
    tab.reload()
    expect(shown).to_have_text(ranked)
    assert ranked
    assert tab.errors == []


def test_a_refresh_that_overlaps_the_opening_of_a_user_leaves_the_focus_alone(tab, site):
    site.add(routine("slow", 5))
    site.await_refit()
    tab.goto(site.link)
    tab.get_by_role("searchbox").fill("slow")
    held = []
    tab.route("**/page/user?*", lambda route: held.append(route))
    tab.keyboard.press("Enter")
    wait_until(lambda: tab.title() and len(held) == 2, "a refresh to ask too")  # a call delivers events

    held[0].continue_()
    head = tab.locator("#gaps > li > button").first
    head.focus()
    with tab.expect_request("**/page/overview"):  # the next refresh, so the last has ended
        held[1].continue_()
    assert head.evaluate("head => head === document.activeElement")


def test_the_list_follows_the_alerts_even_when_the_totals_stand_still(tab, site):
    site.add(routine("stale", 5))
    site.await_refit()
    tab.goto(site.link)
    expect(tab.locator("#list a", has_text="stale")).to_have_count(4)
    overview = site.get("/page/overview") | {"alerts": []}  # as when the totals were read after a change
    tab.route("**/page/overview", lambda route: route.fulfill(json=overview))
    expect(tab.locator("#list a")).to_have_count(0)


def test_a_forgotten_user_leaves_the_open_page(tab, site):
    site.add(routine("leaver", 5))
    tab.goto(site.link)
    tab.get_by_role("searchbox").fill("leaver")
    tab.keyboard.press("Enter")
    expect(tab.locator("#gaps > li")).to_have_count(4)
    site.client.delete("/v1/user", params={"user_id": "leaver"}).raise_for_status()
    expect(tab.locator("#user-summary")).to_have_text("No check-in is stored for that id.")
    expect(tab.locator("#list a")).to_have_count(0)


def test_without_the_link_the_page_asks_for_the_token(tab, site):
    tab.goto(site.address)
    tab.get_by_label("Token").fill("not-the-right-token")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_have_text("The server refused that token.")
    tab.get_by_label("Token").fill(site.link.partition("#token=")[2])
    tab.keyboard.press("Enter")
    expect(tab.locator("#totals dd")).to_have_count(4)


def test_an_empty_feed_and_then_a_lost_server_are_explained(tab, services, prefix):
    with serving(services.environment() | {"SOJOURN_PREFIX": prefix}) as alone:
        tab.goto(alone.link)
        expect(tab.locator("#list-empty")).to_contain_text("No check-ins yet")
        assert tab.errors == []
    expect(tab.get_by_role("alert")).to_contain_text("cannot be reached")
