import re
import subprocess
import sys
from pathlib import Path

import pytest

from sojourn.methods import find_method

PAGE = Path(__file__).parents[3] / "docs/methods.md"


@pytest.fixture(scope="session")
def example_target(tmp_path_factory):
    """Where pip has installed the example in the docs, as a package of its own."""
    source, target = tmp_path_factory.mktemp("next-stop"), tmp_path_factory.mktemp("site")
    for name, text in re.findall(r"(?ms)^`([\w.]+)`:\n\n```\w+\n(.*?)^```", PAGE.read_text()):
        (source / name).write_text(text)
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", target, source], check=True)
    return target


@pytest.fixture
def example(example_target, monkeypatch):
    """Makes the example visible to this process and its children, for one test."""
    monkeypatch.syspath_prepend(example_target)
    monkeypatch.setenv("PYTHONPATH", str(example_target), prepend=":")
    yield
    find_method.cache_clear()
