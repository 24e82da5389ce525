from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_checkins
from sojourn.infra.files.readers import delimited
from sojourn.infra.files.readers.times import read_times
from sojourn.infra.files.validation.rules import RejectReason
from sojourn.infra.settings import InputSettings
from tests.files import read, rejects_of

MOMENT = 1333476009  # 2012-04-03 18:00:09 UTC
HOUR = 3600
TOKYO = "35.68;139.69"


def table(*stamps, name="time"):
    return f"user;lat;lon;{name}\n" + "".join(f"ana;{TOKYO};{stamp}\n" for stamp in stamps)


def times(folder, text, **flags):
    return read(folder, text, **flags).checkins["time"].to_list()


@pytest.mark.parametrize(
    "stamp",
    [
        "2012-04-03T18:00:09Z",
        "2012-04-03T18:00:09.999Z",
        "2012-04-03t18:00:09z",
        "2012-04-03 18:00:09",
        "2012-04-03 18:00:09 UTC",
        "2012-04-03 18:00:09 (UTC)",
        "2012-04-03 20:00:09 UTC +02:00",
        "2012-04-03T23:30:09+05:30",
        "2012-04-03 14:00:09-04",
        "2012-04-04T03:00:09+0900",
        "2012-04-03T20:00:09+02:00[Europe/Paris]",
        "20120403T180009Z",
        "2012/4/3 6:00:09 PM",
        "Tue Apr 03 18:00:09 +0000 2012",
        "Tue, 03 Apr 2012 18:00:09 GMT",
        "Tue Apr 03 2012 14:00:09 GMT-0400 (Eastern Daylight Time)",
        "April 3, 2012 6:00:09 p.m.",
        "03-Apr-12 18:00:09",
        "1333476009",
        "1333476009.7",
        "1333476009000",
        "1333476009999999",
        "1333476009000000000",
    ],
)
def test_each_spelling_gives_the_same_second(tmp_path, stamp):
    assert times(tmp_path, table(stamp)) == [MOMENT]
    assert times(tmp_path, table(stamp, MOMENT, "2012-04-03T18:00:09Z")) == [MOMENT] * 3


@pytest.mark.parametrize(
    "stamp",
    [
        "",
        "NaN",
        "soon",
        "18:00:09",
        "2012-04-03",
        "April 3 18:00",
        "April 2012 18:00",
        "2012-02-30 18:00:09",
        "2012-13-04 18:00:09",
        "2012-04-03 25:00:09",
        "2012-04-03 18:61:09",
        "2012-04-03 18:00:79",
        "2012-04-03 18:00 AM",
        "2012-04-03 18:00:09 CST",
        "2012-04-03 18:00:09 (CST)",
        "2012-04-03T18:00:09[Europe/Paris]",
        "2012-04-03 18:00:09+99:00",
        "1.33348E+12",
    ],
)
def test_a_time_that_is_partial_or_impossible_is_rejected(tmp_path, stamp):
    assert rejects_of(read(tmp_path, table(MOMENT, stamp))) == [(3, RejectReason.BAD_TIME)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.integers(0, 2**33),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S%z", "%a %b %d %H:%M:%S %z %Y", "%d/%m/%Y %I:%M:%S %p %z"]),
)
def test_any_moment_at_any_offset_is_read_back(second, quarters, spelling):
    stamp = datetime.fromtimestamp(second, timezone(timedelta(minutes=15 * quarters))).strftime(spelling)
    assert read_times(pl.Series([stamp]), lambda: "day-first").seconds.tolist() == [second]


@pytest.mark.parametrize(
    "stamps",
    [
        ("03/04/2012 18:00:09", "13/04/2012 18:00:09"),
        ("4/3/12 6:00:09 PM", "4/13/12 6:00:09 PM"),
        ("03.04.2012 18:00:09", "13.04.2012 18:00:09"),
        ("03-04-2012, 18:00:09", "13-04-2012, 18:00:09"),
        ("Tue,03/04/2012 18:00:09", "Fri,13/04/2012 18:00:09"),
        ("'03/04/2012 18:00:09", "'13/04/2012 18:00:09"),
    ],
)
def test_the_last_row_settles_the_order_for_the_whole_column(tmp_path, monkeypatch, stamps):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 1)
    assert times(tmp_path, table(*[stamps[0]] * 9, stamps[1])) == [MOMENT] * 9 + [MOMENT + 240 * HOUR]


@pytest.mark.parametrize("stamps", [["03/04/2012 18:00"], ["13/04/2012 18:00", "04/13/2012 18:00"]])
def test_an_order_that_the_file_cannot_settle_asks_for_the_flag(tmp_path, stamps):
    with pytest.raises(SojournError, match="--date-order day-first or --date-order month-first"):
        read(tmp_path, table(*stamps))


def test_a_two_digit_year_in_front_is_not_taken_for_the_day(tmp_path):
    with pytest.raises(SojournError, match="start with a two-digit year"):
        read(tmp_path, table("24-04-13 18:00", "24-04-14 18:00", "24-04-15 18:00"))


