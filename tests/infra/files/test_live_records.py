import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.infra.core.trace import CHECKIN_SCHEMA, FRIENDSHIP_SCHEMA
from sojourn.infra.files import decode_checkins, decode_friendships
from sojourn.infra.files.validation.rules import RejectReason
from tests.files import OBJECTS, ROWS, read

NOW = ROWS[-1][1]
DAY = 86_400


def record(**changes):
    return json.dumps(OBJECTS[0] | changes).encode()


HOSTILE = [
    (None, RejectReason.NO_VALUE),
    (b"", RejectReason.NO_VALUE),
    (b"\xff\xfe\x00", RejectReason.NOT_JSON),
    (b"null", RejectReason.NOT_JSON),
    (record() + b"\n" + record(), RejectReason.NOT_JSON),
    (record().replace(b"ana", b"\xe9"), RejectReason.NOT_JSON),
    (record(user_id="\ud800"), RejectReason.NOT_JSON),
    (record(lat=float("inf")), RejectReason.NOT_JSON),
    (b'{"NaN' + b'\\"' * 30_000, RejectReason.NOT_JSON),
    (record(extra="x").replace(b'"x"', b"[" * 30_000 + b"]" * 30_000), RejectReason.NOT_JSON),
    (record(extra="x" * 65_536), RejectReason.TOO_LONG),
    (record(user_id=True), RejectReason.WRONG_TYPE),
    (record(lat=[1]), RejectReason.WRONG_TYPE),
    (record(category={"name": "Bar"}), RejectReason.WRONG_TYPE),
    (b"{}", RejectReason.NO_USER),
    (record(user_id=""), RejectReason.NO_USER),
    (record(venue_id=None), RejectReason.NO_VENUE),
    (record(venue_id=float("nan")), RejectReason.NO_VENUE),
    (record(venue_id="v" * 257), RejectReason.LONG_ID),
    (record(timestamp="03/04/2012 18:00"), RejectReason.BAD_TIME),
    (record(timestamp=-1), RejectReason.TIME_RANGE),
    (record(timestamp=10**40), RejectReason.TIME_RANGE),
    (record(timestamp="9999-12-31T23:59:59Z"), RejectReason.TIME_RANGE),
    (record(timestamp=NOW + DAY + 1), RejectReason.FUTURE),
    (record(lat="NaN"), RejectReason.NO_POSITION),
    (record(lat=float("nan")), RejectReason.NO_POSITION),
    (record(lat="x").replace(b'"x"', b"1e999"), RejectReason.POSITION_RANGE),
    (record(lat=0, lon=0), RejectReason.NULL_ISLAND),
    (record(utc_offset_minutes=70_000), RejectReason.BAD_OFFSET),
    (record(utc_offset_minutes=0.5), RejectReason.BAD_OFFSET),
    (record(utc_offset_minutes="east"), RejectReason.BAD_OFFSET),
]


@pytest.mark.parametrize(("value", "reason"), HOSTILE, ids=[reason.name for _, reason in HOSTILE])
def test_a_hostile_record_is_rejected_alone(value, reason):
    valid, rejects = decode_checkins([record(), value, record(user_id=7)], NOW)
    assert valid["user_id"].to_list() == ["ana", "7"]
    assert [(reject.index, reject.reason) for reject in rejects] == [(1, reason)]
    assert len(rejects[0].raw) <= 65_536


@pytest.mark.parametrize("values", [[], [None], [record()], [record(timestamp=NOW + DAY), record(lat="1.5")]])
def test_any_batch_has_the_schema_and_accounts_for_every_record(values):
    valid, rejects = decode_checkins(values, NOW)
    assert valid.schema == CHECKIN_SCHEMA
    assert len(rejects) == values.count(None) == len(values) - len(valid)


FIELDS = {
    "user_id": ["a", " a ", 7, 1.5, 2**70, "", None, False],
    "timestamp": [
        *("2012-04-03T20:00:09.5+02:00", "2012-04-03 18:00:09", "Tue Apr 03 18:00:09 +0000 2012"),
        *("1333476009", 1333476009.5, 1333476009999, "1970-01-01T00:00:00Z", "1969-12-31T23:59:59.5Z", "x"),
    ],
    "lat": [1, 48.5, "48.5", 91, None],
    "lon": [0, -180, 181],
    "venue_id": ["v", 9],
    "category": ["Bar", "", None, 5],
    "utc_offset_minutes": [None, -240, 60.0, "+05:30", 2000],
    "left_at": [None, "2012-04-03T22:00:00Z", 1333486009000, 5, "soon", True],
    "venue_name": ["Chez Jo", "", None, 5, {"en": "Jo"}],
}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.fixed_dictionaries({key: st.sampled_from(cells) for key, cells in FIELDS.items()}), max_size=12
    )
)
def test_live_records_and_a_file_of_them_give_the_same_result(tmp_path_factory, records):
    values = [json.dumps(fields).encode() for fields in records] + [record()] * 12
    valid, rejects = decode_checkins(values, NOW)
    reading = read(tmp_path_factory.mktemp("wire"), b"\n".join(values))
    assert valid.equals(reading.checkins)
    assert [(reject.reason, reject.raw) for reject in rejects] == reading.rejected["reason", "raw"].rows()


def test_friendships_meet_the_same_rules():
    valid, rejects = decode_friendships(
        [b'{"user_id": 7, "friend_id": "007"}', b'{"user_id": 7}', b"{", None]
    )
    assert (valid.schema, valid.rows()) == (FRIENDSHIP_SCHEMA, [("7", "007")])
    assert [reject.reason for reject in rejects] == [
        RejectReason.NO_FRIEND,
        RejectReason.NOT_JSON,
        RejectReason.NO_VALUE,
    ]
