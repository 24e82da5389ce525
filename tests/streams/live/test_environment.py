"""Commands in a pipeline, and among the variables that a platform sets."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.services.local import free_port
from tests.streams.live.deployment import wander


def start_tail(live, output, unbuffered):
    live.send(wander(5000))  # more than a pipe holds
    command = [sys.executable, "-m", "sojourn", "tail", "checkins", "--exit"]
    environment = live.environment() | {"PYTHONUNBUFFERED": unbuffered}
    return subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_tail_ends_in_silence_when_its_reader_leaves(live, unbuffered):
    with start_tail(live, subprocess.PIPE, unbuffered) as tail:
        assert "user_id" in tail.stdout.readline()
        tail.stdout.close()
        assert (tail.stderr.read(), tail.wait()) == ("", 141)


def test_tail_onto_a_full_disk_gives_one_line(live):
    with Path("/dev/full").open("w") as full, start_tail(live, full, "") as tail:
        assert (tail.stderr.read(), tail.wait()) == ("sojourn: [Errno 28] No space left on device\n", 1)


def test_a_worker_ignores_the_variables_of_other_services(live, monkeypatch):
    elsewhere = f"127.0.0.1:{free_port()}"
    for name in ("WEB_PORT", "SOJOURN_PORT", "SOJOURN_METRICS_PORT"):  # as Kubernetes sets them
        monkeypatch.setenv(name, f"tcp://{elsewhere}")
    monkeypatch.setenv("BROKER_URL", f"kafka://{elsewhere}")
    live.start_worker().ready()
    live.send(wander(10))
    assert live.settle().checkins == 10
