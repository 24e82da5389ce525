import json

import polars as pl
import pytest

from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_checkins, read_friendships, read_homes
from sojourn.infra.files.validation.rules import RejectReason
from tests.files import HEADER, LINES, OBJECTS, ROWS, read, rejects_of, rows_of, save

BODY = "\n".join(LINES)
IDS = ["007", "7", "NA", "null", "1e5", "1.50", "9223372036854775809", "=1+1", "#1", "東京"]


@pytest.mark.parametrize(
    "header",
    [
        "uid,datetime,latitude,lng,POI_id",
        "userId,Check-in Time,LAT,Long,loc_ID",
        " User ID ,Time (UTC),Latitude (°),Longitude [deg],Place ID",
        "# user,created_at,y,x,spotid",
        "[user],[check-in time],[latitude],[longitude],[location id]",
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_usual_names_are_found_in_any_order(tmp_path, header, step):
    text = "\n".join(",".join(line.split(",")[::step]) for line in [header, *LINES])
    assert rows_of(read(tmp_path, text)) == ROWS


def test_unusual_names_ask_for_the_flag_and_then_take_it(tmp_path):
    text = f"who,when,north,east,where\n{BODY}"
    with pytest.raises(SojournError, match=r"no user_id column among 'who', .* --column user_id=NAME"):
        read(tmp_path, text)
    columns = dict(zip(HEADER.split(","), ["Who", "when", "north", "east", "where"], strict=True))
    assert rows_of(read(tmp_path, text, columns=columns)) == ROWS


def test_columns_without_a_header_are_chosen_by_number(tmp_path):
    text = "\n".join(",".join(line.split(",")[::-1]) for line in LINES)
    with pytest.raises(SojournError, match="--column FIELD=NUMBER"):
        read(tmp_path, text)
    assert rows_of(read(tmp_path, text, columns=dict(zip(HEADER.split(","), "54321", strict=True)))) == ROWS


def test_venue_numbers_in_the_place_of_times_are_not_read_as_1970(tmp_path):
    with pytest.raises(SojournError, match="the times look like ids"):
        read(tmp_path, "1,22847,30.2,-97.7,1287532527\n1,420315,30.3,-97.8,1287440263\n")


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"user_id": "who"}, "user_id=who: there is no such column"), ({"usr": "lat"}, "'usr' is not one of")],
)
def test_a_mistyped_choice_is_refused(tmp_path, columns, message):
    with pytest.raises(SojournError, match=message):
        read(tmp_path, f"{HEADER}\n{BODY}", columns=columns)


def test_two_columns_with_one_name_are_refused(tmp_path):
    with pytest.raises(SojournError, match="both 'lat' and 'Lat' could be lat"):
        read(tmp_path, f"{HEADER},Lat\n{LINES[0]},1.5")


@pytest.mark.parametrize("names", ["local_time,utc_time", "timestamp,UTC", "localTime,timestamp"])
def test_the_utc_column_wins(tmp_path, names):
    reading = read(tmp_path, f"user,lat,lon,{names}\nana,48.8,2.3,2012-04-03 20:00:09,2012-04-03 18:00:09")
    assert reading.checkins["time"].to_list() == [ROWS[0][1]]


@pytest.mark.parametrize("name", ["unix_timestamp", "epoch_seconds"])
def test_seconds_since_1970_are_the_utc_column(tmp_path, name):
    reading = read(tmp_path, f"user,lat,lon,datetime,{name}\nana,48.8,2.3,2012-04-03 20:00:09,1333476009")
    assert reading.checkins["time"].to_list() == [1333476009]


def test_the_time_of_the_visit_wins_over_that_of_the_row(tmp_path):
    reading = read(tmp_path, "user,lat,lon,created_at,visited_at\nana,48.8,2.3,1433476009,1333476009")
    assert reading.checkins["time"].to_list() == [1333476009]


