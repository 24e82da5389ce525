import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest
from prometheus_client import REGISTRY

import sojourn.streams.monitoring.metrics
import sojourn.streams.webhooks.metrics  # noqa: F401
from tests.traces import missing

RULES = files("sojourn.infra") / "prometheus" / "alerts.yml"
SCENARIOS = Path(__file__).with_name("scenarios.yml")


@pytest.mark.parametrize(
    "arguments", [("check", "rules", RULES), ("test", "rules", SCENARIOS)], ids=["check", "test"]
)
def test_promtool_accepts_the_rules_and_each_fires_only_when_it_should(arguments):
    if not shutil.which("promtool"):
        missing("needs promtool: install prometheus")
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_rule_has_a_scenario():
    tested = set(re.findall(r"alertname: (\w+)", SCENARIOS.read_text()))
    assert set(re.findall(r"alert: (\w+)", RULES.read_text())) == tested


def test_the_rules_name_only_metrics_that_a_worker_has():
    exposed = {family.name + "_total" * (family.type == "counter") for family in REGISTRY.collect()}
    assert set(re.findall(r"sojourn_\w+", RULES.read_text())) <= exposed
