from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from sojourn.infra.core.localtime import Zones, utc_offsets, wall_clock_offsets
from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.files import read_checkins

CITIES = {
    "America/New_York": (40.71, -74.01),
    "America/Phoenix": (33.45, -112.07),
    "Europe/Madrid": (40.42, -3.70),
    "Asia/Kathmandu": (27.72, 85.32),
    "Australia/Adelaide": (-34.93, 138.60),
    "Pacific/Apia": (-13.83, -171.76),
}


def checkins(rows):
    padded = [("u", time, lat, lon, "v", None, offset, None, None) for time, lat, lon, offset in rows]
    return pl.DataFrame(padded, CHECKIN_SCHEMA, orient="row")


def test_offsets_follow_each_zone_through_its_clock_changes():
    times = range(1293840000, 1325462400, 5 * 3600 + 1)
    rows = [(time, *position, None) for position in CITIES.values() for time in times]
    expected = [datetime.fromtimestamp(time, ZoneInfo(zone)).utcoffset() for zone in CITIES for time in times]
    assert utc_offsets(checkins(rows)).tolist() == [offset.total_seconds() / 60 for offset in expected]


def test_clocks_change_on_the_second():
    change = 1331449200  # 2012-03-11 07:00 UTC
    rows = [(time, *CITIES["America/New_York"], None) for time in (change - 1, change)]
    assert utc_offsets(checkins(rows)).tolist() == [-300, -240]


def test_a_stated_offset_wins_row_by_row():
    rows = [(1333476009, *CITIES["Europe/Madrid"], offset) for offset in (0, None, -600)]
    assert utc_offsets(checkins(rows)).tolist() == [0, 120, -600]


def test_any_place_and_time_has_an_offset_that_the_batch_does_not_change():
    rows = [
        (time, lat, lon, None) for time in (0, 2**33 - 1) for lat in (-90, 1, 90) for lon in (-180, -30, 180)
    ]
    assert utc_offsets(checkins(rows)).tolist() == [utc_offsets(checkins([row]))[0] for row in rows]
    assert len(utc_offsets(checkins([]))) == 0


@pytest.mark.parametrize(("reading", "minutes"), [("2012-11-04T01:30", -240), ("2012-11-04T02:00", -300)])
def test_an_hour_that_repeats_is_taken_as_its_first(reading, minutes):
    readings = np.array([reading], "datetime64[s]").astype(np.int64)
    assert wall_clock_offsets(Zones(["America/New_York"], np.zeros(1, np.int64)), readings) == [minutes]


def test_offsets_agree_with_those_that_foursquare_recorded(real_data):
    recorded = read_checkins([real_data("data/foursquare_social_nyc/checkins.csv.gz")]).checkins
    found = utc_offsets(recorded.with_columns(utc_offset_minutes=pl.lit(None, pl.Int16)))
    assert np.mean(found == recorded["utc_offset_minutes"].to_numpy()) > 0.98
