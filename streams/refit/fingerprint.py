"""What a snapshot was made with. A snapshot is derived, so it is made anew and never migrated."""

from functools import cache
from importlib.metadata import version

from xxhash import xxh3_64_hexdigest

from sojourn.infra.files.npz import dump_arrays, layout_of
from sojourn.infra.redis.snapshots import Fingerprint
from sojourn.infra.settings import MethodName
from sojourn.streams.snapshot import first_snapshot
from sojourn.weights import weights_digest


@cache
def fingerprint_of(method: MethodName) -> Fingerprint:
    layout = layout_of(dump_arrays(first_snapshot(method).model))
    return Fingerprint(
        # Another release may mean something else by the same arrays.
        layout=f"{version('sojourn')}-{xxh3_64_hexdigest(repr(layout).encode())}",
        weights=f"{weights_digest():016x}" if method == "fused" else "",
    )
