"""From sources to a trace that is ready for replay."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from sojourn.infra.reading.checkins import read_checkins
from sojourn.infra.reading.lists import DEFAULTS, read_friendships
from sojourn.infra.reading.sorting import Counts
from sojourn.infra.reading.sources import Source
from sojourn.infra.settings import InputSettings
from sojourn.infra.trace import Trace, build_trace


class Loaded(NamedTuple):
    trace: Trace
    rejected: pl.DataFrame  # from every file
    counts: Counts  # of check-in rows only
    notes: list[str]
    warnings: list[str]

    def summary(self, *findings: str) -> list[str]:
        """What became of the rows, with the rejects by reason; then the findings, and what was assumed."""
        reasons = [f"  {count:,} rejected: {reason}" for reason, count in self.counts.rejected.items()]
        if others := len(self.rejected) - sum(self.counts.rejected.values()):
            reasons.append(f"  {others:,} more rejected in the files of friends and venues")
        return [
            str(self.counts),
            *reasons,
            *findings,
            *self.notes,
            *(f"Warning: {text}" for text in self.warnings),
        ]


def read_trace(
    sources: Sequence[Source],
    settings: InputSettings = DEFAULTS,
    friends: Source | None = None,
    venues: Source | None = None,
) -> Loaded:
    """Keeps none of the text once the rows are packed. `friends` and `venues` stand in for the settings."""
    friends = settings.friends if friends is None else friends
    friendships = None if friends is None else read_friendships(friends, settings)
    checkins, rejected, counts, *remarks = read_checkins(sources, settings, venues)
    trace = build_trace(checkins, friendships.valid if friendships else None)
    counts = counts._replace(duplicates=len(checkins) - len(trace.trajectories.checkins))
    rejected = pl.concat([rejected, friendships.rejected]) if friendships else rejected
    return Loaded(trace, rejected, counts, *remarks)
