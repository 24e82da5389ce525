"""From sources to check-ins, or to a trace that is ready for replay, with what was assumed on the way."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from sojourn.infra.core.trace import CHECKIN_SCHEMA, Trace, build_trace
from sojourn.infra.core.wording import counted
from sojourn.infra.files.readers.checkins import CheckinReader
from sojourn.infra.files.readers.gps_fixes import stays_of
from sojourn.infra.files.readers.lists import DEFAULTS, VenueList, read_friendships
from sojourn.infra.files.readers.sources import Source
from sojourn.infra.files.validation.rejects import IS_SKIPPED, Counts, count_reasons
from sojourn.infra.files.validation.sanity_checks import odd_rhythm, refuse_if_not_utc
from sojourn.infra.settings import InputSettings


class LoadedCheckins(NamedTuple):
    checkins: pl.DataFrame  # in the order of the sources, repeats included; then the stays
    rejected: pl.DataFrame  # the venue file's rows too
    counts: Counts  # of check-in rows only
    notes: list[str]  # what was assumed or left out
    warnings: list[str]  # what looks wrong, but may be right


class LoadedTrace(NamedTuple):
    trace: Trace
    rejected: pl.DataFrame  # from every file
    counts: Counts
    notes: list[str]
    warnings: list[str]

    def summary(self, *findings: str) -> list[str]:
        """What became of the rows, with the rejects by reason; then the findings, and what was assumed."""
        reasons = [f"  {count:,} rejected: {reason}" for reason, count in self.counts.rejected.items()]
        if others := len(self.rejected) - sum(self.counts.rejected.values()):
            reasons.append(f"  {others:,} more rejected in the files of friends and venues")
        return [str(self.counts), *reasons, *findings, *self.notes, *map("Warning: {}".format, self.warnings)]


def read_checkins(
    sources: Sequence[Source], settings: InputSettings = DEFAULTS, venues: Source | None = None
) -> LoadedCheckins:
    """Each source may have its own format and layout. `venues` stands in for `settings.venues`."""
    venues = settings.venues if venues is None else venues
    listed = None if venues is None else VenueList(venues, settings)
    valid, failed, layouts = zip(*(CheckinReader(at, settings, listed).read() for at in sources), strict=True)
    rows, unused, notes = pl.concat(valid), pl.concat(failed), list(dict.fromkeys(filter(None, layouts)))
    rejected, checkins = unused.remove(IS_SKIPPED), rows[CHECKIN_SCHEMA.names()]
    refuse_if_not_utc(checkins.filter(rows["guessed_utc"]))
    if rows["is_fix"].any():
        stays = stays_of(checkins.filter(rows["is_fix"]))
        checkins = pl.concat([checkins.filter(~rows["is_fix"]), stays])
        notes.append(f"{rows['is_fix'].sum():,} rows are GPS fixes, and became {counted(len(stays), 'stay')}")
    tallies = {
        "Times with no zone, taken as UTC unless --timezone is given": rows["guessed_utc"].sum(),
        "Records skipped, as neither visits nor positions": len(unused) - len(rejected),
        "Check-outs left out, as unreadable, unitless or before the check-in": rows["lost_checkout"].sum(),
    }
    notes += [f"{what}: {count:,}" for what, count in tallies.items() if count]
    rhythm = None if settings.timezone else odd_rhythm(checkins)
    advice = "if local times were labelled UTC, remove the label and give --timezone local"
    warnings = [f"the daily rhythm is hours out: {rhythm}; {advice}"] if rhythm else []
    counts = Counts(len(rows) + len(rejected), count_reasons(rejected))
    rejected = pl.concat([rejected, listed.rejected]) if listed else rejected
    return LoadedCheckins(checkins, rejected, counts, notes, warnings)


def read_trace(
    sources: Sequence[Source],
    settings: InputSettings = DEFAULTS,
    friends: Source | None = None,
    venues: Source | None = None,
) -> LoadedTrace:
    """Keeps none of the text once the rows are packed. `friends` and `venues` stand in for the settings."""
    friends = settings.friends if friends is None else friends
    friendships = None if friends is None else read_friendships(friends, settings)
    checkins, rejected, counts, *remarks = read_checkins(sources, settings, venues)
    trace = build_trace(checkins, friendships.valid if friendships else None)
    counts = counts._replace(duplicates=len(checkins) - len(trace.trajectories.checkins))
    rejected = pl.concat([rejected, friendships.rejected]) if friendships else rejected
    return LoadedTrace(trace, rejected, counts, *remarks)
