"""Finds a method by its name: a built-in one, or an entry point of another package."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from sojourn.infra.errors import SojournError
from sojourn.infra.files.npz import dump_arrays, load_arrays
from sojourn.methods.base import BaseMethod

GROUP = "sojourn.methods"

# Not in pyproject.toml, since the metadata of an editable install goes stale. No package can replace them.
BUILT_IN = {
    "fused": EntryPoint("fused", "sojourn.methods.fused:FusedMethod", GROUP),
    "paper": EntryPoint("paper", "sojourn.methods.paper:PaperMethod", GROUP),
}


def method_names() -> list[str]:
    """Imports none of the methods, so a broken one harms only those who ask for it."""
    return [*BUILT_IN, *sorted(entry_points(group=GROUP).names - BUILT_IN.keys())]


@cache
def find_method(name: str) -> BaseMethod[Any]:
    if name in BUILT_IN:
        return _load(BUILT_IN[name])
    entries = entry_points(group=GROUP, name=name)
    if not entries:
        raise _refusal(f"there is no method named {name!r}")
    if len(entries) > 1:
        places = " and ".join(sorted(entry.value for entry in entries))
        raise _refusal(f"the method {name!r} is registered more than once, as {places}")
    (entry,) = entries
    try:
        method = _load(entry)
        model = method.untrained()
        load_arrays(type(model), dump_arrays(model))  # or only a worker's first refit would find out
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise _refusal(f"the method {name!r} ({entry.value}) is broken: {cause}") from error
    return method


def _load(entry: EntryPoint) -> BaseMethod[Any]:
    kind = entry.load()
    if not (isinstance(kind, type) and issubclass(kind, BaseMethod)):
        raise TypeError("expected a subclass of sojourn.methods.Method")
    if not kind.applies_privacy_rules:
        raise TypeError("a BaseMethod must apply the privacy rules, and set applies_privacy_rules")
    return kind(entry.name, entry.dist.version if entry.dist else "")


def _refusal(problem: str) -> SojournError:
    return SojournError(f"{problem}; the methods are {', '.join(method_names())}")
