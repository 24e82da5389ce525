"""The default weights, which `sojourn train` refits. `SOJOURN_WEIGHTS` names a folder of others."""

import os
from functools import cache
from pathlib import Path
from zipfile import BadZipFile

from xxhash import xxh3_64_intdigest

from sojourn.infra.errors import SojournError
from sojourn.infra.files.npz import Tree, layout_of, load_arrays

FILES = ["fused.npz", "homes.npz"]
_PACKAGED = Path(__file__).parent


def shipped(kind: type[Tree], name: str) -> Tree:
    return load_arrays(kind, _read(_folder() / f"{name}.npz"))


def weights_digest() -> int:
    return xxh3_64_intdigest(b"".join(_read(_folder() / name) for name in FILES))


def _folder() -> Path:
    return Path(os.environ.get("SOJOURN_WEIGHTS") or _PACKAGED)


@cache
def _read(path: Path) -> bytes:
    """Kernels check no bounds, so weights must have the very shapes of those in the package."""
    try:
        data = path.read_bytes()
        fits = layout_of(data) == layout_of((_PACKAGED / path.name).read_bytes())
    except OSError as error:
        raise SojournError(f"cannot read the weights in {path}: {error.strerror}") from None
    except (BadZipFile, EOFError, ValueError):
        fits = False
    if not fits:
        raise SojournError(f"{path} does not hold weights for this release: run sojourn train again")
    return data