def test_a_date_against_the_given_order_is_rejected_not_swapped(tmp_path):
    text = table("04/03/2012 18:00:09", "2012-04-03 18:00:09", "13/04/2012 18:00:09")
    assert times(tmp_path, text, date_order="month-first") == [MOMENT, MOMENT]
    assert times(tmp_path, text, date_order="day-first")[1] == MOMENT


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("date;time", "2012-04-03;18:00:09"),
        ("Time;Day", "6:00:09 PM;2012-04-03 00:00:00"),
        ("local_date;local_time;utc_date;utc_time", "2012-04-04;03:00:09;2012-04-03;18:00:09"),
        ("checkin_date;time", "2012-04-03;18:00:09"),
        ("date;timestamp", "2012-04-04;1333476009"),
    ],
)
def test_date_and_time_may_be_separate_columns(tmp_path, names, cells):
    assert times(tmp_path, table(cells, name=names)) == [MOMENT]


def test_typed_columns_give_the_same_second():
    moment = datetime.fromtimestamp(MOMENT, UTC)
    place = pl.DataFrame({"user": 1, "lat": 35.68, "lon": 139.69})
    frames = [
        place.with_columns(time=pl.lit(moment).dt.convert_time_zone("Asia/Tokyo")),
        place.with_columns(time=pl.lit(moment.replace(tzinfo=None)).dt.cast_time_unit("ns")),
        place.with_columns(date=moment.date(), time=moment.time()),
    ]
    assert read_checkins(frames).checkins["time"].to_list() == [MOMENT] * 3


@pytest.mark.parametrize("number", ["41002.75", "20120403", "2012040318", "201204031800", "18"])
def test_numbers_that_are_not_epochs_are_refused(tmp_path, number):
    with pytest.raises(SojournError, match="not seconds since 1970"):
        read(tmp_path, table(number))


@pytest.mark.parametrize("unit", [1, 60, 60_000])
def test_a_count_from_zero_is_not_read_as_the_1970s(tmp_path, unit):
    with pytest.raises(SojournError, match="a count from zero"):
        read(tmp_path, table(*(minutes * unit for minutes in range(1, 10_000, 300))))


def test_the_times_at_which_rows_were_stored_are_refused(tmp_path):
    def stored(step):
        rows = (f"ana,48.{n % 2},2.3,{MOMENT + n * step},{MOMENT - n * HOUR}\n" for n in range(12))
        return "user,lat,lon,created_at,seen\n" + "".join(rows)

    with pytest.raises(SojournError, match="'created_at' seems to be when rows were stored"):
        read(tmp_path, stored(1))
    assert times(tmp_path, stored(1), columns={"timestamp": "seen"})[1] == MOMENT - HOUR
    assert times(tmp_path, stored(HOUR))[1] == MOMENT + HOUR


@pytest.mark.parametrize(("zone", "hours"), [(None, 0), ("utc", 0), ("local", 9), ("America/New_York", -4)])
def test_the_zone_applies_only_to_times_that_have_none(tmp_path, zone, hours):
    text = table("2012-04-03 18:00:09", "2012-04-03T18:00:09Z", MOMENT)
    assert times(tmp_path, text, timezone=zone) == [MOMENT - hours * HOUR, MOMENT, MOMENT]


def test_a_column_named_local_is_local_by_the_offset_else_the_position(tmp_path):
    text = table("2012-04-03 18:00:09;", "2012-04-03 18:00:09;60", name="local_time;utc_offset_minutes")
    assert times(tmp_path, text) == [MOMENT - 9 * HOUR, MOMENT - HOUR]


@pytest.mark.parametrize("name", ["Time (JST)", "time [UTC+9]", "Time (Asia/Tokyo)"])
def test_a_column_that_names_another_zone_asks_for_the_flag(tmp_path, name):
    text = table("2012-04-04 03:00:09", name=name)
    with pytest.raises(SojournError, match="is not in UTC: give --timezone"):
        read(tmp_path, text)
    assert times(tmp_path, text, timezone="Asia/Tokyo") == [MOMENT]


def test_the_column_of_dates_may_name_the_zone(tmp_path):
    with pytest.raises(SojournError, match=r"'Date \(JST\)' is not in UTC"):
        read(tmp_path, table("2012-04-04;03:00:09", name="Date (JST);Time"))
    text = table("2012-04-04;03:00:09", name="local_date;time")
    with pytest.raises(SojournError, match="--column date=NAME"):
        read(tmp_path, text)
    assert times(tmp_path, text, columns={"date": "local_date"}) == [MOMENT]


def test_dates_that_were_padded_with_midnight_are_refused(tmp_path):
    text = table(*(f"2012-04-{day} 00:00:00" for day in range(10, 30)))
    with pytest.raises(SojournError, match="only dates"):
        read(tmp_path, text)
    assert len(times(tmp_path, text, timezone="UTC")) == 20


