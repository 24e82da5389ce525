import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sojourn
from sojourn.cli.main import main
from sojourn.simulation import simulate, write_csv
from tests.files import OBJECTS


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("api") / "trace.csv"
    write_csv(simulate(2000).checkins(), path)
    return path


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_importing_the_package_loads_nothing_heavy():
    assert python("import sojourn, sys; print({'numpy', 'polars', 'pandas'} & {*sys.modules})") == "set()\n"


def test_results_are_those_of_the_command(trace, tmp_path):
    assert main(["replay", str(trace), "--out", str(tmp_path), "--format", "parquet", "--top", "3"]) == 0
    results = sojourn.replay(trace, top=np.int64(3))
    for kind in ("gaps", "predictions", "homes"):
        assert len(getattr(results, kind))
        assert getattr(results, kind).equals(pl.read_parquet(tmp_path / f"{kind}.parquet"))
    assert sojourn.homes(pl.scan_csv(trace)).equals(results.homes)


def test_pandas_in_gives_pandas_out(trace):
    frame = pd.read_csv(trace, parse_dates=["timestamp"], dtype={"venue_id": "category"}).set_index(
        "timestamp"
    )
    results, expected = sojourn.replay(frame.tz_convert("Asia/Tokyo")), sojourn.replay(trace)
    for kind in ("gaps", "predictions", "homes"):
        pd.testing.assert_frame_equal(getattr(results, kind), getattr(expected, kind).to_pandas())


def test_pandas_works_without_pyarrow(trace):
    printed = python(
        "import sys; sys.modules['pyarrow'] = None; import pandas, sojourn;"
        f"frame = pandas.read_csv({str(trace)!r}, parse_dates=['timestamp']).convert_dtypes();"
        "gaps = sojourn.replay(frame).gaps; print(len(gaps), gaps['to_timestamp'][0].isoformat())"
    )
    gaps = sojourn.replay(trace).gaps
    assert printed.split() == [str(len(gaps)), gaps["to_timestamp"][0].isoformat()]


def test_a_pandas_column_of_mixed_ids_keeps_them_apart():
    frame = pd.DataFrame(OBJECTS).assign(user_id=[7, b"007", 2**63 + 1], notes=[{}, "\ud83d", None])
    assert sojourn.homes(frame)["user_id"].tolist() == ["007", "7", "9223372036854775809"]


@pytest.mark.parametrize("dtype", ["float64", "Float64", "category", "object", "double[pyarrow]"])
def test_ids_that_pandas_made_floats_are_whole_unless_they_lost_digits(dtype):
    ids = pd.Series([7.0, 8.0, 9.0, 9.0, None, 2.0**60]).astype(dtype)
    with pytest.warns(UserWarning, match="2 rows rejected"):
        homes = sojourn.homes(pd.DataFrame(OBJECTS * 2).assign(user_id=ids))
    assert homes["user_id"].tolist() == ["7", "8", "9"]


def test_arrow_times_may_have_any_offset_for_a_zone():
    frame = pd.DataFrame(OBJECTS).assign(timestamp=pd.Timestamp("2012-04-03T23:30+05:30"))
    assert sojourn.homes(frame.convert_dtypes(dtype_backend="pyarrow")).equals(sojourn.homes(frame))


def test_two_pandas_columns_with_one_name_are_refused_if_it_is_needed():
    frame = pd.DataFrame(OBJECTS).assign(note="")
    assert len(sojourn.homes(frame[[*frame, "note"]])) == 2
    with pytest.raises(sojourn.SojournError, match="could be lat"):
        sojourn.homes(frame[[*frame, "lat"]])


def test_rejected_rows_are_returned_with_a_warning():
    with pytest.warns(UserWarning, match="first frame:2: no readable latitude"):
        results = sojourn.replay(pd.DataFrame(OBJECTS).assign(lat=[1.0, None, 2.0]))
    assert (results.counts.used, results.rejected["source"].tolist()) == (2, ["frame:2"])


def test_venues_and_friends_may_be_frames():
    checkins = pl.DataFrame({"who": ["ana"], "time": [1333476009], "venue": [5]})
    venues = pd.DataFrame({"id": [5], "lat": [48.5], "lng": [2.5]})
    friends = pl.DataFrame({"user_id": ["ana"], "friend_id": ["bo"]})
    homes = sojourn.homes(checkins, venues=venues, friends=friends, columns={"user_id": "who"})
    assert homes["user_id", "lat", "lon"].rows() == [("ana", 48.5, 2.5)]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"top": 0}, sojourn.SojournError, "top"),
        ({"timezone": "Paris"}, sojourn.SojournError, "timezone"),
        ({"topp": 3}, TypeError, "unexpected option 'topp'"),
        ({"friends": {"ana": "bo"}}, TypeError, "not dict"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        sojourn.replay(pl.DataFrame(OBJECTS), **options)
