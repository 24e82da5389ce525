"""The example in the docs, installed as its own package, in every command."""

import json

import pytest

import sojourn
from sojourn.cli.main import main
from sojourn.infra.kafka.topics import Topic
from tests.sojourn.web.serving import serving
from tests.streams.live.deployment import QUICK, START, Deployment, wander

pytestmark = pytest.mark.usefixtures("example")


@pytest.fixture
def trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "--checkins", "2000", "--out", "trace.csv", "--truth", "truth"]) == 0
    return "trace.csv"


def assert_by_the_example(predictions):
    listed = [(one["model"], venue) for one in predictions for venue in one["venues"]]
    assert listed
    for model, venue in listed:
        assert model.startswith("next-stop-")
        assert (venue["reason"], venue["probability"]) == ("scored by the method", None)


def test_replay_and_the_python_api_run_it(trace, tmp_path):
    assert main(["replay", trace, "--method", "next-stop", "--out", "out"]) == 0

    predictions = [*map(json.loads, (tmp_path / "out/predictions.jsonl").read_text().splitlines())]
    assert_by_the_example(predictions)
    results = sojourn.replay(trace, method="next-stop")
    assert results.gaps["id"].to_list() == [one["gap_id"] for one in predictions]
    assert results.homes["lat"].equals(sojourn.homes(trace)["lat"])


def test_evaluate_compares_it_with_the_built_in_methods(trace, tmp_path, capsys):
    assert (
        main(["evaluate", trace, "--method", "next-stop", "--homes", "truth/homes.csv", "--out", "out"]) == 0
    )

    figures = json.loads((tmp_path / "out/evaluation.json").read_text())
    recall = {row["method"]: row["recall"] for row in figures["venues"]}
    assert {"fused", "ALPM"} < recall.keys()
    assert 0 < recall["next-stop-alerts"] < recall["next-stop"]
    assert [row["method"] for row in figures["homes"]][:3] == ["fused", "UHLI", "next-stop"]
    assert "next-stop" in capsys.readouterr().out


def test_a_worker_refits_it_and_shares_its_snapshot_with_serve(services, prefix, tmp_path, monkeypatch):
    with Deployment(
        services, prefix, tmp_path, **QUICK | {"method": "next-stop", "refit_seconds": 1}
    ) as live:
        live.send(wander(600))
        worker = live.start_worker().ready()
        worker.wait_for_log(r"serving next-stop-600-")
        live.send(wander(50, start=START + 10**6, seed=1))
        live.settle()

        assert_by_the_example(map(json.loads, live.values(Topic.PREDICTIONS)))
        assert all(home["model"].startswith("next-stop-") for home in live.homes().values())

        with serving(live.environment()) as site:
            assert_by_the_example(gap["prediction"] for gap in site.get("/v1/gaps", user_id="u1")["items"])

        monkeypatch.delenv("PYTHONPATH")
        without_the_package = live.run("serve", "--port=0")
        assert without_the_package.returncode == 1
        assert "no method named 'next-stop'" in without_the_package.stderr
