"""Sojourn: gaps, hidden venues and homes from check-in feeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sojourn.infra.errors import SojournError

if TYPE_CHECKING:
    from sojourn.api import Results, homes, replay

__all__ = ["Results", "SojournError", "homes", "replay"]


def __getattr__(name: str) -> Any:
    """The API loads polars and numba, so it is imported on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'sojourn' has no attribute {name!r}")
    return getattr(import_module("sojourn.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
