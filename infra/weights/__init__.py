"""The default weights, which `sojourn train` refits. `SOJOURN_WEIGHTS` names a folder of others."""

import os
from functools import cache
from pathlib import Path

from sojourn.infra.arrays import Tree, load_arrays
from sojourn.infra.errors import SojournError


def shipped(kind: type[Tree], name: str) -> Tree:
    folder = Path(os.environ.get("SOJOURN_WEIGHTS") or Path(__file__).parent)
    return load_arrays(kind, _read(folder / f"{name}.npz"))


@cache
def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SojournError(f"cannot read the weights in {path}: {error.strerror}") from None
