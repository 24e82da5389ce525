"""Replays a trace into a folder."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.threads import threaded_map
from sojourn.infra.core.trace import Trace
from sojourn.infra.files.output_folder import create, output_folder
from sojourn.infra.files.writers import Write, open_writer
from sojourn.infra.records import REJECTED_SCHEMA, home_records, result_records
from sojourn.infra.settings import EngineSettings, OutputFormat, PageSettings
from sojourn.progress import progress_bar
from sojourn.streams.engine import examine
from sojourn.streams.replay import Batch, Replay
from sojourn.web.report import Report

REPORT = "report.html"
_NO_TILES = PageSettings()


class Run(NamedTuple):
    folder: Path
    gaps: int
    alerts: int
    homes: pl.DataFrame
    friendships: int  # between users who have check-ins
    scattered_ids: int  # venue ids that lie in several places

    @property
    def report(self) -> Path:
        return self.folder / REPORT


def result_files(export: OutputFormat = "jsonl") -> list[str]:
    """JSON Lines are always written, and any other format beside them."""
    names = [f"{kind}.{suffix}" for suffix in ("jsonl", export) for kind in ("gaps", "predictions", "homes")]
    return list(dict.fromkeys([*names, "rejected.jsonl", REPORT]))


def replay_into(
    folder: Path,
    trace: Trace,
    settings: EngineSettings,
    rejected: pl.DataFrame | None = None,
    export: OutputFormat = "jsonl",
    page: PageSettings = _NO_TILES,
    title: str = "Replay",
) -> Run:
    """Write the records and the report, with a progress bar if standard error is a terminal."""
    names = result_files(export)
    with (
        progress_bar("Replaying", len(trace.trajectories.checkins)) as advance,
        output_folder(folder, names) as staging,
        ExitStack() as files,
        ThreadPoolExecutor(1) as background,
    ):
        writers = {name: files.enter_context(open_writer(staging / name)) for name in names if name != REPORT}
        replay = Replay(trace, settings)
        final_homes = background.submit(replay.homes)  # while the first, small refits leave a core idle
        report = Report(replay, page, title=title)

        def record(batch: Batch) -> tuple[int, int]:
            gaps, predictions = result_records(batch.results, trace.users.of, trace.venues.of)
            _write(writers, "gaps", gaps)
            _write(writers, "predictions", predictions)
            report.add(batch.results)
            advance(batch.checkins)
            return len(gaps), int(batch.results.detections.alert.sum())

        gaps, alerts = map(sum, zip(*threaded_map(record, all_batches(replay)), strict=True))
        estimates, model = final_homes.result()
        homes = home_records(estimates, trace.users.of, model).sort("user_id")
        _write(writers, "homes", homes)
        _write(writers, "rejected", REJECTED_SCHEMA.to_frame() if rejected is None else rejected)
        with create(staging / REPORT) as file:
            file.write(report.render(estimates, model))
    interactions = replay.dataset.interactions
    friendships = len(interactions.friends.columns) // 2
    return Run(folder, gaps, alerts, homes, friendships, interactions.venue_table.scattered_ids())


def all_batches(replay: Replay) -> Iterator[Batch]:
    """Starts with an empty batch, which gives results their columns even when a trace has no rows."""
    no_rows = np.empty(0, np.int64)
    yield Batch(0, examine(replay.trace.trajectories, no_rows, replay.snapshot, replay.settings))
    yield from replay.batches()


def _write(writers: dict[str, Write], kind: str, records: pl.DataFrame) -> None:
    for name, write in writers.items():
        if name.startswith(kind):
            write(records)
