"""The open gaps that were emitted, so that a late check-in retracts those alone."""

from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdLookup
from sojourn.infra.records import gap_records
from sojourn.infra.records.schemas import GapStatus
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.partitions import DETECTION
from sojourn.models.core.results import Detections, Pairs

_DETECTION = np.dtype(DETECTION)
_CLOSING_BYTES = 16  # a check-in starts with its time and venue


class OpenGaps(NamedTuple):
    pairs: Pairs
    detections: Detections
    models: list[str]

    def records(self, users: IdLookup, venues: IdLookup, status: GapStatus = "open") -> pl.DataFrame:
        return gap_records(self.pairs, self.detections, users, venues, self.models, status)


async def open_among(store: Store, partition: int, pairs: Pairs) -> OpenGaps:
    """Those of these consecutive pairs that were emitted as gaps."""
    packed, size = pairs.closing.tobytes(), pairs.closing.itemsize
    closings = [packed[start : start + _CLOSING_BYTES] for start in range(0, len(packed), size)]
    keys = store.user_keys(partition, ["gaps"], pairs.user.tolist())
    stored = await store.run("gaps", partition, b"".join(closings), keys=keys) if closings else []
    kept = np.flatnonzero([bool(value) for value in stored])
    detections = np.frombuffer(b"".join(value[: _DETECTION.itemsize] for value in stored), _DETECTION)
    return OpenGaps(
        Pairs(pairs.user[kept], pairs.opening.take(kept), pairs.closing.take(kept)),
        Detections(
            detections["probability"], detections["expected_seconds"], detections["alert"].astype(bool)
        ),
        [value[_DETECTION.itemsize :].decode() for value in stored if value],
    )


async def audited_offset(store: Store, partition: int) -> int:
    """The offset in the gaps topic up to which this partition has stored or retracted every gap."""
    return int(await store.call("HGET", store.key(partition, "state"), "audited_offset") or 0)


async def set_audited_offset(store: Store, partition: int, seen_offset: int, audited: int) -> None:
    await store.run("audited", partition, seen_offset, audited)
