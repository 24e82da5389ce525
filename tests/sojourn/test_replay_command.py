import csv
import json
import random
import signal
import subprocess
import sys

import polars as pl
import pytest

from sojourn.cli.main import main
from sojourn.simulation import simulate, write_csv
from tests.files import CSV, HEADER, LINES, save
from tests.services.waiting import wait_until

KINDS = ("gaps", "predictions", "homes", "rejected")
START, HOUR, DAY = 1333324800, 3600, 86_400  # a Monday, at midnight UTC


def replay(folder, text, *flags):
    assert main(["replay", str(save(folder, text)), "--out", str(folder / "out"), "--all-gaps", *flags]) == 0
    return {kind: records(folder / "out" / f"{kind}.jsonl") for kind in KINDS}


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def table(rows):
    return "\n".join([HEADER, *(",".join(map(str, row)) for row in rows)])


def routine(user, stops, days=20):
    """The same (hour, lat, lon, venue) stops every day."""
    return [(user, START + day * DAY + hour * HOUR, *place) for day in range(days) for hour, *place in stops]


def test_the_summary_accounts_for_every_row(tmp_path, capsys):
    friends = save(tmp_path, "ana,bo\nbo,ana\nana,stranger\nana,\n", "friends")
    results = replay(tmp_path, f"{CSV}{LINES[0]}\nbo,1333476009,0,0,v\n", "--friends", str(friends))
    assert capsys.readouterr().out.splitlines()[:4] == [
        "5 rows read: 3 used, 1 duplicate, 1 rejected",
        "  1 rejected: the position is 0,0",
        "  1 more rejected in the files of friends and venues",
        "2 users, 3 venues, 1 friendship among them",
    ]
    assert [reject["source"] for reject in results["rejected"]] == [f"{tmp_path}/trace:6", f"{friends}:4"]
    assert [gap["id"] for gap in results["gaps"]] == [entry["gap_id"] for entry in results["predictions"]]
    assert (tmp_path / "out" / "report.html").stat().st_mode & 0o077 == 0


SMALL = {
    "no rows": ([], 0, 0),
    "one check-in": ([("u", START, 1, 2, "v")], 0, 1),
    "one user at one venue": (routine("u", [(9, 1, 2, "v")]), 19, 1),
    "two venues in one second": ([("u", START, 1, 2, "a"), ("u", START, 3, 4, "b")], 1, 1),
    "007 and 7": ([(user, START, 1, 2, "v") for user in ("007", "7")], 0, 2),
}


@pytest.mark.parametrize("method", ["fused", "paper"])
@pytest.mark.parametrize("case", SMALL)
def test_the_smallest_traces_run_normally(tmp_path, case, method):
    rows, gaps, homes = SMALL[case]
    results = replay(tmp_path, table(rows), "--method", method)
    assert (len(results["gaps"]), len(results["homes"])) == (gaps, homes)
    assert all(0 <= gap["probability"] <= 1 for gap in results["gaps"])


def test_night_in_tokyo_is_local_night(tmp_path):
    stops = [(1, 35.68, 139.76, "office"), (5, 35.68, 139.76, "office"), (14, 35.61, 139.62, "flat")]
    (home,) = replay(tmp_path, table(routine("u", stops)))["homes"]
    assert (home["lat"], home["lon"]) == pytest.approx((35.61, 139.62), abs=0.005)


@pytest.mark.parametrize("method", ["fused", "paper"])
def test_a_home_across_the_date_line_is_near_180(tmp_path, method):
    rows = routine("u", [(0, -16.8, 179.5, "west"), (10, -16.8, -179.5, "east")])
    (home,) = replay(tmp_path, table(rows), "--method", method)["homes"]
    assert abs(home["lon"]) > 179


def test_checkins_that_share_a_venue_id_keep_their_own_positions(tmp_path):
    (gap,) = replay(tmp_path, table([("u", START + HOUR, 3, 4, "v"), ("u", START, 1, 2, "v")]))["gaps"]
    assert [(gap[end]["lat"], gap[end]["lon"]) for end in ("from", "to")] == [(1, 2), (3, 4)]


def test_rows_reversed_shuffled_or_repeated_give_identical_results(tmp_path):
    rows = simulate(1500).checkins()["user_id", "time", "lat", "lon", "venue_id"].rows()
    rows.append((*rows[700][:2], *rows[0][2:]))
    expected = replay(tmp_path, table(rows))
    assert replay(tmp_path, table(rows[::-1])) == expected
    assert replay(tmp_path, table(random.Random(0).sample(rows * 2, 2 * len(rows)))) == expected