def test_offsets_with_the_sign_reversed_are_refused(tmp_path):
    text = table(*[f"{MOMENT};-540"] * 10, name="time;timezoneOffset")
    with pytest.raises(SojournError, match="--column utc_offset_minutes=-"):
        read(tmp_path, text)
    assert read(tmp_path, text, columns={"utc_offset_minutes": "-"}).counts.used == 10
    assert read(tmp_path, text.replace("-540", "540")).counts.used == 10


def test_an_unknown_zone_is_refused():
    with pytest.raises(SojournError, match="--timezone"):
        InputSettings(timezone="Mars/Olympus")


def daily_life(zone):
    """Ten people in Tokyo who are out from 08:00 to 23:00, on the clock of this zone."""
    hours = pl.datetime_range(
        datetime(2012, 4, 1), datetime(2012, 4, 8), "1h", time_zone="Asia/Tokyo", eager=True
    )
    clock = hours.filter(hours.dt.hour() >= 8).dt.convert_time_zone(zone).dt.replace_time_zone(None)
    users = pl.DataFrame({"user": range(10), "lat": 35.68, "lon": 139.69})
    return users.join(clock.to_frame("time"), how="cross")


def test_a_rhythm_that_contradicts_utc_asks_for_the_zone():
    with pytest.raises(SojournError, match="--timezone local"):
        read_checkins([daily_life("Asia/Tokyo")])
    local = read_checkins([daily_life("Asia/Tokyo")], InputSettings(timezone="local"))
    assert local.checkins.equals(read_checkins([daily_life("UTC")]).checkins)


def test_local_times_that_are_labelled_utc_get_a_warning():
    wrong, right = (
        read_checkins([daily_life(zone).with_columns(pl.col("time").dt.to_string("%FT%TZ"))])
        for zone in ("Asia/Tokyo", "UTC")
    )
    assert [text.partition(":")[0] for text in wrong.warnings] == ["the daily rhythm is hours out"]
    assert right.warnings == []


def test_the_rhythm_is_not_judged_on_a_small_trace_or_against_the_flag():
    assert read_checkins([daily_life("Asia/Tokyo").head(200)]).counts.used == 200
    assert read_checkins([daily_life("Asia/Tokyo")], InputSettings(timezone="UTC")).counts.used == 1120


@pytest.mark.parametrize(
    ("city", "zone"),
    [
        ("foursquare_phoenix", "America/Phoenix"),
        ("foursquare_social_nyc", "America/New_York"),
        ("gowalla_austin", "America/Chicago"),
    ],
)
def test_real_traces_pass_as_utc_and_are_stopped_as_local(real_data, city, zone):
    checkins = read_checkins([real_data(f"data/{city}/checkins.csv.gz")]).checkins
    utc = checkins.with_columns(pl.from_epoch("time"))
    assert read_checkins([utc]).checkins.equals(checkins)
    local = pl.col("time").dt.convert_time_zone(zone).dt.replace_time_zone(None)
    with pytest.raises(SojournError, match="--timezone"):
        read_checkins([utc.with_columns(local)])


@pytest.mark.parametrize("stamp", ["03 04 2012 18:00", "120403 18:00"])
def test_the_order_of_a_date_with_no_punctuation_is_not_guessed(tmp_path, stamp):
    reading = read(tmp_path, table("2012-04-03 18:00", "2012-04-03 19:00", stamp))
    assert [line for line, _ in rejects_of(reading)] == [4]


@pytest.mark.parametrize("name", ["Time (MSK)", "Time (Eastern)", "time [est]"])
def test_any_words_in_brackets_may_name_a_zone(tmp_path, name):
    with pytest.raises(SojournError, match="--timezone"):
        read(tmp_path, table("2012-04-03 18:00:09", name=name))


@pytest.mark.parametrize("name", ["Time (yyyy-mm-dd hh:mm:ss)", "Time (ymd hms)", "time (ISO)", "Time (utc)"])
def test_a_format_in_brackets_names_no_zone(tmp_path, name):
    assert times(tmp_path, table("2012-04-03 18:00:09", name=name)) == [MOMENT]


def test_a_time_is_not_assumed_to_be_utc_beside_a_column_that_is(tmp_path):
    text = table("2012-04-04 03:00:09;2012-04-03 18:00:09", name="time;date_utc")
    with pytest.raises(SojournError, match="'date_utc' is in UTC"):
        read(tmp_path, text)
    assert times(tmp_path, text, columns={"timestamp": "date_utc"}) == [MOMENT]


def test_a_local_date_is_not_joined_to_a_clock_in_utc(tmp_path):
    names = "date;time;utc_time"
    with pytest.raises(SojournError, match="'date' may go with 'time'"):
        read(tmp_path, table("2012-04-04;03:00:09;18:00:09", name=names))
    assert times(tmp_path, table("2012-04-04;03:00:09;2012-04-03 18:00:09", name=names)) == [MOMENT]


def test_a_date_that_was_filled_in_does_not_win_over_the_real_ones(tmp_path):
    rows = [f"2012-04-0{day};2026-01-01 1{day}:00" for day in range(1, 6)]
    with pytest.raises(SojournError, match="falls on one day"):
        read(tmp_path, table(*rows, name="date;time"))
