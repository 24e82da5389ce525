import json
from functools import cache

import msgspec
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docs.generate import generated
from sojourn.infra.core.trace import CHECKIN_SCHEMA, FRIENDSHIP_SCHEMA, build_trace
from sojourn.infra.files.writers import flatten
from sojourn.infra.kafka.outputs import decode_or_none
from sojourn.infra.records import home_records, json_lines, result_records
from sojourn.infra.records.columns import frame_of, frame_schema
from sojourn.infra.records.schemas import CheckIn, Friendship, Gap, Home, Prediction, Suggestion, Visit
from sojourn.infra.settings import EngineSettings
from sojourn.simulation import simulate
from sojourn.streams.feed import checkin_values
from sojourn.streams.replay import Replay
from tests.records import gap_record, prediction_record


@cache
def written(method):
    """The frames of a replay, by the schema that they should have."""
    trace = build_trace(simulate(600, users=10, venues=80).checkins())
    replay = Replay(trace, EngineSettings(method=method, all_gaps=True))
    found = [result_records(batch.results, trace.users.of, trace.venues.of) for batch in replay.batches()]
    gaps, predictions = zip(*found, strict=True)
    homes, model = replay.homes()
    return {Gap: gaps, Prediction: predictions, Home: [home_records(homes, trace.users.of, model)]}


def test_the_docs_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run python -m docs.generate"


@pytest.mark.parametrize("method", ["fused", "paper"])
@pytest.mark.parametrize("record", [Gap, Prediction, Home])
def test_frames_have_their_schemas_types_and_its_bytes(method, record):
    frames = written(method)[record]
    assert all(frame.schema == frame_schema(record) for frame in frames)
    lines = json_lines(pl.concat(frames))
    assert len(lines) >= 10
    assert [msgspec.json.encode(decode_or_none(line, record)) for line in lines] == lines


@settings(derandomize=True, deadline=None)
@given(text=st.text(), lon=st.integers(-1_800_000_000, 1_800_000_000) | st.integers(-1000, 1000))
def test_any_id_and_position_keep_their_bytes_when_a_record_is_encoded_again(text, lon):
    visit = {"venue_id": [text], "timestamp": ["2024-05-04T18:30:00Z"], "lat": [0.0], "lon": [lon / 1e7]}
    [line] = json_lines(frame_of(Visit, visit))
    assert msgspec.json.encode(decode_or_none(line, Visit)) == line


def test_a_column_that_is_missing_or_unknown_is_named():
    with pytest.raises(TypeError, match="Friendship and its columns differ in friend_id, since"):
        frame_of(Friendship, {"user_id": ["a"], "since": [1]})


def test_a_new_field_of_a_prediction_reaches_the_flat_table():
    predictions = frame_schema(Prediction).to_frame().with_columns(later=pl.lit(1))
    columns = ["gap_id", "user_id", "list", "rank", *Suggestion.__struct_fields__, "model", "later"]
    assert flatten(predictions).columns == columns


def test_feed_writes_every_field_of_a_checkin_and_a_friendship():
    row = "ada", 1_714_847_400, 48.85, 2.35, "v1", "Cafe", 120, 1_714_848_000, "Le Zinc"
    [value] = checkin_values(pl.DataFrame([row], CHECKIN_SCHEMA, orient="row"))
    assert json.loads(msgspec.json.encode(decode_or_none(value, CheckIn))) == json.loads(value)
    assert frame_schema(Friendship) == FRIENDSHIP_SCHEMA


def test_a_prediction_from_before_venues_had_probabilities_is_read():
    record = prediction_record("1", "ada")
    del record["venues"][0]["probability"]
    assert decode_or_none(json.dumps(record).encode(), Prediction).venues[0].probability is None


@pytest.mark.parametrize(
    ("fields", "valid"),
    [({"later": 1}, True), ({"id": "a\n"}, False), ({"status": "shut"}, False), ({"from": {}}, False)],
)
def test_a_gap_may_have_unknown_fields_but_no_wrong_ones(fields, valid):
    record = gap_record("1", "ada", "2024-05-04T18:30:00Z") | fields
    assert bool(decode_or_none(json.dumps(record).encode(), Gap)) is valid