def test_without_a_venue_id_the_position_names_the_venue(tmp_path):
    text = f"{HEADER}\na,1333476009,48.50,2,x\nb,1333476009,48.5,2.0,y\nb,1333476009,48.5,3,y"
    venues = read(tmp_path, text, columns={"venue_id": "-"}).checkins["venue_id"]
    assert venues.to_list() == ["48.5,2.0", "48.5,2.0", "48.5,3.0"]


def test_ids_survive_exactly_in_text(tmp_path):
    checkins = read(tmp_path, HEADER + "".join(f"\n{id},1333476009,1,2,{id}" for id in IDS)).checkins
    assert checkins["user_id"].to_list() == checkins["venue_id"].to_list() == IDS


def test_whole_numbers_that_pandas_wrote_as_floats_are_the_same_ids(tmp_path):
    text = HEADER + "".join(f"\n{id},1333476009,1,2,{id}" for id in ["104.0", "104", "v1.0", "007.0"])
    checkins = read(tmp_path, text).checkins
    assert checkins["user_id"].to_list() == checkins["venue_id"].to_list() == ["104", "104", "v1.0", "007.0"]


def test_a_file_with_no_users_asks_whose_it_is(tmp_path):
    text = "time,lat,lon,venue\n1333476009,48.8584,2.2945,tower"
    with pytest.raises(SojournError, match="--user ID"):
        read(tmp_path, text)
    assert rows_of(read(tmp_path, text, user="ana")) == ROWS[:1]
    assert rows_of(read(tmp_path, f"{HEADER}\n{BODY}", user="cy")) == ROWS


@pytest.mark.parametrize("path", ["at.pair.1", "at.pair[1]"])
def test_a_path_may_lead_into_a_list(tmp_path, path):
    text = json.dumps(
        {"user": "ana", "time": 1333476009, "venue": "tower", "at": {"pair": [2.2945, 48.8584]}}
    )
    assert rows_of(read(tmp_path, text, columns={"lat": path, "lon": "at.pair.0"})) == ROWS[:1]


def test_the_notes_say_what_was_assumed(tmp_path):
    text = "uid,time,lat,lon,venue_id\nJosé,13/04/2012 18:00,48.8,2.3,v"
    assert read(tmp_path, text.encode("latin-1")).notes == [
        "Columns: user_id='uid', timestamp='time', venue_id, lat, lon; dates day-first; encoding cp1252",
        "Times with no zone, taken as UTC unless --timezone is given: 1",
    ]
    (note,) = read(tmp_path, text, timezone="Europe/Paris").notes
    assert note.endswith("encoding utf-8; time zone Europe/Paris")


def test_json_numbers_are_ids_as_spelled(tmp_path):
    numbers = ["7", "1e5", "1.50", "9223372036854775809", "123456789012345678901234567890"]
    text = "\n".join(json.dumps(OBJECTS[0]).replace('"ana"', number) for number in numbers)
    assert read(tmp_path, text).checkins["user_id"].to_list() == numbers


def test_a_float_id_is_whole_unless_it_has_lost_digits():
    reading = read_checkins([pl.DataFrame(OBJECTS).with_columns(user_id=pl.Series([7.0, 1e15, 2.0**60]))])
    assert reading.checkins["user_id"].to_list() == ["7", "1000000000000000"]
    assert rejects_of(reading) == [(3, RejectReason.ROUNDED_ID)]


@pytest.mark.parametrize(
    ("name", "cell", "minutes"),
    [
        ("utc_offset_minutes", "-240", -240),
        ("utc_offset_minutes", "-240.0", -240),
        ("timezoneOffset", "330", 330),
        ("utc_offset", "5.5", 330),
        ("utc_offset", "-14400", -240),
        ("utc_offset", "-03:30", -210),
        ("utc_offset", "+0300", 180),
        ("utc_offset", "NA", None),
        ("utc_offset", "", None),
        ("offset", "12", None),
    ],
)
def test_offsets_are_read_in_their_unit(tmp_path, name, cell, minutes):
    assert read(tmp_path, f"{HEADER},{name}\n{LINES[0]},{cell}").checkins["utc_offset_minutes"][0] == minutes


