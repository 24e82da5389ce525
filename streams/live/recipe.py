"""What a snapshot was made with. A snapshot is derived, so it is made anew and never migrated."""

import io
from functools import cache
from importlib.metadata import version

import numpy as np
from xxhash import xxh3_64_hexdigest

from sojourn.infra.arrays import dump_arrays
from sojourn.infra.settings import MethodName
from sojourn.infra.store.snapshots import Recipe
from sojourn.infra.weights import shipped
from sojourn.models.fused.model import Weights
from sojourn.streams.snapshot import first_snapshot


@cache
def recipe_of(method: MethodName) -> Recipe:
    with np.load(io.BytesIO(dump_arrays(first_snapshot(method).model))) as arrays:
        layout = [(name, array.dtype.descr, array.shape[1:]) for name, array in arrays.items()]
    return Recipe(
        # Another release may mean something else by the same arrays.
        layout=f"{version('sojourn')}-{xxh3_64_hexdigest(repr(layout).encode())}",
        weights=xxh3_64_hexdigest(dump_arrays(shipped(Weights, "fused"))) if method == "fused" else "",
    )
