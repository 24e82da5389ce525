from itertools import pairwise

import numpy as np
import pytest

from sojourn.infra.core.ids import key_of
from sojourn.models.core.geo import E7, KM_PER_MILE
from sojourn.models.homes import user_venues
from sojourn.models.homes.exposure import ExposureReason
from sojourn.models.homes.feed_stats import feed_stats_of
from sojourn.models.homes.placement import CONFIDENCE
from sojourn.streams.homes import estimate_homes, expose
from tests.lives import LISBON, OSLO, commuter, dataset_with_users, km_from, spot, tourist, town, visit
from tests.traces import trace_of

both_methods = pytest.mark.parametrize("method", ["fused", "paper"])
HOME = spot(LISBON, 8)


def homes_in_town(rows, method="fused", **habits):
    """The homes of a town with these rows added, and the number of the user who made them."""
    dataset, users = dataset_with_users(town(**habits) + rows)
    return estimate_homes(dataset, method), users[rows[0][0]]


@both_methods
def test_an_empty_dataset_has_no_homes(method):
    assert all(len(column) == 0 for column in estimate_homes(dataset_with_users([])[0], method))


@both_methods
def test_a_dataset_of_one_check_in_gives_that_place_with_a_wide_radius(method):
    homes = estimate_homes(dataset_with_users([visit("ana", 0, 12, LISBON, "cafe")])[0], method)
    assert km_from(homes, 0, LISBON) < 0.001
    assert homes.radius_km[0] > 2
    assert (homes.checkins[0], homes.venue[0]) == (1, 0)


@both_methods
@pytest.mark.parametrize(
    "rows", [tourist("ana", 50), tourist("ana", 50)[:1]], ids=["tourist", "one check-in"]
)
def test_a_visitor_gets_low_localness_and_no_confident_home(method, rows):
    homes, ana = homes_in_town(rows, method)
    assert homes.localness[ana] < 0.2
    assert homes.radius_km[ana] > 100
    assert homes.venue[ana] == 0


@both_methods
def test_a_holiday_abroad_does_not_move_the_home(method):
    holiday = [row for day in (120, 123, 126) for row in tourist("ana", day, OSLO)]
    homes, ana = homes_in_town(commuter("ana", range(0, 120, 3)) + holiday + town(OSLO), method)
    assert km_from(homes, ana, HOME) < 9
    assert homes.localness[ana] > 0.8


@pytest.mark.parametrize("categories", [True, False])
@pytest.mark.parametrize(("city", "offset"), [(LISBON, 0), ((-16.8, 180), 720), ((78.2, 15.6), -420)])
def test_a_withheld_home_is_placed_by_its_neighbourhood_and_not_at_work(city, offset, categories):
    habits = {"city": city, "offset": offset, "categories": categories}
    homes, ana = homes_in_town(commuter("ana", range(120), **habits), **habits)
    assert km_from(homes, ana, spot(city, 8)) < min(0.5, homes.radius_km[ana])
    assert homes.venue[ana] == 0


@pytest.mark.parametrize("categories", [True, False])
def test_a_published_home_is_picked_as_the_venue(categories):
    homes, ana = homes_in_town(commuter("ana", range(120), at_home=True, categories=categories))
    assert km_from(homes, ana, HOME) < 0.001
    assert homes.venue[ana] == key_of(f"flatana{LISBON}8")
    assert homes.radius_km[ana] < 0.2


def alone(days, *stops):
    """The home from one person's file. A stop is an hour, km north, a venue and perhaps its category."""
    rows = [visit("ana", day, hour, spot(LISBON, km), *venue) for day in days for hour, km, *venue in stops]
    return estimate_homes(dataset_with_users(rows)[0], "fused")


@pytest.mark.parametrize("hour", [7, 13, 19])
def test_a_venue_labelled_as_home_wins_at_any_hour(hour):
    elsewhere = (9, 0, "office", "Office"), (12, 1, "cafe", "Cafe"), (20, 6.5, "gym", "Gym")
    homes = alone(range(14), (hour, 8, "flat", "Home (private)"), *elsewhere)
    assert km_from(homes, 0, HOME) < 0.001
    assert homes.radius_km[0] < 0.1
    assert homes.venue[0] == key_of("flat")


