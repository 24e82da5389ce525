"""The default weights, which `sojourn train` refits. `SOJOURN_WEIGHTS` names a folder of others."""

import io
import os
from functools import cache
from pathlib import Path
from typing import Protocol, Self, TypeVar
from zipfile import BadZipFile

import numpy as np
from xxhash import xxh3_64_intdigest

from sojourn.infra.errors import SojournError
from sojourn.infra.files.npz import dump_arrays, load_arrays
from sojourn.models.core.arrays import Rows

FILES = ["fused.npz", "homes.npz"]
_PACKAGED = Path(__file__).parent


class Storable(Protocol):
    @classmethod
    def blank(cls) -> Self:
        """Any values, in the shapes that the code expects. Its arrays of text hold the features' names."""


Stored = TypeVar("Stored", bound=Storable)


def shipped(kind: type[Stored], name: str) -> Stored:
    """Kernels check no bounds, so weights for other features or in other shapes are refused."""
    path = _folder() / f"{name}.npz"
    expected = _arrays(dump_arrays(kind.blank()))
    try:
        difference = _difference(_arrays(_read(path)), expected)
    except (BadZipFile, EOFError, ValueError):
        difference = "it is damaged, or not a NumPy archive"
    if difference:
        raise SojournError(f"the weights in {path} do not fit ({difference}): run sojourn train again")
    return load_arrays(kind, _read(path))


def weights_digest() -> int:
    return xxh3_64_intdigest(b"".join(_read(_folder() / name) for name in FILES))


def _folder() -> Path:
    return Path(os.environ.get("SOJOURN_WEIGHTS") or _PACKAGED)


@cache
def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SojournError(f"cannot read the weights in {path}: {error.strerror}") from None


def _arrays(data: bytes) -> dict[str, Rows]:
    with np.lib.npyio.NpzFile(io.BytesIO(data)) as arrays:
        return {key: np.asarray(array) for key, array in arrays.items()}


def _difference(stored: dict[str, Rows], expected: dict[str, Rows]) -> str | None:
    """The first difference. Names go first, since they explain the shapes."""
    for key in sorted(expected, key=lambda key: expected[key].dtype.kind != "U"):
        if key not in stored:
            return f"they lack {key}"
        found, wanted = stored[key], expected[key]
        if found.dtype.kind == wanted.dtype.kind == "U" and found.ndim == 1:
            if found.tolist() != wanted.tolist():
                return f"{key} {_names_difference(found.tolist(), wanted.tolist())}"
        elif (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
            return f"{key} is {found.dtype} {found.shape}, not {wanted.dtype} {wanted.shape}"
    return None


def _names_difference(found: list[str], wanted: list[str]) -> str:
    missing = [repr(name) for name in wanted if name not in found]
    unknown = [repr(name) for name in found if name not in wanted]
    parts = [f"{verb} {', '.join(names)}" for verb, names in (("lacks", missing), ("adds", unknown)) if names]
    return " and ".join(parts) or "is in another order"
