"""One visit to a tower, as other programs export it."""

import json

import pytest

from tests.files import ROWS, read, rows_of, save

_, TIME, LAT, LON, _ = ROWS[0]
START, END = "2012-04-03T20:00:09.000+02:00", "2012-04-03T21:00:09.000+02:00"
E7 = {"latitudeE7": 488584000, "longitudeE7": 22945000}


def timeline(**place):
    journey = {"startTime": START, "endTime": END, "activity": {"distanceMeters": 5}}
    return [journey, journey, {"startTime": START, "endTime": END, "visit": {"topCandidate": place}}]


def takeout(**duration):
    location = E7 | {"placeId": "tower", "semanticType": "TYPE_HOME"}
    visit = {"placeVisit": {"location": location, "duration": duration}}
    return {"timelineObjects": [{"activitySegment": {}}, visit, {"activitySegment": {}}]}


GOOGLE = {
    "iPhone": timeline(placeID="tower", semanticType="Home", placeLocation=f"geo:{LAT},{LON}"),
    "Android": {
        "semanticSegments": timeline(
            placeId="tower", semanticType="INFERRED_HOME", placeLocation={"latLng": f"{LAT}°, {LON}°"}
        ),
        "rawSignals": [{"position": {}}],
    },
    "Takeout": takeout(startTimestamp=START, endTimestamp=END),
    "older Takeout": takeout(startTimestampMs=f"{TIME}000", endTimestampMs=f"{TIME + 3600}000"),
}


@pytest.mark.parametrize("export", GOOGLE)
def test_googles_visits_are_read_and_its_journeys_skipped(tmp_path, export):
    reading = read(tmp_path, json.dumps(GOOGLE[export], indent=2, ensure_ascii=False))
    assert rows_of(reading) == [("me", *ROWS[0][1:])]
    assert (reading.checkins["category"][0].lower(), reading.checkins["left_at"][0]) == ("home", TIME + 3600)
    assert str(reading.counts) == "1 row read: 1 used, 0 duplicates, 0 rejected"
    assert "Records skipped, as neither visits nor positions: 2" in reading.notes


POINT = f'lat="{LAT}" lon="{LON}"><time>2012-04-03T18:00:09Z</time>'
OWNTRACKS = {"_type": "location", "lat": LAT, "lon": LON, "tst": TIME, "created_at": TIME + 9999}
POSITIONS = {
    "Takeout's records": json.dumps(
        {"locations": [E7 | {"timestamp": START, "activity": [{"type": "STILL"}]}]}
    ),
    "OwnTracks": "\n".join(
        map(json.dumps, [{"_type": "lwt", "tst": 1}, OWNTRACKS, OWNTRACKS | {"_type": "waypoint"}])
    ),
    "GPX track": '<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">'
    f'<wpt lat="1" lon="2"/><trk><trkseg><trkpt {POINT}</trkpt></trkseg></trk></gpx>',
    "GPX waypoints": f"<gpx><wpt {POINT}</wpt></gpx>",
}


@pytest.mark.parametrize("export", POSITIONS)
def test_a_position_with_no_venue_is_read(tmp_path, export):
    reading = read(tmp_path, POSITIONS[export], user="ana")
    assert rows_of(reading) == [("ana", TIME, LAT, LON, f"{LAT},{LON}")]
    assert reading.rejected.is_empty()


def test_swarm_gives_the_venues_name_and_first_category(tmp_path):
    categories = [{"name": "Monument"}, {"name": "Park"}]
    venue = {"id": "tower", "name": "Tour", "location": {"lat": LAT, "lng": LON}, "categories": categories}
    item = {"id": "k", "createdAt": TIME, "timeZoneOffset": 120, "venue": venue, "photos": {"items": [{}]}}
    for document in (item, {"count": 1, "items": [item]}):
        checkins = read(tmp_path, json.dumps(document), user="ana").checkins
        assert checkins.rows() == [(*ROWS[0], "Monument", 120, None, "Tour")]


def test_foursquares_own_export_has_its_position_beside_the_venue(tmp_path):
    item = {"createdAt": "2012-04-03 18:00:09.000000", "lat": LAT, "lng": LON, "venue": {"id": "tower"}}
    assert rows_of(read(tmp_path, json.dumps({"items": [item]}), user="ana")) == ROWS[:1]


def test_libcity_has_its_venues_apart_and_longitude_first(tmp_path):
    venues = save(tmp_path, f'geo_id,type,coordinates\ntower,Point,"[{LON}, {LAT}]"\n', "geo")
    text = "dyna_id,type,time,entity_id,location\n0,trajectory,2012-04-03T18:00:09Z,ana,tower\n"
    assert rows_of(read(tmp_path, text, venues=str(venues))) == ROWS[:1]
