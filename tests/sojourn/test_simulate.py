import io
import json
import re
from contextlib import redirect_stdout
from datetime import datetime

import polars as pl
import pytest

from sojourn.cli.main import main
from sojourn.infra.files import read_checkins, read_friendships, read_homes
from sojourn.models.core.geo import haversine_km
from sojourn.simulation import simulate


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


@pytest.mark.parametrize("name", ["trace.csv", "trace.csv.gz"])
def test_a_file_is_never_replaced_but_the_same_run_may_be_repeated(tmp_path, capsys, name):
    command = ["simulate", "--checkins", "500", "--out", str(tmp_path / name)]
    assert [main(command), main(command)] == [0, 0]
    first = (tmp_path / name).read_bytes()
    assert main([*command, "--seed", "1"]) == 1
    assert "exists" in capsys.readouterr().err
    assert (tmp_path / name).read_bytes() == first


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with redirect_stdout(io.StringIO()) as shown:
        assert main(["demo", "--out", str(folder)]) == 0
    return folder, shown.getvalue(), simulate(20_000)


def test_the_demo_links_the_report(demo):
    folder, shown, _ = demo
    assert (folder / "report.html").exists()
    assert (folder / "report.html").as_uri() in shown


def test_the_demo_shows_alerts_that_were_right_and_says_how_many_are(demo):
    folder, shown, simulation = demo
    gaps, predictions = (
        [json.loads(line) for line in (folder / f"{name}.jsonl").read_text().splitlines()]
        for name in ("gaps", "predictions")
    )
    withheld = simulation.withheld().select("user_id", "time", "venue_id").rows_by_key("user_id")
    guesses = {one["gap_id"]: one["venues"] for one in predictions}
    found, right_at_once = [], []
    for gap in gaps:
        start, end = (datetime.fromisoformat(gap[side]["timestamp"]).timestamp() for side in ("from", "to"))
        if hidden := {venue for time, venue in withheld[gap["user_id"]] if start < time <= end}:
            right = [guess["venue_id"] in hidden for guess in guesses[gap["id"]]]
            found.append(any(right))
            if any(right[:1]):
                right_at_once.append((gap["user_id"], f"{guesses[gap['id']][0]['probability']:.0%}"))
    examples = re.findall(r"(u\d+) .* \d+ h .* (\d+%)", shown)
    assert len(examples) >= 3
    assert set(examples) <= set(right_at_once)
    assert f"{len(gaps):,} alerts, {len(found) / len(gaps):.0%} hide a visit" in shown
    assert f"{sum(found) / len(gaps):.0%} name it among their 10 guesses" in shown
    assert f"{len(right_at_once) / len(gaps):.0%} with the first" in shown


def test_the_demo_shows_the_true_error_of_a_home(demo):
    folder, shown, simulation = demo
    busiest = pl.read_ndjson(folder / "homes.jsonl").sort("checkins").row(-1, named=True)
    truth = simulation.homes().row(by_predicate=pl.col("user_id") == busiest["user_id"], named=True)
    error_km = haversine_km(busiest["lat"], busiest["lon"], truth["lat"], truth["lon"])
    assert re.search(rf"{busiest['user_id']} +{truth['city']} .* {error_km:.2f} km", shown)