def test_a_users_own_label_counts_though_other_visitors_give_another():
    own = [visit("ana", day, 13, HOME, "above the bar", "Home (private)") for day in range(0, 120, 4)]
    guests = [visit(f"guest{n}", n, 21, HOME, "above the bar", "Bar") for n in range(3)]
    life = commuter("ana", range(120), north_km=5, categories=True)
    homes, ana = homes_in_town(own + guests + life, categories=True)
    assert homes.venue[ana] == key_of("above the bar")


@pytest.mark.parametrize("hour", [6.5, 12.5, 18.5, 21])
@pytest.mark.parametrize("others", [0, 30])
def test_one_venue_at_one_hour_is_no_home(hour, others):
    users = ["ana", *(f"member{n}" for n in range(others))]
    dataset, numbers = dataset_with_users(
        [visit(user, day, hour, HOME, "gym") for user in users for day in range(0, 90, 2)]
    )
    homes = estimate_homes(dataset, "fused")
    assert 2 < homes.radius_km[numbers["ana"]] < 20
    assert homes.venue[numbers["ana"]] == 0


@pytest.mark.parametrize(("days", "widest_km"), [(4, 15), (8, 0.3), (30, 0.1)])
def test_late_nights_and_early_mornings_show_the_home_in_one_persons_file(days, widest_km):
    homes = alone(range(days), (7.3, 8, "a"), (10, 0, "b"), (15, 0.4, "c"), (23.2, 8, "a"))
    assert km_from(homes, 0, HOME) < 0.001
    assert homes.venue[0] == key_of("a")
    assert homes.radius_km[0] < widest_km


def test_a_home_venue_is_placed_where_the_user_says_and_not_where_the_neighbours_do():
    own = [visit("ana", day, 22, spot(HOME, day % 3 / 100), "block", "Home") for day in range(30)]
    neighbours = [visit(f"next{n}", n, 22, spot(HOME, 0.15), "block", "Home") for n in range(3)]
    homes, ana = homes_in_town(own + neighbours)
    assert km_from(homes, ana, spot(HOME, 0.01)) < 0.001


def test_one_party_at_a_residence_does_not_make_it_the_home():
    party = visit("ana", 61, 23, spot(LISBON, -7), "a friend's", "Home (private)")
    homes, ana = homes_in_town([party, *commuter("ana", range(120), categories=True)], categories=True)
    assert km_from(homes, ana, HOME) < 0.5


@pytest.mark.parametrize("at_home", [True, False])
@pytest.mark.parametrize("categories", [True, False])
@pytest.mark.parametrize(
    ("city", "north_km", "days"), [(LISBON, -7, 16), (LISBON, -7, 40), (LISBON, -7, 90), (OSLO, 5, 90)]
)
def test_after_a_move_the_new_home_outweighs_a_year_at_the_old(city, north_km, days, categories, at_home):
    habits = {"at_home": at_home, "categories": categories}
    life = commuter("ana", range(365), **habits)
    life += commuter("ana", range(365, 365 + days), city, north_km, **habits)
    homes, ana = homes_in_town(life + town(OSLO), categories=categories)
    assert km_from(homes, ana, spot(city, north_km)) < 0.5


@pytest.mark.parametrize("at_home", [True, False])
@pytest.mark.parametrize("categories", [True, False])
def test_a_week_across_town_is_no_move(categories, at_home):
    habits = {"at_home": at_home, "categories": categories}
    life = commuter("ana", range(365), **habits) + commuter("ana", range(365, 372), north_km=-7, **habits)
    homes, ana = homes_in_town(life, categories=categories)
    assert km_from(homes, ana, HOME) < 0.5


def test_three_weeks_across_town_are_no_move_once_the_user_is_back():
    stays = (range(365), 8), (range(365, 386), -7), (range(386, 393), 8)
    life = [row for days, km in stays for row in commuter("ana", days, north_km=km, at_home=True)]
    homes, ana = homes_in_town(life)
    assert km_from(homes, ana, HOME) < 0.001


