import sys
from typing import NamedTuple

import numpy as np
import pytest

from sojourn import SojournError
from sojourn.cli.main import main
from sojourn.methods import BaseMethod, Method, find_method, method_names
from sojourn.methods.fused import FusedMethod
from sojourn.streams.refit.fingerprint import fingerprint_of


class Minimal(Method):
    def fit(self, dataset):
        return np.zeros(1)

    def score(self, parameters, gap):
        return {}


class Unfinished(Method):
    fit = Minimal.fit


class Pickled(Minimal):
    def fit(self, dataset):
        return NamedTuple("Parameters", [("counts", dict)])({"a": 1})


class NeedsData(Minimal):
    def fit(self, dataset):
        raise ValueError("no rows,\nso no model")


class Unfiltered(BaseMethod):
    untrained = FusedMethod.untrained


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Registers a name as an installed package does. `here` is this module."""

    def install(name, target, package="other", version="1.0"):
        metadata = tmp_path / f"{package}.dist-info"
        metadata.mkdir(exist_ok=True)
        (metadata / "METADATA").write_text(f"Name: {package}\nVersion: {version}\n")
        (metadata / "entry_points.txt").write_text(f"[sojourn.methods]\n{name} = {target}\n")
        monkeypatch.syspath_prepend(tmp_path)
        find_method.cache_clear()
        fingerprint_of.cache_clear()

    monkeypatch.setitem(sys.modules, "here", sys.modules[__name__])
    yield install
    find_method.cache_clear()


@pytest.mark.parametrize("command", [["replay", "absent.csv"], ["evaluate", "absent.csv"], ["worker"]])
def test_an_unknown_name_is_refused_before_any_work(install, command, capsys, request):
    install("mine", "here:Minimal")
    if command == ["worker"]:
        services = request.getfixturevalue("services")
        command = [*command, "--kafka", services.kafka, "--redis", services.redis]

    assert main([*command, "--method", "nine"]) == 1

    (line,) = capsys.readouterr().err.splitlines()
    assert "no method named 'nine'; the methods are fused, paper, " in line
    assert "mine" in line


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("not_installed:Method", "No module named 'not_installed'"),
        ("here:Misspelt", "has no attribute 'Misspelt'"),
        ("here:np", "expected a subclass"),
        ("here:Unfinished", "abstract method"),
        ("here:Pickled", "Object arrays cannot be saved"),
        ("here:NeedsData", "ValueError: no rows, so no model"),
        ("here:Unfiltered", "must apply the privacy rules"),
    ],
)
def test_a_broken_method_gives_one_line_and_harms_no_other(install, target, cause):
    install("mine", target)

    with pytest.raises(SojournError, match=rf"^the method 'mine' .*{cause}.*; the methods are fused, .*\Z"):
        find_method("mine")
    assert find_method("paper").name == "paper"


def test_a_name_that_two_packages_register_is_refused(install):
    install("mine", "here:Minimal", "first")
    install("mine", "here:Pickled", "second")

    with pytest.raises(SojournError, match="more than once, as here:Minimal and here:Pickled"):
        find_method("mine")


def test_no_package_replaces_a_built_in_method(install):
    install("fused", "here:Minimal")

    assert isinstance(find_method("fused"), FusedMethod)
    assert method_names().count("fused") == 1


def test_a_snapshot_from_another_version_of_the_package_is_not_opened(install):
    install("mine", "here:Minimal")
    before = fingerprint_of("mine")
    install("mine", "here:Minimal", version="1.1")

    assert fingerprint_of("mine").layout != before.layout
