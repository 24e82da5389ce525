import json

import pytest
from haversine import Unit, haversine
from matplotlib.image import imread

from sojourn.cli.main import main

TINY = """user_id,timestamp,lat,lon,venue_id
ann,2024-05-01T10:00:00Z,48.80,2.30,a
bob,2024-05-01T11:00:00Z,48.85,2.35,b
cat,2024-05-01T12:00:00Z,48.85,2.35,b
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_tiny_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.csv").write_text(TINY)


def figures(folder):
    return json.loads((folder / "evaluation.json").read_text())


def test_a_simulated_trace_gives_tables_json_and_plots_and_the_same_again(tmp_path, capsys):
    assert main(["simulate", "--checkins", "4000", "--out", "trace.csv", "--truth", "truth"]) == 0
    command = ["evaluate", "trace.csv", "--homes", "truth/homes.csv", "--friends", "truth/friends.csv"]

    assert main([*command, "--out", "first"]) == main([*command, "--out", "second"]) == 0

    result, printed = figures(tmp_path / "first"), capsys.readouterr().out
    assert result == figures(tmp_path / "second")
    scores = {(row["method"], row["published_percent"], row["top"]): row for row in result["venues"]}
    assert len(scores) == 12 * 6 * 3
    assert 0 < scores["ALPM", 75, 5]["recall"] < scores["ALPM", 75, 15]["recall"]
    assert scores["ALPM", 75, 15]["recall"] < scores["ALPM-AS", 75, 15]["recall"]
    assert f"{scores['ALPM', 75, 10]['recall']:.3f}" in printed
    assert [row["method"] for row in result["homes"]] == ["fused", "UHLI", "Aver", "night-rule"]
    for plot in ("methods", "rankers", "homes"):
        assert imread(tmp_path / "first" / f"{plot}.png").std() > 0


def test_homes_are_scored_even_where_venues_cannot_be(tmp_path, capsys):
    (tmp_path / "homes.csv").write_text("user_id,lat,lon\nann,48.80,2.30\nbob,48.80,2.30\nnobody,1,1\n")

    assert main(["evaluate", "tiny.csv", "--homes", "homes.csv", "--out", "out"]) == 0

    aver = figures(tmp_path / "out")["homes"][2]
    miles = haversine((48.80, 2.30), (48.85, 2.35), Unit.MILES)
    assert (aver["users"], aver["acc"]) == (2, {"1": 0.5, "3": 0.5, "5": 1, "7": 1, "9": 1})
    assert aver["aed_miles"]["100"] == pytest.approx(miles / 2, rel=1e-4)
    assert "Venues were not scored" in capsys.readouterr().out


def test_results_of_a_replay_in_the_same_folder_survive(tmp_path):
    (tmp_path / "homes.csv").write_text("user_id,lat,lon\nann,48.80,2.30\n")

    assert main(["replay", "tiny.csv", "--out", "out"]) == 0
    assert main(["evaluate", "tiny.csv", "--homes", "homes.csv", "--out", "out"]) == 0

    assert {"homes.jsonl", "evaluation.json"} <= {path.name for path in (tmp_path / "out").iterdir()}


@pytest.mark.parametrize(
    ("homes", "cause"),
    [
        (None, "no visit can be withheld"),
        ("dan,48.8,2.3\n", "no user in --homes has a check-in"),
        ("ann,48.8,2.3\nann,48.9,2.3\n", "two different homes"),
    ],
)
def test_input_that_cannot_be_scored_gives_one_line_and_no_folder(tmp_path, capsys, homes, cause):
    (tmp_path / "homes.csv").write_text(f"user_id,lat,lon\n{homes}")

    assert main(["evaluate", "tiny.csv", "--out", "out", *(["--homes", "homes.csv"] if homes else [])]) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()