def test_a_new_job_across_town_is_no_move():
    nights = [visit("ana", day, hour, HOME, "flat") for day in range(130) for hour in (7, 23)]
    jobs = [visit("ana", day, 10, spot(LISBON, -5 * (day >= 100)), f"job{day >= 100}") for day in range(130)]
    homes, ana = homes_in_town(nights + jobs)
    assert homes.venue[ana] == key_of("flat")
    assert homes.radius_km[ana] < 0.1


def test_in_a_feed_one_week_old_a_commuter_is_already_a_local():
    homes, ana = homes_in_town(commuter("ana", range(7)), days=range(5))
    assert homes.localness[ana] > 0.5
    assert km_from(homes, ana, HOME) < homes.radius_km[ana] < 20


WEEK = {"days": range(7)}


@pytest.mark.parametrize("category", [None, "Home (private)"])
@pytest.mark.parametrize("crowd", [[], town(**WEEK)], ids=["alone", "in a young feed"])
def test_one_check_in_never_makes_a_local(crowd, category):
    friends = [("ana", f"local{n}{LISBON}") for n in range(12)]
    dataset, users = dataset_with_users([visit("ana", 3, 23, HOME, "flat", category), *crowd], friends)
    homes = estimate_homes(dataset, "fused")
    assert homes.localness[users["ana"]] < 0.5
    assert homes.radius_km[users["ana"]] > 500


def test_in_a_young_feed_one_who_came_from_elsewhere_and_went_back_lives_there():
    airport = [visit("ana", day, 9, OSLO, "airport") for day in (0, 6)]
    homes, ana = homes_in_town(tourist("ana", 2) + airport, **WEEK)
    assert km_from(homes, ana, OSLO) < 1


def test_in_a_young_feed_friends_tell_a_local_from_a_visitor():
    rows = tourist("ana", 2) + tourist("bo", 2) + town(**WEEK) + town(OSLO, **WEEK)
    friends = [(user, f"local{n}{city}") for user, city in (("ana", LISBON), ("bo", OSLO)) for n in range(4)]
    dataset, users = dataset_with_users(rows, friends)
    localness = estimate_homes(dataset, "fused").localness
    assert localness[users["bo"]] < 0.5 < localness[users["ana"]]


def test_a_row_that_no_flight_could_reach_does_not_make_a_visitor():
    life = commuter("ana", range(7))
    plain, ana = homes_in_town(life, **WEEK)
    strayed, _ = homes_in_town([visit("ana", 0, 7, (0, 0), "null island"), *life], **WEEK)
    assert strayed.localness[ana] == pytest.approx(plain.localness[ana], abs=0.01)


@pytest.mark.parametrize("at_home", [True, False])
def test_a_user_torn_between_two_regions_is_given_neither_with_confidence(at_home):
    weeks = [
        commuter("ana", range(7 * n, 7 * n + 7), (LISBON, OSLO)[n % 2], at_home=at_home) for n in range(20)
    ]
    homes, ana = homes_in_town([row for week in weeks for row in week] + town(OSLO))
    assert homes.localness[ana] < 0.7
    assert homes.radius_km[ana] > 500


@both_methods
def test_news_from_another_city_leaves_every_home_as_it_was(method):
    before = estimate_homes(dataset_with_users(town())[0], method)
    after = estimate_homes(dataset_with_users(town() + town(OSLO, range(100, 400)))[0], method)
    same = np.searchsorted(after.user, before.user)
    assert all(np.array_equal(new[same], old) for new, old in zip(after, before, strict=True))


def test_the_neighbours_new_check_ins_leave_an_idle_users_home_in_place():
    life = commuter("ana", range(120))
    before, ana_before = homes_in_town(life)
    after, ana_after = homes_in_town(life + commuter("bo", range(120, 150)) + tourist("cy", 130))
    assert (after.lat[ana_after], after.lon[ana_after]) == (before.lat[ana_before], before.lon[ana_before])


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    dataset, _ = dataset_with_users(town(at_home=True))
    whole = estimate_homes(dataset, "fused")
    monkeypatch.setattr(user_venues, "_BLOCK_CHECKINS", 50)
    assert all(map(np.array_equal, estimate_homes(dataset, "fused"), whole))