def test_venue_positions_win_and_unlisted_venues_are_rejected(tmp_path):
    listed = "id,latitude,longitude,category\ntower,10,20,Sight\nmuseum,31,40,\nmuseum,30,40,\nopera,0,0,\n"
    reading = read(tmp_path, f"{HEADER}\n{BODY}", venues=str(save(tmp_path, listed, "venues")))
    assert reading.checkins["lat", "lon", "category"].rows() == [(10, 20, "Sight"), (30, 40, None)]
    assert rejects_of(reading) == [(4, RejectReason.UNLISTED_VENUE), (5, RejectReason.NULL_ISLAND)]
    assert reading.counts.rejected == {RejectReason.UNLISTED_VENUE: 1}


@pytest.mark.parametrize(("header", "lat", "lon"), [("id,east,north\n", "north", "east"), ("", "3", "2")])
def test_with_a_venue_file_the_chosen_positions_are_its_columns(tmp_path, header, lat, lon):
    venues = str(save(tmp_path, f"{header}tower,2.2945,48.8584", "venues"))
    text = "user,venue,time\nana,tower,1333476009"
    assert rows_of(read(tmp_path, text, venues=venues, columns={"lat": lat, "lon": lon})) == ROWS[:1]


def test_rows_without_positions_ask_for_the_venue_file(tmp_path):
    with pytest.raises(SojournError, match="--venues FILE"):
        read(tmp_path, "user,venue,time\nana,tower,1333476009")


@pytest.mark.parametrize(
    "text",
    [
        "user_id,friend_id\n007,bo\nbo,cy",
        "007\tbo\nbo\tcy",
        "# Nodes: 3\n007 bo\nbo cy",
        "# source target weight\n007 bo 1\nbo cy 1",
        "Target;Source;Weight\nbo;007;1\ncy;bo;1",
    ],
)
def test_friendships_are_read_with_or_without_a_header(tmp_path, text):
    assert read_friendships(save(tmp_path, text)).valid.rows() == [("007", "bo"), ("bo", "cy")]


def test_pandas_row_numbers_are_not_taken_for_users(tmp_path):
    with pytest.raises(SojournError, match="index=False"):
        read_friendships(save(tmp_path, ",0,1\n0,5,6\n1,7,8\n"))


@pytest.mark.parametrize("header", ["uid,home_lat,home_lng\n", ""])
def test_homes_meet_the_rules_for_positions(tmp_path, header):
    homes = read_homes(save(tmp_path, f"{header}007,48.5,2.5\nbo,0,0\n"))
    assert homes.valid.rows() == [("007", 48.5, 2.5)]
    assert homes.rejected["reason"].to_list() == [RejectReason.NULL_ISLAND]


def test_offsets_that_a_spreadsheet_has_made_numbers_are_refused(tmp_path):
    def new_york(offset):
        rows = [f"ana,{1333476009 + 999 * n},40.7{n},-73.98,v{n},{offset}" for n in range(12)]
        return read(tmp_path, "\n".join([f"{HEADER},utc_offset", *rows]))

    assert {*new_york("-0400").checkins["utc_offset_minutes"]} == {-240}
    with pytest.raises(SojournError, match="leading zero"):
        new_york("-400")


def test_an_id_that_starts_like_a_comment_is_read(tmp_path):
    reading = read(tmp_path, f"# Check-ins\n#{BODY}")
    assert reading.checkins["user_id"].to_list() == ["#ana", "ana", "bo"]


def test_lists_of_friends_are_not_taken_for_one_friend(tmp_path):
    with pytest.raises(SojournError, match="one pair a row"):
        read_friendships(save(tmp_path, "user\tfriend\n1\t2,3,4\n2\t1\n3\t1,4\n"))


def test_swapped_homes_are_refused(tmp_path):
    homes = "".join(f"u{n},-73.9{n},40.7{n}\n" for n in range(12))
    with pytest.raises(SojournError, match="swapped"):
        read_homes(save(tmp_path, homes))
