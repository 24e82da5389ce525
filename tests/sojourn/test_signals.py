"""Commands that are told to stop while they write. Replay's own tests cover replay."""

import signal
import subprocess
import sys

import pytest

from tests.files import CSV, save

# Signals itself as soon as the command's first file is written, before it has its final name.
PROGRAM = """
import os, signal, sys
import polars as pl
from sojourn.cli.main import main
from sojourn.infra.files import output_folder

def then_signal(write):
    return lambda *arguments, **options: (write(*arguments, **options), os.kill(os.getpid(), NUMBER))

signal.signal(NUMBER, signal.SIG_DFL)
pl.DataFrame.write_csv = then_signal(pl.DataFrame.write_csv)
output_folder._publish = then_signal(lambda *_: None)
if sys.argv[1] == "train":  # which would take minutes
    from sojourn.weights import shipped
    from sojourn.models.fused.model import Weights
    from sojourn.training import fused
    fused.fit_fused_weights = lambda _: shipped(Weights, "fused")
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("simulate --checkins 500 --out results/trace.csv", signal.SIGTERM),
        ("evaluate input.csv --homes homes.csv --out results/new", signal.SIGHUP),
        ("train input.csv --out results/new", signal.SIGTERM),
    ],
)
def test_a_command_that_is_stopped_leaves_no_partial_file(tmp_path, command, stop):
    save(tmp_path, CSV, "input.csv")
    save(tmp_path, "user_id,lat,lon\nana,48.85,2.35\n", "homes.csv")
    (tmp_path / "results").mkdir()
    program = PROGRAM.replace("NUMBER", str(stop.value))
    run = subprocess.run([sys.executable, "-c", program, *command.split()], cwd=tmp_path)
    assert (list((tmp_path / "results").iterdir()), run.returncode) == ([], 128 + stop)
