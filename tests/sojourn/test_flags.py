import subprocess
import sys
from importlib.metadata import version

import pytest

from sojourn.cli.flags import read_settings
from sojourn.cli.main import build_parser, main
from sojourn.infra.settings import EngineSettings, InputFlags, ServerSettings, SimulationSettings


def settings_for(*flags):
    return read_settings(build_parser().parse_args(["replay", "trace.csv", *flags]), EngineSettings)


def test_a_flag_wins_over_its_variable_and_a_variable_over_the_default(monkeypatch):
    monkeypatch.setenv("SOJOURN_TOP", "3")
    monkeypatch.setenv("SOJOURN_ALL_GAPS", "true")
    assert settings_for() == EngineSettings(top=3, all_gaps=True)
    assert settings_for("--top", "5", "--no-all-gaps") == EngineSettings(top=5)


@pytest.mark.parametrize(
    ("given", "wanted"), [("1", True), ("yes", True), ("On", True), ("0", False), ("no", False)]
)
def test_a_switch_takes_the_usual_words(monkeypatch, given, wanted):
    monkeypatch.setenv("SOJOURN_ALL_GAPS", given)
    assert settings_for().all_gaps is wanted


def test_a_fraction_needs_no_leading_zero():
    assert settings_for("--threshold", ".5", "--withheld-share", ".1") == EngineSettings(
        threshold=0.5, withheld_share=0.1
    )


def test_a_bad_value_is_named_with_its_source(monkeypatch, capsys):
    monkeypatch.setenv("SOJOURN_THRESHOLD", "2")
    assert main(["replay", "trace.csv"]) == 1
    assert capsys.readouterr().err.startswith("sojourn: SOJOURN_THRESHOLD: ")


def test_a_port_variable_from_kubernetes_is_not_ours(monkeypatch):
    monkeypatch.setenv("SOJOURN_PORT", "tcp://127.0.0.1:80")
    assert read_settings(build_parser().parse_args(["serve"]), ServerSettings).port == 8080


@pytest.mark.parametrize(("given", "count", "file"), [("venues.csv", None, "venues.csv"), ("500", 500, None)])
def test_the_venues_variable_goes_to_the_command_that_it_suits(monkeypatch, given, count, file):
    monkeypatch.setenv("SOJOURN_VENUES", given)
    parse = build_parser().parse_args
    assert read_settings(parse(["simulate", "--out", "trace.csv"]), SimulationSettings).venues == count
    assert read_settings(parse(["replay", "trace.csv"]), InputFlags).venues == file


def test_the_version_needs_no_command(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"sojourn {version('sojourn')}\n"


def test_help_loads_nothing_heavy():
    script = "import sys, sojourn.cli.main as cli; cli.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "sojourn.cli.replay" in loaded
    assert not {"numpy", "polars", "numba", "faust", "fastapi"} & set(loaded)
