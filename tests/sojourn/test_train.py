import polars as pl

from sojourn.cli.main import main
from sojourn.training import fused
from tests.files import CSV, HEADER, save


def probabilities(trace, out):
    assert main(["replay", trace, "--out", str(out), "--all-gaps"]) == 0
    return pl.read_ndjson(out / "gaps.jsonl")["probability"]


def test_trained_weights_serve_a_replay_and_agree_with_the_shipped_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(fused, "_ROUNDS", (1.0,))
    monkeypatch.setattr(fused, "_DETECTOR_STEPS", 300)
    monkeypatch.setattr(fused, "_RANKER_STEPS", 50)
    trace, weights = str(tmp_path / "trace.csv"), str(tmp_path / "weights")
    assert main(["simulate", "--checkins", "6000", "--out", trace]) == 0
    assert main(["train", trace, "--out", weights]) == 0

    shipped = probabilities(trace, tmp_path / "shipped")
    monkeypatch.setenv("SOJOURN_WEIGHTS", weights)
    trained = probabilities(trace, tmp_path / "trained")
    assert 0.5 < pl.select(pl.corr(shipped, trained)).item() < 0.999


def test_too_few_checkins_are_refused(tmp_path, capsys):
    assert main(["train", str(save(tmp_path, CSV)), "--out", str(tmp_path / "weights")]) == 1
    assert "5,000 pairs" in capsys.readouterr().err
    assert not (tmp_path / "weights").exists()


def test_a_track_with_no_venue_twice_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(fused, "_ROUNDS", (1.0,))
    monkeypatch.setattr(fused, "_DETECTOR_STEPS", 1)
    track = "\n".join([HEADER, *(f"u{n % 9},{1333476009 + 600 * n},48.85,2.35,v{n}" for n in range(5200))])
    assert main(["train", str(save(tmp_path, track)), "--out", str(tmp_path / "weights")]) == 1
    assert "visited more than once" in capsys.readouterr().err
