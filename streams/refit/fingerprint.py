"""What a snapshot was made with. A snapshot is derived, so it is made anew and never migrated."""

from functools import cache
from importlib.metadata import version

from xxhash import xxh3_64_hexdigest

from sojourn.infra.files.npz import dump_arrays, layout_of
from sojourn.infra.redis.snapshots import Fingerprint
from sojourn.infra.settings import MethodName
from sojourn.methods import find_method


@cache
def fingerprint_of(method: MethodName) -> Fingerprint:
    found = find_method(method)
    layout, digest = repr(layout_of(dump_arrays(found.untrained()))) + found.version, found.weights_digest()
    return Fingerprint(
        # Another release, of Sojourn or of the method, may mean something else by the same arrays.
        layout=f"{version('sojourn')}-{xxh3_64_hexdigest(layout.encode())}",
        weights=f"{digest:016x}" if digest else "",
    )
