"""Drive the engine through a whole trace, with no servers, refitting as the trace grows."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sojourn.infra.core.threads import threaded_map
from sojourn.infra.core.trace import Trace
from sojourn.infra.settings import EngineSettings
from sojourn.methods import find_method
from sojourn.models.core.arrays import Ints, joined
from sojourn.models.core.interactions import build_dataset
from sojourn.models.core.results import GapResults, Homes
from sojourn.streams.engine import examine
from sojourn.streams.homes import estimate_homes
from sojourn.streams.snapshot import Snapshot, first_snapshot, refit, snapshot_name

_GAPS_AT_ONCE = 20_000
_THREADS = min(os.cpu_count() or 1, 4)  # more would outrun the refit and the writer


class Batch(NamedTuple):
    checkins: int
    results: GapResults


class Replay:
    """Iterate over `batches` for the gaps, in time order; `homes` gives the final estimates."""

    def __init__(self, trace: Trace, settings: EngineSettings, start: Snapshot | None = None) -> None:
        self.trace = trace
        self.settings = settings
        self.snapshot = start or first_snapshot(settings.method)
        self.dataset = build_dataset(trace.trajectories, trace.friendships)
        self._method = find_method(settings.method)
        self._times = np.ascontiguousarray(trace.trajectories.checkins["time"])
        self._homes_due = 0

    def batches(self, size: int | None = None) -> Iterator[Batch]:
        """`size` changes nothing but speed and memory. By default it suits the share of pairs kept."""
        settings = self.settings
        few = self._method.alerts_are_rare and not settings.all_gaps and settings.threshold is None
        size = size or _GAPS_AT_ONCE * (10 if few else 1)
        work = (
            (stretch[begin : begin + size], self.snapshot)
            for stretch in self.stretches()
            for begin in range(0, len(stretch), size)
        )
        return _gathered(threaded_map(lambda given: self._examine(*given), work, _THREADS), size // 10)

    def stretches(self) -> Iterator[Ints]:
        """The rows between two refits, in time order. `snapshot` is the one that serves them."""
        by_time = np.argsort(self._times, kind="stable")
        adapt, done = self._method.for_replay(self.trace.trajectories), 0
        # More BLAS threads would round a refit differently, and spin on cores that the kernels need.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as refitter:
            for end in _refit_points(self._times[by_time]):
                self.snapshot = self.snapshot._replace(model=adapt(self.snapshot.model))
                if end == len(by_time):
                    yield by_time[done:]
                    return
                # As in a live feed, the next snapshot is made while the current one serves.
                upcoming = refitter.submit(self._refit, self._times[by_time[end]])
                yield by_time[done:end]
                self.snapshot, done = upcoming.result(), end

    def homes(self) -> tuple[Homes, str]:
        """The homes that the whole trace gives, and the name of that model."""
        method = self.settings.method
        return estimate_homes(self.dataset, method), snapshot_name(method, self.dataset)

    def _examine(self, rows: Ints, snapshot: Snapshot) -> Batch:
        trajectories = self.trace.trajectories
        closing = trajectories.closing(np.sort(rows))
        return Batch(len(rows), examine(trajectories, closing, snapshot, self.settings))

    def _refit(self, before: int) -> Snapshot:
        past = self.trace.trajectories.keep(np.flatnonzero(self._times < before))
        dataset = build_dataset(past, self.trace.friendships)
        if len(past.checkins) >= self._homes_due:
            self._homes = estimate_homes(dataset, self.settings.method)
            self._homes_due = 2 * len(past.checkins)
        return refit(self.snapshot, dataset, self._homes)


def _gathered(batches: Iterator[Batch], least: int) -> Iterator[Batch]:
    """Join the short stretches of a young trace, since making records has a fixed cost for each batch."""
    while True:
        checkins, results = 0, []
        for batch in batches:
            checkins += batch.checkins
            results.append(batch.results)
            if checkins >= least:
                break
        if not results:
            return
        yield Batch(checkins, joined(results))


def _refit_points(times: Ints) -> Iterator[int]:
    """How many check-ins are done at each refit. No point depends on a later check-in."""
    done = 0
    while done < len(times):
        # A refit reads everything so far, so small traces can afford fresher snapshots.
        growth = min(max(done / 1_200_000, 0.02), 0.25)
        step = max(int(growth * done), min(max(done, 8), 250))
        done = int(np.searchsorted(times, times[min(done + step, len(times)) - 1], side="right"))
        yield done
