"""Check-outs, given in a column or found in GPS fixes."""

import json
from datetime import timedelta

import polars as pl
import pytest

from sojourn.infra.files import decode_checkins, read_checkins
from sojourn.streams.feed import checkin_values
from tests.files import HEADER, LINES, OBJECTS, ROWS, read, save

TIME = ROWS[0][1]
HOME, WORK = (48.85, 2.35), (48.88, 2.30)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("left_at", TIME + 5400),
        ("finished_at", "2012-04-03T21:30:09+02:00"),
        ("Check-out (UTC)", "2012-04-03 19:30:09"),
        ("checkout_local", "2012-04-03 21:30:09"),
        ("duration_minutes", 90),
        ("duration_mins", 90),
        ("durationMs", 5_400_000),
        ("Dwell time (h)", 1.5),
        ("duration", "1:30:00"),
        ("duration", "0 days 01:30:00"),
    ],
)
def test_a_checkout_is_a_time_or_a_duration(tmp_path, name, cell):
    assert read(tmp_path, f"{HEADER},{name}\n{LINES[0]},{cell}").checkins["left_at"][0] == TIME + 5400


def test_a_typed_duration_needs_no_unit():
    frame = pl.DataFrame(OBJECTS[:1]).with_columns(duration=timedelta(minutes=90), venue_name=[1])
    assert read_checkins([frame]).checkins["left_at", "venue_name"].rows() == [(TIME + 5400, None)]


@pytest.mark.parametrize(
    ("name", "cell"),
    [("left_at", TIME - 1), ("left_at", "soon"), ("left_at", "2099-12-31 00:00Z"), ("duration", 90)],
)
def test_a_bad_checkout_is_counted_and_its_checkin_kept(tmp_path, name, cell):
    reading = read(tmp_path, f"{HEADER},{name}\n{LINES[0]},{cell}\n{LINES[1]},\n")
    assert reading.checkins["left_at"].to_list() == [None, None]
    assert reading.notes[-1].startswith("Check-outs left out")
    assert reading.notes[-1].endswith(": 1")


def test_checkouts_and_names_survive_the_way_through_a_topic(tmp_path):
    records = [OBJECTS[0] | {"left_at": TIME + 60, "venue_name": "Tour"}, OBJECTS[1]]
    checkins = read(tmp_path, json.dumps(records)).checkins
    assert checkins["left_at", "venue_name"].rows() == [(TIME + 60, "Tour"), (None, None)]
    assert decode_checkins(checkin_values(checkins), 2**33).valid.equals(checkins)


def test_the_venue_file_names_the_venues(tmp_path):
    venues = str(save(tmp_path, "id,name,lat,lon\ntower,Tour,48.8,2.3", "venues"))
    assert read(tmp_path, f"{HEADER}\n{LINES[0]}", venues=venues).checkins["venue_name"][0] == "Tour"


def still(place, minutes, user="ana"):
    """A fix at each of these minutes, some 10 m to either side of the place."""
    return [
        (user, TIME + 60 * at, place[0], (place[1] + (-1) ** at * 1e-4 + 180) % 360 - 180) for at in minutes
    ]


def fixes(rows):
    return pl.DataFrame(rows, ["user", "time", "lat", "lon"], orient="row")


def minutes_of(reading):
    return [
        ((time - TIME) // 60, (left - TIME) // 60)
        for time, left in reading.checkins["time", "left_at"].rows()
    ]


def test_fixes_in_any_order_and_several_files_become_stays_at_venues():
    ride = [("ana", TIME + 60 * (30 + n), 48.853 + 0.003 * n, 2.33) for n in range(8)]
    rows = still(HOME, range(30)) + ride + still(WORK, range(40, 100)) + still(HOME, range(110, 130))
    reading = read_checkins([fixes(rows[::-2]), fixes(rows[::2])])
    assert minutes_of(reading) == [(0, 29), (40, 99), (110, 129)]
    assert reading.checkins["venue_id"].to_list() == ["48.85,2.35", "48.88,2.3", "48.85,2.35"]
    assert "118 rows are GPS fixes, and became 3 stays" in reading.notes


def test_a_stray_fix_does_not_end_a_stay_but_hours_of_silence_do():
    rows = still(HOME, range(20)) + still(WORK, [20]) + still(HOME, [*range(21, 40), *range(300, 320)])
    assert minutes_of(read_checkins([fixes(rows)])) == [(0, 39), (300, 319)]


def test_users_at_one_place_share_the_venue_but_not_the_stay():
    checkins = read_checkins([fixes(still(HOME, range(20)) + still(HOME, range(20, 40), "bo"))]).checkins
    assert checkins["user_id", "venue_id"].rows() == [("ana", "48.85,2.35"), ("bo", "48.85,2.35")]


def test_a_stay_on_the_antimeridian_stays_there():
    (lon,) = read_checkins([fixes(still((-16.8, 180), range(30)))]).checkins["lon"]
    assert abs(lon) == pytest.approx(180)


def test_a_track_that_never_stops_has_no_stays():
    reading = read_checkins([fixes([("ana", TIME + 60 * n, 48 + 0.01 * n, 2.3) for n in range(30)])])
    assert reading.checkins.is_empty()
    assert "30 rows are GPS fixes, and became 0 stays" in reading.notes


def test_rows_that_are_hours_apart_or_have_venues_are_check_ins():
    assert len(read_checkins([fixes(still(HOME, range(0, 3000, 100)))]).checkins) == 30
    assert len(read_checkins([fixes(still(HOME, range(30))).with_columns(venue=1)]).checkins) == 30
