import json
import re

import polars as pl
import pytest

from sojourn.cli.main import main
from sojourn.infra.reading import read_checkins, read_friendships, read_homes
from sojourn.infra.simulation import simulate
from sojourn.models.geo import haversine_km


@pytest.mark.parametrize("name", ["trace.csv", "new/trace.csv.gz"])
def test_simulated_files_read_back_as_the_simulation(tmp_path, name):
    flags = ["--checkins", "2000", "--seed", "4", "--out", str(tmp_path / name), "--truth", str(tmp_path)]
    assert main(["simulate", *flags]) == 0

    simulation = simulate(2000, seed=4)
    assert read_checkins([tmp_path / name]).checkins.equals(simulation.checkins())
    assert read_checkins([tmp_path / "withheld.csv"]).checkins.equals(simulation.withheld())
    assert read_friendships(tmp_path / "friends.csv").valid.equals(simulation.friendships())
    assert read_homes(tmp_path / "homes.csv").valid.equals(simulation.homes().select("user_id", "lat", "lon"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "trace.xlsx"], "must end in .csv"),
        (["--out", "taken/trace.csv", "--checkins", "10"], "cannot write"),
        (["--out", "trace.csv", "--checkins", "0"], "--checkins"),
        (["--out", "trace.csv", "--checkins", "1000000000"], "--checkins"),
    ],
)
def test_a_bad_request_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    assert main(["simulate", *flags]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_the_demo_shows_its_own_results_beside_the_truth_and_links_the_report(tmp_path, capsys):
    folder = tmp_path / "demo"
    assert main(["demo", "--out", str(folder)]) == 0
    shown = capsys.readouterr().out

    assert (folder / "report.html").exists()
    assert (folder / "report.html").as_uri() in shown
    gaps = [json.loads(line) for line in (folder / "gaps.jsonl").read_text().splitlines()]
    assert f"{len(gaps):,} alerts" in shown
    assert len(re.findall(r"\d+%.*hidden", shown)) == 6

    busiest = pl.read_ndjson(folder / "homes.jsonl").sort("checkins").row(-1, named=True)
    truth = simulate(20_000).homes().row(by_predicate=pl.col("user_id") == busiest["user_id"], named=True)
    error_km = haversine_km(busiest["lat"], busiest["lon"], truth["lat"], truth["lon"])
    assert re.search(rf"{busiest['user_id']} +{truth['city']} .* {error_km:.2f} km", shown)
