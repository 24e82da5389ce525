import subprocess
import sys
from importlib.metadata import version

import pytest

from sojourn.cli.main import cli, main
from sojourn.infra.settings import EngineSettings


@pytest.fixture
def given_to(monkeypatch):
    """What a command is called with."""

    def parse(command, *arguments):
        calls = []
        monkeypatch.setattr(cli.commands[command], "callback", lambda **given: calls.append(given))
        assert main([command, *arguments]) == 0
        return calls[0]

    return parse


@pytest.fixture
def engine(given_to):
    return lambda *flags: given_to("replay", "trace.csv", *flags)["engine"]


def test_a_flag_wins_over_its_variable_and_a_variable_over_the_default(monkeypatch, engine):
    assert engine() == EngineSettings()
    monkeypatch.setenv("SOJOURN_TOP", "3")
    monkeypatch.setenv("SOJOURN_ALL_GAPS", "true")
    assert engine() == EngineSettings(top=3, all_gaps=True)
    assert engine("--top", "5", "--no-all-gaps") == EngineSettings(top=5)


def test_an_empty_variable_is_unset_and_a_bad_one_is_ignored_beside_its_flag(monkeypatch, engine):
    for name in ("TOP", "ALL_GAPS", "METHOD", "COLUMN", "FORMAT"):
        monkeypatch.setenv(f"SOJOURN_{name}", "")
    monkeypatch.setenv("SOJOURN_THRESHOLD", "high")
    assert engine("--threshold=0") == EngineSettings(threshold=0)


@pytest.mark.parametrize(
    ("given", "wanted"), [("1", True), ("yes", True), ("On", True), ("0", False), ("no", False)]
)
def test_a_switch_takes_the_usual_words(monkeypatch, engine, given, wanted):
    monkeypatch.setenv("SOJOURN_ALL_GAPS", given)
    assert engine().all_gaps is wanted


def test_a_fraction_needs_no_leading_zero(engine):
    assert engine("--threshold", ".5", "--withheld-share", ".1") == EngineSettings(
        threshold=0.5, withheld_share=0.1
    )


@pytest.mark.parametrize(
    ("name", "value"), [("THRESHOLD", "2"), ("THRESHOLD", "high"), ("ALL_GAPS", "maybe"), ("FORMAT", "xml")]
)
def test_a_bad_variable_is_named_in_one_line(monkeypatch, capsys, name, value):
    monkeypatch.setenv(f"SOJOURN_{name}", value)
    assert main(["replay", "trace.csv"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"sojourn: SOJOURN_{name}: ")


@pytest.mark.parametrize("flag", ["--top=0", "--top=many", "--threshold=2", "--column=user_id"])
def test_a_value_that_a_setting_refuses_is_named_in_one_line(capsys, flag):
    assert main(["replay", "trace.csv", flag]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"sojourn: {flag.partition('=')[0]}: ")


@pytest.mark.parametrize(
    "arguments",
    ["", "replya", "replay", "replay a.csv --format xml", "simulate", "forget --typo", "forget -7 --typo"],
)
def test_wrong_usage_has_status_2(capsys, arguments):
    assert main(arguments.split()) == 2
    assert capsys.readouterr().err.startswith("Usage: sojourn")


def test_columns_are_repeated_flags_or_a_list_in_the_variable(monkeypatch, given_to):
    def columns(*flags):
        return given_to("replay", "trace.csv", *flags)["reading"].columns

    assert columns() == {}
    monkeypatch.setenv("SOJOURN_COLUMN", "user_id=member no, lat = y,")
    assert columns() == {"user_id": "member no", "lat": "y"}
    assert columns("--column", "lon=x,east", "--column", "venue_id=-") == {"lon": "x,east", "venue_id": "-"}


@pytest.mark.parametrize("arguments", [["-1001"], ["--prefix", "other", "-1001"], ["--", "-ada"]])
def test_an_id_may_start_with_a_minus(given_to, arguments):
    assert given_to("forget", *arguments)["user"] == arguments[-1]


def test_a_port_variable_from_kubernetes_is_not_ours(monkeypatch, given_to):
    monkeypatch.setenv("SOJOURN_PORT", "tcp://127.0.0.1:80")
    monkeypatch.setenv("SOJOURN_METRICS_PORT", "tcp://127.0.0.1:80")
    assert given_to("serve")["server"].port == 8080
    assert given_to("worker")["settings"].metrics_port == 0


@pytest.mark.parametrize(("given", "count", "file"), [("venues.csv", None, "venues.csv"), ("500", 500, None)])
def test_the_venues_variable_goes_to_the_command_that_it_suits(monkeypatch, given_to, given, count, file):
    monkeypatch.setenv("SOJOURN_VENUES", given)
    assert given_to("simulate", "--out", "trace.csv")["size"].venues == count
    assert given_to("replay", "trace.csv")["reading"].venues == file


def test_the_version_needs_no_command(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"sojourn {version('sojourn')}\n"


@pytest.mark.parametrize("command", cli.commands)
def test_help_works_whatever_the_variables_hold_and_shows_none(monkeypatch, capsys, command):
    for name in ("TOP", "KAFKA_PASSWORD", "TOKEN"):
        monkeypatch.setenv(f"SOJOURN_{name}", "hunter2")
    assert main([command, "-h"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith(f"Usage: sojourn {command} ")
    assert "hunter2" not in shown


def test_help_loads_nothing_heavy():
    script = "import sys, sojourn.cli.main as cli; cli.main(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", script], text=True).split()
    assert "sojourn.cli.replay" in loaded
    assert not {"numpy", "polars", "numba", "faust", "fastapi"} & set(loaded)