@both_methods
def test_a_user_with_50_000_venues_gets_a_home(method):
    places = np.random.default_rng(0).normal(LISBON, 0.02, (50_000, 2)).tolist()
    dataset, _ = dataset_with_users([visit("bot", 0, n, at, f"v{n}") for n, at in enumerate(places)])
    assert km_from(estimate_homes(dataset, method), 0, LISBON) < 15


def exposure_of(rows, crowd, top=5):
    """The first user's chance within a mile, their clues, and the check-in behind each clue."""
    trajectories = trace_of(rows).trajectories
    exposure = expose(trajectories, feed_stats_of(dataset_with_users(crowd)[0].interactions), top)
    clues = exposure.clues[0, : exposure.sizes[0]]
    return exposure.within_mile[0], clues, trajectories.checkins[clues["row"]]


@pytest.mark.parametrize(
    "crowd", [town(), []], ids=["a interactions without the user", "an empty interactions"]
)
def test_the_station_and_the_grocer_give_a_commuter_away(crowd):
    within_mile, clues, checkins = exposure_of(commuter("ana", range(120), categories=True), crowd)
    assert within_mile > 0.4
    assert set(checkins["venue"][:2]) == {key_of(f"station{LISBON}8"), key_of(f"grocer{LISBON}8")}
    assert clues["reason"][checkins["venue"] == key_of(f"station{LISBON}8")] == ExposureReason.STARTS_THE_DAY
    assert 0.9 < clues["share"].sum() <= 1.0001
    assert (np.diff(clues["share"]) <= 0).all()


@pytest.mark.parametrize(
    ("categories", "reason"),
    [(True, ExposureReason.LABELLED_AS_A_HOME), (False, ExposureReason.PROBABLY_THE_HOME_ITSELF)],
)
def test_a_published_home_is_the_first_clue(categories, reason):
    life = commuter("ana", range(120), at_home=True, categories=categories)
    within_mile, clues, checkins = exposure_of(life, town(), top=1)
    assert within_mile > 0.7
    assert clues[["reason", "checkins"]].tolist() == [(reason, 120)]
    assert checkins["venue"][0] == key_of(f"flatana{LISBON}8")


def test_a_tourist_gives_little_away():
    assert exposure_of(tourist("ana", 50), town())[0] < 0.1


def test_each_user_is_exposed_alike_alone_and_among_others():
    dataset, _ = dataset_with_users(town(at_home=True))
    trajectories, feed_stats = dataset.trajectories, feed_stats_of(dataset.interactions)
    together = expose(trajectories, feed_stats)
    for user, start in enumerate(trajectories.starts[:-1]):
        alone = expose(trajectories.keep(np.arange(start, trajectories.starts[user + 1])), feed_stats)
        assert alone.within_mile[0] == pytest.approx(together.within_mile[user], rel=1e-4)
        assert alone.clues["row"][0, 0] + start == together.clues["row"][user, 0]


def test_a_users_exposure_alone_tells_the_same_story_as_their_published_home():
    torn = commuter("torn", range(0, 120, 2), at_home=True) + commuter("torn", range(1, 120, 2), OSLO)
    rows = (
        town(at_home=True)
        + town(OSLO)
        + torn
        + commuter("labelled", range(60), at_home=True, categories=True)
    )
    dataset, _ = dataset_with_users(rows, [("torn", f"local{n}{OSLO}") for n in range(5)])
    homes, feed_stats = estimate_homes(dataset, "fused"), feed_stats_of(dataset.interactions)
    for user, ends in enumerate(pairwise(dataset.trajectories.starts)):
        own = dataset.trajectories.keep(np.arange(*ends))
        within_mile, sizes, clues = expose(own, feed_stats)
        assert (within_mile[0] >= CONFIDENCE) == (homes.radius_km[user] <= KM_PER_MILE)
        first = own.checkins[clues["row"][0, : sizes[0]][0]]
        assert km_from(homes, user, (first["lat_e7"] / E7, first["lon_e7"] / E7)) < KM_PER_MILE
    assert 0 < np.count_nonzero(homes.radius_km <= KM_PER_MILE) < len(homes.user)


def test_nobody_has_no_exposure():
    dataset, _ = dataset_with_users([])
    assert expose(dataset.trajectories, feed_stats_of(dataset.interactions)).clues.shape == (0, 5)
