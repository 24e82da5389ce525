"""Release 0.1.0, as far as an upgrade meets it. That release wrote both files, which must never change.

`format_1.msgpack.zst` holds the Redis keys of two partitions for each method, after `STORED`,
`STORED_FRIENDS` and a refit with every gap emitted; and the by-user records of what is `QUEUED`.
`format_1_scripts.msgpack.zst` holds its Lua scripts `commit` and `erase`.
"""

import struct
from pathlib import Path

import cramjam
import msgspec

from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import key

STORED = wander(200, users=5) + [("regular", START + 7200 * n, f"v{n % 5}") for n in range(1100)]
QUEUED = [("regular", START + 3600, "v9"), ("u1", START + 10**7, "v2")]
STORED_FRIENDS, QUEUED_FRIENDS = ("u1", "u2"), ("u3", "regular")


def read_fixture(name="format_1"):
    packed = Path(__file__).with_name(f"{name}.msgpack.zst").read_bytes()
    return msgspec.msgpack.decode(cramjam.zstd.decompress(packed))


class OldRelease:
    """Stores what 0.1.0 stored, and then writes as its processes would."""

    def __init__(self, client, prefix, method="fused"):
        self._client, self._prefix = client, prefix
        for name, value in read_fixture()[method].items():
            client.restore(prefix + name, 0, value)

    def progress(self, partition):
        return [
            int(n or 0)
            for n in self._client.hmget(f"{self._prefix}:{{{partition}}}:state", "offset", "epoch")
        ]

    def commit(self, partition, offset, epoch):
        """An empty batch. None if it is refused."""
        return self._run("commit", partition, offset, epoch, offset + 1, "", "", b"\x90", *[""] * 6)

    def forget(self, user_id, through):
        erasure = struct.pack("<Qq", key(user_id), through)
        return sum(self._run("erase", partition, erasure, 1, 86_400) for partition in range(2))

    def _run(self, script, partition, *arguments):
        source = read_fixture("format_1_scripts")[script]
        return self._client.eval(source, 1, f"{self._prefix}:{{{partition}}}:", *arguments)
