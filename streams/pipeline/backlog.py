"""Merges the partitions of a backlog by time.

With no key, a user's check-ins lie in every partition. Taken one partition after another they would be
mostly late, and each would raise a gap only for the next to retract it.
"""

import math
import time
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from aiokafka import TopicPartition

from sojourn.models.core.arrays import Floats

_ENOUGH_ROWS = 4000  # held back for one partition, before its fetching pauses
_MAX_WAIT_SECONDS = 3  # with a partition that has records and gives none, as when it has no leader
_NEIGHBOURS = 15


class DecodedCheckins(NamedTuple):
    rows: pl.DataFrame
    sent: float
    backfill: bool


class _Run(NamedTuple):
    """What is left of some consecutive records of one partition."""

    offset: int  # of the first of those records
    checkins: DecodedCheckins
    due: Floats  # the time at which each row has its turn; it never falls


class Backlog:
    def __init__(self) -> None:
        self._runs: dict[TopicPartition, list[_Run]] = {}
        self._awaited_since: dict[TopicPartition, float] = {}

    def __bool__(self) -> bool:
        return bool(self._runs)

    def add(self, tp: TopicPartition, offset: int, checkins: DecodedCheckins) -> None:
        self._awaited_since.pop(tp, None)
        if len(checkins.rows):
            # A row goes by its neighbours' time, so that one wrong clock holds back no partition.
            around = checkins.rows["time"].rolling_median(_NEIGHBOURS, min_samples=1, center=True)
            self._runs.setdefault(tp, []).append(_Run(offset, checkins, around.cum_max().to_numpy()))

    def has_enough_of(self, tp: TopicPartition) -> bool:
        return sum(len(run.due) for run in self._runs.get(tp, ())) >= _ENOUGH_ROWS

    def first_offsets(self) -> dict[TopicPartition, int]:
        return {tp: runs[0].offset for tp, runs in self._runs.items()}

    def release(self, unfinished: Collection[TopicPartition]) -> Iterator[DecodedCheckins]:
        """In time order, all that the partitions with more to fetch have got past. History goes first."""
        self._awaited_since = {at: since for at, since in self._awaited_since.items() if at in unfinished}
        horizon = min(map(self._reached, unfinished), default=math.inf)
        released = []
        kept: dict[TopicPartition, list[_Run]] = {}
        for tp, runs in self._runs.items():
            for offset, checkins, due in runs:
                if cut := int(np.searchsorted(due, horizon, side="right")):
                    released.append(checkins._replace(rows=checkins.rows[:cut]))
                if cut < len(due):
                    rest = _Run(offset, checkins._replace(rows=checkins.rows[cut:]), due[cut:])
                    kept.setdefault(tp, []).append(rest)
        self._runs = kept
        for backfill in (True, False):
            if parts := [part for part in released if part.backfill == backfill]:
                rows = pl.concat(part.rows for part in parts).sort("time", maintain_order=True)
                yield DecodedCheckins(rows, min(part.sent for part in parts), backfill)

    def _reached(self, tp: TopicPartition) -> float:
        if runs := self._runs.get(tp):
            return float(max(run.due[-1] for run in runs))
        waited = time.monotonic() - self._awaited_since.setdefault(tp, time.monotonic())
        return math.inf if waited > _MAX_WAIT_SECONDS else -math.inf
