"""Reads check-ins from files and frames, and says what it assumed."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.fixes import are_fixes, name_positions, stays_of
from sojourn.infra.localtime import to_utc
from sojourn.infra.reading import doubts
from sojourn.infra.reading.columns import (
    CHECKINS,
    PLACE_FIELDS,
    Columns,
    find_columns,
    names_other_zone,
    zone_word,
)
from sojourn.infra.reading.exports import known_export
from sojourn.infra.reading.lists import DEFAULTS, VenueList
from sojourn.infra.reading.rules import END_OF_TIME, Candidates, Checks, Fault
from sojourn.infra.reading.sorting import IS_SKIPPED, Counts, count_reasons, sort_rows
from sojourn.infra.reading.sources import Source, open_table
from sojourn.infra.reading.table import Block, Table, naming
from sojourn.infra.reading.times import Times, join_dates, read_times, settle_date_order
from sojourn.infra.reading.values import (
    offsets_in_minutes,
    read_durations,
    read_ids,
    read_labels,
    read_offsets,
    read_positions,
)
from sojourn.infra.settings import DateOrder, InputSettings
from sojourn.infra.trace import CHECKIN_SCHEMA
from sojourn.infra.wording import counted
from sojourn.models.arrays import Floats


class Reading(NamedTuple):
    checkins: pl.DataFrame  # in the order of the sources, repeats included; then the stays
    rejected: pl.DataFrame  # the venue file's rows too
    counts: Counts  # of check-in rows only
    notes: list[str]  # what was assumed or left out
    warnings: list[str]  # what looks wrong, but may be right


def read_checkins(
    sources: Sequence[Source], settings: InputSettings = DEFAULTS, venues: Source | None = None
) -> Reading:
    """Each source may have its own format and layout. `venues` stands in for `settings.venues`."""
    venues = settings.venues if venues is None else venues
    listed = None if venues is None else VenueList(venues, settings)
    notes: list[str] = []
    files = [
        _Reader(open_table(source, settings.encoding), settings, listed).read(notes) for source in sources
    ]
    rows, unused = map(pl.concat, zip(*files, strict=True))
    rejected, checkins = unused.remove(IS_SKIPPED), rows[CHECKIN_SCHEMA.names()]
    doubts.refuse_if_not_utc(checkins.filter(rows["guessed_utc"]))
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
    rhythm = None if settings.timezone else doubts.odd_rhythm(checkins)
    advice = "if local times were labelled UTC, remove the label and give --timezone local"
    warnings = [f"the daily rhythm is hours out: {rhythm}; {advice}"] if rhythm else []
    counts = Counts(len(rows) + len(rejected), count_reasons(rejected))
    rejected = pl.concat([rejected, listed.rejected]) if listed else rejected
    return Reading(checkins, rejected, counts, list(dict.fromkeys(notes)), warnings)


class _Reader:
    """Reads one table, and remembers what its blocks have shown."""

    def __init__(self, table: Table, settings: InputSettings, venues: VenueList | None) -> None:
        self.table, self.settings, self.venues = table, settings, venues
        # With a venue file, it is the one whose columns of positions the user names.
        elsewhere = PLACE_FIELDS if venues else ()
        self.chosen = {field: name for field, name in settings.columns.items() if field not in elsewhere}
        self.date_order, self.settling = settings.date_order, threading.Lock()
        self.used: dict[str, str] = {}  # the column of each field
        self.assumed = {table.assumed}

    def read(self, notes: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
        empty = CHECKIN_SCHEMA.to_frame().with_columns(guessed_utc=False, lost_checkout=False)
        with naming(self.table.name):
            valid, rejected = rows = sort_rows(self.table, CHECKINS, self.chosen, self._convert, empty)
            doubts.refuse_if_numbers_mislead(valid)
            doubts.refuse_if_swapped(self.table, rows, self.settings.columns)
            if "utc_offset_minutes" not in self.chosen:
                doubts.refuse_if_offsets_are_not_minutes_east(valid)
            if "timestamp" not in self.chosen and "created" in self.used.get("timestamp", "").casefold():
                doubts.refuse_if_times_are_of_import(valid, self.used["timestamp"])
            if self.venues is None:
                doubts.refuse_if_users_stand_still(valid)
        used = ", ".join(field if name == field else f"{field}={name!r}" for field, name in self.used.items())
        notes += ["; ".join([f"Columns: {used}", *sorted(self.assumed - {""})])] if used else []
        is_fix = self.used.keys().isdisjoint(["venue_id", "left_at"]) and are_fixes(valid)
        return valid.with_columns(is_fix=is_fix), rejected

    def _convert(self, cells: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, Checks]:
        self.used |= {field: columns.name(field) for field in CHECKINS.names if field in cells}
        users = self._users(cells, columns)
        columns.require("timestamp")
        venue_ids, lat, lon, (categories, names) = self._places(cells, columns)
        offsets = _offsets(cells, columns)

        def in_utc(times: Times, field: str) -> tuple[Floats, str | None]:
            zone = self._zone(columns, field) if times.zoneless.any() else None
            if not zone or zone.casefold() == "utc":
                return times.seconds, zone
            usable = (
                (times.seconds >= 0) & (times.seconds < END_OF_TIME) & (abs(lat) <= 90) & (abs(lon) <= 180)
            )
            return to_utc(times.seconds, times.zoneless & usable, zone, lat, lon, offsets), zone

        times = read_times(_stamps(cells), self._date_order)
        if "date" in cells and "date" not in self.chosen:
            doubts.refuse_if_dates_do_not_fit(cells, times.seconds, columns)
        time, zone = in_utc(times, "timestamp")
        left_at, given = np.full(len(cells), np.nan), pl.lit(False)
        if "left_at" in cells:
            left_at, _ = in_utc(read_times(_stamps(cells, "left_at"), lambda: self.date_order), "left_at")
            given = pl.lit(read_labels(cells, "left_at").is_not_null())
        elif "duration" in cells:
            left_at = time + read_durations(cells["duration"], columns.name("duration"))
            given = pl.lit(read_labels(cells, "duration").is_not_null())
        rows = Candidates(users, time, lat, lon, venue_ids, categories, offsets, left_at, names)
        unlisted = [(Fault.UNLISTED_VENUE, np.isnan(lat))] if self.venues else []
        lost = given & pl.col("left_at").is_null()
        frame = rows.frame().with_columns(guessed_utc=times.zoneless & (not zone), lost_checkout=lost)
        return frame, unlisted + rows.checks()

    def _users(self, cells: pl.DataFrame, columns: Columns) -> pl.Series:
        user = self.settings.user or known_export(columns.names).user
        if user and "user_id" not in cells:
            self.assumed.add(f"one user, {user!r}")
            return pl.repeat(user, len(cells), eager=True)
        columns.require("user_id", advice="give --user ID if the file is one person's, or ")
        return read_ids(cells["user_id"])

    def _places(
        self, cells: pl.DataFrame, columns: Columns
    ) -> tuple[pl.Series, Floats, Floats, list[pl.Series]]:
        """The venue of each row, its position, and its category and name."""
        labels = [read_labels(cells, field) for field in ("category", "venue_name")]
        if self.venues is not None:
            columns.require("venue_id", advice="--venues needs one, so ")
            listed = self.venues.places_of(ids := read_ids(cells["venue_id"]))
            return ids, *read_positions(listed), [own.fill_null(listed[own.name]) for own in labels]
        advice = "give the file of venue positions with --venues FILE, or " if "venue_id" in cells else ""
        columns.require("lat", "lon", advice=advice)
        lat, lon = read_positions(cells)
        return (
            read_ids(cells["venue_id"]) if "venue_id" in cells else name_positions(lat, lon),
            lat,
            lon,
            labels,
        )

    def _zone(self, columns: Columns, field: str) -> str | None:
        """The zone of the times that state none. Their column may name it, or else that of the dates."""
        names = [columns.name(one) for one in (field, "timestamp", "date")]
        column = next((name for name in names if zone_word(name) or names_other_zone(name)), "")
        zone = self.settings.timezone or zone_word(column)
        in_utc = [name for name in columns.other_times() if zone_word(name) == "utc"]
        if field == "timestamp" and not self.settings.timezone and names_other_zone(column):
            raise SojournError(f"the column {column!r} is not in UTC: give --timezone, such as Asia/Tokyo")
        if field == "timestamp" and in_utc and not zone:
            advice = "choose with --column timestamp=NAME, or give --timezone"
            raise SojournError(f"{in_utc[0]!r} is in UTC, so {names[0]!r} may not be: {advice}")
        self.assumed.add(f"time zone {zone}" if zone else "")
        return zone

    def _date_order(self) -> DateOrder:
        with self.settling:
            if self.date_order == "auto":
                self.date_order = settle_date_order(map(self._stamps_of, self.table.blocks()))
                self.assumed.add(f"dates {self.date_order}")
        return self.date_order

    def _stamps_of(self, block: Block) -> pl.Series:
        return _stamps(
            block.pick(find_columns(CHECKINS, block.names, self.table.has_header, self.chosen).places)[0]
        )


def _offsets(cells: pl.DataFrame, columns: Columns) -> Floats:
    if "utc_offset_minutes" not in cells:
        return np.full(len(cells), np.nan)
    offsets = read_offsets(cells["utc_offset_minutes"])
    return offsets if "min" in columns.name("utc_offset_minutes").casefold() else offsets_in_minutes(offsets)


def _stamps(cells: pl.DataFrame, field: str = "timestamp") -> pl.Series:
    return join_dates(cells["date"], cells[field]) if "date" in cells else cells[field]
