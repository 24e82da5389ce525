"""What the benchmarks share: their inputs, their peers, measuring a command, and the table."""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

ROOT = Path(__file__).parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sojourn" / "benchmarks"

# All of Gowalla. Of this many venues, 1.3 million are visited.
GOWALLA = {"checkins": 6_400_000, "users": 107_000, "venues": 1_700_000}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str

    def as_printed(self):
        """The cost of a script that times its own work, and prints the seconds last."""
        return self._replace(seconds=float(self.output.split()[-1]))


def sojourn(*arguments):
    return [sys.executable, "-m", "sojourn", *arguments]


def measure(command, repeats=1, environment=None):
    """What the quickest of `repeats` runs of a command costs. One that fails ends the benchmark."""
    return min(_run([str(word) for word in command], environment or {}) for _ in range(repeats))


def measure_replay(trace, *flags, **options):
    with tempfile.TemporaryDirectory() as folder:
        return measure(sojourn("replay", trace, "--out", f"{folder}/out", *flags), **options)


def measure_call(function, trace):
    return measure([sys.executable, "-m", "benchmarks.python_call", function, trace]).as_printed()


def _run(command, environment):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{errors.read()}{shlex.join(command)} ended with status {process.returncode}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes, output.read())


def simulated(checkins, seed=0, **sizes):
    """A CSV file of simulated check-ins, with its truth beside it. It is kept until the simulator changes."""
    flags = [f"--{name}={value}" for name, value in {"checkins": checkins, "seed": seed, **sizes}.items()]
    sources = [*sorted(ROOT.glob("models/simulation/*.py")), ROOT / "sojourn" / "simulation.py"]
    folder = CACHE / f"trace-{checkins}-{_digest(*flags, *(source.read_text('utf-8') for source in sources))}"
    if not folder.exists():
        draft = folder.with_suffix(f".{os.getpid()}")
        measure(sojourn("simulate", *flags, "--out", draft / "checkins.csv", "--truth", draft))
        draft.rename(folder)
    return folder / "checkins.csv"


def real_trace(name):
    """One of the published traces, which live beside the project and not in it."""
    path = ROOT.parent / "shared" / "data" / name / "checkins.csv.gz"
    if not path.exists():
        sys.exit(f"needs {path}, or another trace given by flag: see --help")
    return path


def peer_python(*requirements, python=sys.executable):
    """The interpreter of an environment, apart from Sojourn's, that holds these requirements."""
    folder = CACHE / f"peer-{_digest(*requirements)}"
    interpreter = folder / "bin" / "python"
    if not (folder / "installed").exists():
        if not shutil.which(python):
            sys.exit(f"{requirements[0]} needs {python}: put it on PATH, or see --help")
        measure([python, "-m", "venv", "--clear", folder])
        measure([interpreter, "-m", "pip", "install", *requirements])
        (folder / "installed").touch()
    return interpreter


def _digest(*texts):
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


def print_table(title, columns, rows):
    """A Markdown table under its title, then the hardware. Cells are text, or numbers to be rounded."""
    table = Table(*columns, box=box.MARKDOWN)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*map(_cell, row))
    console = Console(width=200, markup=False, highlight=False)
    console.print(title, table, hardware(), "", sep="\n")


def _cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.3g}"


def ratio(first, second):
    return f"{first / second:.2f}x"


def hardware():
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    processor = next((line.partition(": ")[2] for line in lines if "model name" in line), platform.machine())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB; "
        f"{platform.system()}, Python {platform.python_version()}; load {os.getloadavg()[0]:.1f}"
    )
