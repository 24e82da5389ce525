"""Reads one file or frame of check-ins."""

import threading

import numpy as np
import polars as pl

from sojourn.infra.core.localtime import to_utc
from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.columns import (
    CHECKINS,
    OTHER_ZONE,
    PLACE_FIELDS,
    Columns,
    find_columns,
    zone_word,
)
from sojourn.infra.files.readers.gps_fixes import are_fixes, name_positions
from sojourn.infra.files.readers.known_exports import known_export
from sojourn.infra.files.readers.lists import VenueList
from sojourn.infra.files.readers.sources import Source, open_table
from sojourn.infra.files.readers.table import Chunk, prefix_errors
from sojourn.infra.files.readers.times import Times, infer_date_order, join_dates, read_times
from sojourn.infra.files.readers.values import (
    read_durations,
    read_ids,
    read_labels,
    read_offsets,
    read_positions,
)
from sojourn.infra.files.validation import sanity_checks
from sojourn.infra.files.validation.rejects import validate_rows
from sojourn.infra.files.validation.rules import END_OF_TIME, Checks, ParsedCheckins, RejectReason
from sojourn.infra.settings import DateOrder, InputSettings
from sojourn.models.core.arrays import Floats


class CheckinReader:
    """Remembers what the table's chunks have shown."""

    def __init__(self, source: Source, settings: InputSettings, venues: VenueList | None) -> None:
        self.table, self.settings, self.venues = open_table(source, settings.encoding), settings, venues
        # With a venue file, it is the one whose columns of positions the user names.
        elsewhere = PLACE_FIELDS if venues else ()
        self.chosen = {field: name for field, name in settings.columns.items() if field not in elsewhere}
        self.date_order, self.order_lock = settings.date_order, threading.Lock()
        self.used: dict[str, str] = {}  # the column of each field
        self.assumed = {self.table.assumed}

    def read(self) -> tuple[pl.DataFrame, pl.DataFrame, str]:
        """The valid rows, with three columns of flags; the others; and a line on what was assumed."""
        empty = CHECKIN_SCHEMA.to_frame().with_columns(guessed_utc=False, lost_checkout=False)
        with prefix_errors(self.table.name):
            valid, rejected = rows = validate_rows(self.table, CHECKINS, self.chosen, self._convert, empty)
            sanity_checks.refuse_if_numbers_mislead(valid)
            sanity_checks.refuse_if_swapped(self.table, rows, self.settings.columns)
            if "utc_offset_minutes" not in self.chosen:
                sanity_checks.refuse_if_offsets_are_not_minutes_east(valid)
            if "timestamp" not in self.chosen and "created" in self.used.get("timestamp", "").casefold():
                sanity_checks.refuse_if_times_are_of_import(valid, self.used["timestamp"])
            if self.venues is None:
                sanity_checks.refuse_if_users_stand_still(valid)
        used = ", ".join(field if name == field else f"{field}={name!r}" for field, name in self.used.items())
        note = used and "; ".join([f"Columns: {used}", *sorted(self.assumed - {""})])
        is_fix = self.used.keys().isdisjoint(["venue_id", "left_at"]) and are_fixes(valid)
        return valid.with_columns(is_fix=is_fix), rejected, note

    def _convert(self, cells: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, Checks]:
        self.used |= {field: columns.name(field) for field in CHECKINS.names if field in cells}
        users = self._users(cells, columns)
        columns.require("timestamp")
        venue_ids, lat, lon, category, name = self._places(cells, columns)
        offsets, left_at = np.full((2, len(cells)), np.nan)
        if "utc_offset_minutes" in cells:
            offsets = read_offsets(cells["utc_offset_minutes"], columns.name("utc_offset_minutes"))

        def in_utc(times: Times, field: str) -> tuple[Floats, str | None]:
            clock, zone = times.seconds, self._zone(columns, field) if times.zoneless.any() else None
            if not zone or zone.casefold() == "utc":
                return clock, zone
            usable = (clock >= 0) & (clock < END_OF_TIME) & (abs(lat) <= 90) & (abs(lon) <= 180)
            return to_utc(clock, times.zoneless & usable, zone, lat, lon, offsets), zone

        times = read_times(_stamps(cells), self._date_order)
        if "date" in cells and "date" not in self.chosen:
            sanity_checks.refuse_if_dates_do_not_fit(cells, times.seconds, columns)
        time, zone = in_utc(times, "timestamp")
        if "left_at" in cells:
            left_at, _ = in_utc(read_times(_stamps(cells, "left_at"), lambda: self.date_order), "left_at")
        elif "duration" in cells:
            left_at = time + read_durations(cells["duration"], columns.name("duration"))
        rows = ParsedCheckins(users, time, lat, lon, venue_ids, category, offsets, left_at, name)
        given = read_labels(cells, "left_at" if "left_at" in cells else "duration").is_not_null()
        lost = pl.col("left_at").is_null() & given
        frame = rows.frame().with_columns(guessed_utc=times.zoneless & (not zone), lost_checkout=lost)
        return frame, [*rows.checks(), (RejectReason.UNLISTED_VENUE, np.isnan(lat) & bool(self.venues))]

    def _users(self, cells: pl.DataFrame, columns: Columns) -> pl.Series:
        user = self.settings.user or known_export(columns.names).user
        if user and "user_id" not in cells:
            self.assumed.add(f"one user, {user!r}")
            return pl.repeat(user, len(cells), eager=True)
        columns.require("user_id", advice="give --user ID if the file is one person's, or ")
        return read_ids(cells["user_id"])

    def _places(
        self, cells: pl.DataFrame, columns: Columns
    ) -> tuple[pl.Series, Floats, Floats, pl.Series, pl.Series]:
        """The venue, latitude, longitude, category and venue name of each row."""
        category, name = read_labels(cells, "category"), read_labels(cells, "venue_name")
        if self.venues is not None:
            columns.require("venue_id", advice="--venues needs one, so ")
            listed = self.venues.look_up(ids := read_ids(cells["venue_id"]))
            category, name = category.fill_null(listed["category"]), name.fill_null(listed["venue_name"])
            return ids, *read_positions(listed), category, name
        advice = "give the file of venue positions with --venues FILE, or " if "venue_id" in cells else ""
        columns.require("lat", "lon", advice=advice)
        lat, lon = read_positions(cells)
        ids = read_ids(cells["venue_id"]) if "venue_id" in cells else name_positions(lat, lon)
        return ids, lat, lon, category, name

    def _zone(self, columns: Columns, field: str) -> str | None:
        """The zone of the times that state none. Their column may name it, or else that of the dates."""
        names = [columns.name(one) for one in (field, "timestamp", "date")]
        column = next((name for name in names if zone_word(name) or OTHER_ZONE.search(name)), "")
        zone = self.settings.timezone or zone_word(column)
        in_utc = [name for name in columns.other_times() if zone_word(name) == "utc"]
        if not self.settings.timezone and OTHER_ZONE.search(column):
            raise SojournError(f"the column {column!r} is not in UTC: give --timezone, such as Asia/Tokyo")
        if field == "timestamp" and in_utc and not zone:
            advice = "choose with --column timestamp=NAME, or give --timezone"
            raise SojournError(f"{in_utc[0]!r} is in UTC, so {names[0]!r} may not be: {advice}")
        self.assumed.add(f"time zone {zone}" if zone else "")
        return zone

    def _date_order(self) -> DateOrder:
        with self.order_lock:
            if self.date_order == "auto":
                self.date_order = infer_date_order(map(self._stamps_of, self.table.chunks()))
                self.assumed.add(f"dates {self.date_order}")
        return self.date_order

    def _stamps_of(self, chunk: Chunk) -> pl.Series:
        columns = find_columns(CHECKINS, chunk.names, self.table.has_header, self.chosen)
        return _stamps(chunk.select(columns.indices)[0])


def _stamps(cells: pl.DataFrame, field: str = "timestamp") -> pl.Series:
    return join_dates(cells["date"], cells[field]) if "date" in cells else cells[field]
