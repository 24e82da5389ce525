import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_trace
from sojourn.infra.files.readers import delimited
from sojourn.infra.files.validation.rules import RejectReason
from tests.files import CSV, HEADER, JSON_LINES, LINES, ROWS, read, rows_of, save

BAD_ROWS = {
    RejectReason.NO_USER: ",1333476009,1,2,v",
    RejectReason.NO_VENUE: "u,1333476009,1,2",
    RejectReason.LONG_ID: "é" * 129 + ",1333476009,1,2,v",
    RejectReason.BAD_TIME: "u,yesterday,1,2,v",
    RejectReason.TIME_RANGE: "u,1969-12-31T23:59:59Z,1,2,v",
    RejectReason.NO_POSITION: "u,1333476009,NaN,2,v",
    RejectReason.SWAPPED: "u,1333476009,139.7,35.6,v",
    RejectReason.POSITION_RANGE: "u,1333476009,400,2,v",
    RejectReason.NULL_ISLAND: "u,1333476009,0.0,0,v",
    RejectReason.EXTRA_CELLS: "u,1333476009,48,5,2,5,v",
    RejectReason.TOO_LONG: "u,1333476009,1,2," + "v" * 200_000,
}


@pytest.mark.parametrize("reason", BAD_ROWS)
def test_a_bad_row_is_kept_with_its_line_and_reason_and_its_neighbours_are_read(tmp_path, reason):
    reading = read(tmp_path, "\n".join([HEADER, LINES[0], "", BAD_ROWS[reason], *LINES[1:]]))
    assert rows_of(reading) == ROWS
    assert reading.rejected.rows() == [(reason, f"{tmp_path / 'trace'}:4", BAD_ROWS[reason][:65536])]


def test_values_at_the_limits_are_used(tmp_path):
    text = f"{HEADER}\n{'u' * 256},0,90,180,v\nu,{2**33 - 1},-90,-180,v\nu,1333476009,0,0.1,v"
    assert read(tmp_path, text).counts.used == 3


def test_a_file_that_is_mostly_rejects_is_refused_without_quoting_it(tmp_path):
    with pytest.raises(SojournError, match=r"trace:5: .* may be swapped \(in 4 of 7 rows\)") as error:
        read(tmp_path, CSV + f"{BAD_ROWS[RejectReason.SWAPPED]}\n" * 4)
    assert "139.7" not in str(error.value)


def test_a_hopeless_file_is_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_CHARACTERS", 300_000)
    with pytest.raises(SojournError, match=r"in 1\d,\d{3} of 1\d,\d{3} rows"):
        read(tmp_path, CSV + f"{BAD_ROWS[RejectReason.BAD_TIME]}\n" * 100_000)


def test_swapped_columns_are_refused_even_when_most_positions_pass(tmp_path):
    paris = "u,1333476009,2.3,48.8,v\n"
    with pytest.raises(SojournError, match="may be swapped"):
        read(tmp_path, f"{HEADER}\n" + paris * 90 + f"{BAD_ROWS[RejectReason.SWAPPED]}\n" * 10)


def walk(first, second):
    """Ten check-ins with no header, about these two coordinates."""
    return "".join(f"u,133347600{n},{first}{n},{second}{n},{n}\n" for n in range(10))


@pytest.mark.parametrize(("lat", "lon"), [(40.7, -73.9), (48.8, 2.3), (51.5, -0.1), (-23.5, -46.6)])
def test_swapped_positions_that_are_all_in_range_are_refused_until_they_are_named(tmp_path, lat, lon):
    with pytest.raises(SojournError, match="at sea or in Antarctica"):
        read(tmp_path, walk(lon, lat))
    named = read(tmp_path, walk(lon, lat), columns={"lat": "4", "lon": "3"})
    assert rows_of(named) == rows_of(read(tmp_path, walk(lat, lon)))
    assert read(tmp_path, walk(lon, lat), columns={"lat": "3", "lon": "4"}).counts.used == 10


def test_swapped_columns_are_refused_even_with_one_place(tmp_path):
    with pytest.raises(SojournError, match="seem swapped"):
        read(tmp_path, f"{HEADER}\nu,1333476009,-71.06,42.36,v")


def test_a_voyage_is_not_taken_for_swapped_columns(tmp_path):
    assert read(tmp_path, walk(40.1, -40.1)).counts.used == 10


@pytest.mark.parametrize("rounded", ["1.23457E+18", "1.2345678901234568e+18"])
def test_ids_that_a_program_has_rounded_are_refused(tmp_path, rounded):
    with pytest.raises(SojournError, match="rounded user_id"):
        read(tmp_path, CSV.replace("ana", rounded))


def test_positions_that_follow_the_user_ask_for_the_venue_file(tmp_path):
    rows = [f"{user},133347600{venue},4{user},2,{venue}" for user in range(6) for venue in range(3)]
    with pytest.raises(SojournError, match="--venues"):
        read(tmp_path, "\n".join([HEADER, *rows]))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.permutations([*LINES * 3, "ana,1333476009,1,2,kiosk", BAD_ROWS[RejectReason.NULL_ISLAND], "bad"]))
def test_rows_in_any_order_give_one_trace_and_are_all_accounted_for(tmp_path_factory, lines):
    folder = tmp_path_factory.mktemp("orders")
    given, ordered = (
        read_trace([save(folder, "\n".join([HEADER, *rows]))]) for rows in (lines, sorted(lines))
    )
    assert str(given.counts) == "12 rows read: 4 used, 6 duplicates, 2 rejected"
    assert np.array_equal(given.trace.trajectories.checkins, ordered.trace.trajectories.checkins)


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.sampled_from([CSV, JSON_LINES]),
    st.integers(0, 200),
    st.binary(max_size=6) | st.text('",;\n\r\0{[ :', max_size=6).map(str.encode),
)
def test_damage_anywhere_gives_rows_or_a_one_line_error(tmp_path_factory, text, place, damage):
    data = text.encode()
    try:
        outcome = str(
            read(tmp_path_factory.mktemp("damage"), data[:place] + damage + data[place + 1 :]).counts
        )
    except SojournError as error:
        outcome = str(error)
    assert len(outcome.splitlines()) == 1