def test_one_user_with_fifty_thousand_checkins_gets_every_gap(tmp_path, capsys):
    rows = [("u", START + step * 2000, 1 + step % 97 / 1000, 2, step % 97) for step in range(50_000)]
    trace = save(tmp_path, table(rows))
    assert main(["replay", str(trace), "--out", str(tmp_path / "out"), "--all-gaps", "--top", "1"]) == 0
    assert "49,999 gaps" in capsys.readouterr().out


def test_flags_reach_the_reader(tmp_path):
    text = "who,when,lat,lon\nu,03/04/2012 09:00,1,2\nu,04/04/2012 09:00,1,2"
    flags = ["--column", "user_id=who", "--column", "timestamp=when", "--timezone", "Asia/Tokyo"]
    (gap,) = replay(tmp_path, text, *flags, "--date-order", "day-first")["gaps"]
    assert gap["from"]["timestamp"] == "2012-04-03T00:00:00Z"


def test_bad_input_fails_in_one_line_and_leaves_earlier_results(tmp_path, capsys):
    replay(tmp_path, CSV)
    earlier = contents(tmp_path / "out")
    assert main(["replay", str(save(tmp_path, "user,lat,lon\n1,2,3")), "--out", str(tmp_path / "out")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "no timestamp column" in line
    assert contents(tmp_path / "out") == earlier


def signal_a_long_run(tmp_path, number, disposition):
    """Returns its status. The disposition is set here because a child inherits what its shell ignores."""
    out, large = tmp_path / "out", tmp_path / "large.csv"
    write_csv(simulate(200_000).checkins(), large)
    command = [sys.executable, "-m", "sojourn", "replay", large, "--out", out, "--all-gaps"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, disposition)) as run:
        wait_until(lambda: any(path.stat().st_size for path in out.glob(".*/gaps.jsonl")), "the first gaps")
        run.send_signal(number)
    return run.returncode


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_earlier_results(tmp_path, stop):
    replay(tmp_path, CSV)
    earlier = contents(tmp_path / "out")
    assert signal_a_long_run(tmp_path, stop, signal.SIG_DFL) == 128 + stop
    assert contents(tmp_path / "out") == earlier


def test_a_run_under_nohup_outlives_its_terminal(tmp_path):
    assert signal_a_long_run(tmp_path, signal.SIGHUP, signal.SIG_IGN) == 0


def formula_trace():
    stops = [(9, 1.5, -2.5, "@desk"), (13, 1.51, -2.5, "-7"), (20, 1.52, -2.5, "+flat")]
    return table(routine("=1+1", stops))


def suggestions(results):
    return [entry for record in results["predictions"] for entry in record["venues"] + record["unseen"]]


def test_csv_has_a_row_for_each_suggestion_and_no_formula(tmp_path):
    expected = suggestions(replay(tmp_path, formula_trace(), "--format", "csv"))
    with (tmp_path / "out" / "predictions.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["score"]) for row in rows] == [entry["score"] for entry in expected]
    assert {(row["user_id"], row["lon"]) for row in rows} == {("'=1+1", "-2.5")}
    assert {row["venue_id"] for row in rows} == {"'@desk", "-7", "'+flat"}


def test_parquet_keeps_ids_exact_and_times_typed(tmp_path):
    results = replay(tmp_path, formula_trace(), "--format", "parquet")
    gaps = pl.read_parquet(tmp_path / "out" / "gaps.parquet")
    assert gaps["id", "user_id"].rows() == [(gap["id"], "=1+1") for gap in results["gaps"]]
    assert gaps["from_timestamp"][0].timestamp() == START + 9 * HOUR
    assert pl.read_parquet(tmp_path / "out" / "homes.parquet").to_dicts() == results["homes"]


def test_geojson_has_lines_for_gaps_and_points_for_venues(tmp_path):
    results = replay(tmp_path, formula_trace(), "--format", "geojson")
    gaps, predictions = (json.loads((tmp_path / "out" / f"{kind}.geojson").read_text()) for kind in KINDS[:2])
    assert gaps["features"][0]["geometry"] == {
        "type": "LineString",
        "coordinates": [[-2.5, 1.5], [-2.5, 1.51]],
    }
    points = [feature["geometry"]["coordinates"] for feature in predictions["features"]]
    assert points == [[entry["lon"], entry["lat"]] for entry in suggestions(results)]


@pytest.mark.parametrize(
    ("suffix", "load"),
    [
        ("csv", pl.read_csv),
        ("parquet", pl.read_parquet),
        ("geojson", lambda path: json.loads(path.read_text())["features"]),
    ],
)
def test_every_format_opens_with_no_rows(tmp_path, suffix, load):
    replay(tmp_path, HEADER, "--format", suffix)
    assert [len(load(tmp_path / "out" / f"{kind}.{suffix}")) for kind in KINDS[:3]] == [0, 0, 0]
