"""The first rows of published data sets, read in place."""

import pytest

from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_checkins, read_friendships
from sojourn.infra.settings import InputSettings

WITH_VENUES = {
    "tist2015_Checkins.txt": "tist2015_POIs.txt",
    "liu_vldb2017_checkins.txt": "liu_vldb2017_poi_coos.txt",
    "umn_checkins.dat": "umn_venues.dat",
}


@pytest.fixture
def read(real_data):
    def read_sample(name):
        venues = str(real_data(f"formats/{WITH_VENUES[name]}")) if name in WITH_VENUES else None
        return read_checkins([real_data(f"formats/{name}")], InputSettings(venues=venues))

    return read_sample


def cells(path, delimiter):
    return [
        [cell.strip() for cell in line.split(delimiter)] for line in path.read_text("latin-1").splitlines()
    ]


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("snap_gowalla_totalCheckins.txt", 200),
        ("snap_brightkite_totalCheckins.txt", 3),
        ("tsmc2014_nyc.txt", 200),
        ("foursquare_lng_before_lat.csv", 199),
        ("skmob_privacy_toy.csv", 23),
        ("trackintel_staypoints.csv", 2),
        *((name, 200) for name in WITH_VENUES),
    ],
)
def test_every_row_is_used(read, name, rows):
    counts = read(name).counts
    assert (counts.read, counts.used) == (rows, rows)


def test_the_two_layouts_of_tsmc_agree(read):
    assert read("tsmc2014_nyc.txt").checkins.equals(read("tsmc2014_nyc_kaggle.csv").checkins)


def test_tist_with_its_venues_agrees_with_the_joined_copy(read):
    joined = read("foursquare_lng_before_lat.csv").checkins
    assert read("tist2015_Checkins.txt").checkins.head(len(joined)).equals(joined)


def test_snap_agrees_with_a_plain_split(read, real_data):
    name = "snap_gowalla_totalCheckins.txt"
    rows = cells(real_data(f"formats/{name}"), "\t")
    expected = [(user, float(lat), float(lon), venue) for user, _, lat, lon, venue in rows]
    assert read(name).checkins["user_id", "lat", "lon", "venue_id"].rows() == expected


def test_umn_takes_positions_from_its_venues(read, real_data):
    rows = cells(real_data("formats/umn_venues.dat"), "|")[2:]
    listed = {(row[0], float(row[1]), float(row[2])) for row in rows if row[1:]}
    assert set(read("umn_checkins.dat").checkins["venue_id", "lat", "lon"].rows()) <= listed


def test_trackintel_points_are_longitude_first(read):
    assert all(lat > 40 > lon for lat, lon in read("trackintel_staypoints.csv").checkins["lat", "lon"].rows())


@pytest.mark.parametrize("name", WITH_VENUES)
def test_without_its_venue_file_a_layout_asks_for_it(real_data, name):
    with pytest.raises(SojournError, match="--venues"):
        read_checkins([real_data(f"formats/{name}")])


@pytest.mark.parametrize("name", ["snap_gowalla_edges.txt", "umn_socialgraph.dat"])
def test_every_friendship_is_used(real_data, name):
    assert tuple(map(len, read_friendships(real_data(f"formats/{name}")))) == (200, 0)
