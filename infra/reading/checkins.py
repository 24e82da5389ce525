"""Reads check-ins from files and frames."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.errors import SojournError
from sojourn.infra.localtime import Zones, wall_clock_offsets, zones_at
from sojourn.infra.reading import doubts
from sojourn.infra.reading.columns import (
    CHECKINS,
    PLACE_FIELDS,
    find_columns,
    missing_column,
    names_other_zone,
    unused_times,
    zone_word,
)
from sojourn.infra.reading.lists import DEFAULTS, VenueList
from sojourn.infra.reading.rules import END_OF_TIME, Candidates, Checks, Fault
from sojourn.infra.reading.sorting import Counts, Sorted, count_reasons, sort_rows
from sojourn.infra.reading.sources import Source, open_table
from sojourn.infra.reading.table import Block, Table
from sojourn.infra.reading.times import join_dates, read_times, settle_date_order
from sojourn.infra.reading.values import (
    offsets_in_minutes,
    read_categories,
    read_ids,
    read_offsets,
    read_positions,
)
from sojourn.infra.settings import DateOrder, InputSettings
from sojourn.infra.trace import CHECKIN_SCHEMA
from sojourn.models.arrays import Bools, Floats


class Reading(NamedTuple):
    checkins: pl.DataFrame  # in the order of the sources, repeats included
    rejected: pl.DataFrame  # the venue file's rows too
    counts: Counts  # of check-in rows only


def read_checkins(
    sources: Sequence[Source], settings: InputSettings = DEFAULTS, venues: Source | None = None
) -> Reading:
    """Each source may have its own format and layout. `venues` stands in for `settings.venues`."""
    venues = settings.venues if venues is None else venues
    listed = None if venues is None else VenueList(venues, settings)
    files = [_Reader(open_table(source), settings, listed).read() for source in sources]
    guessed = pl.concat(file.valid.filter("guessed_utc").select(doubts.RHYTHM_COLUMNS) for file in files)
    doubts.refuse_if_only_dates(guessed)
    doubts.refuse_if_not_utc(guessed)
    checkins = pl.concat(file.valid.drop("guessed_utc") for file in files)
    rejected = pl.concat(file.rejected for file in files)
    counts = Counts(len(checkins) + len(rejected), count_reasons(rejected))
    return Reading(checkins, pl.concat([rejected, listed.rejected]) if listed else rejected, counts)


class _Reader:
    """Reads one table, and remembers what its times have shown."""

    def __init__(self, table: Table, settings: InputSettings, venues: VenueList | None) -> None:
        self.table = table
        self.settings = settings
        self.venues = venues
        # With a venue file, it is the one whose columns of positions the user names.
        elsewhere = PLACE_FIELDS if venues else ()
        self.chosen = {field: name for field, name in settings.columns.items() if field not in elsewhere}
        self.date_order = settings.date_order
        self.settling = threading.Lock()

    def read(self) -> Sorted:
        empty = CHECKIN_SCHEMA.to_frame().with_columns(guessed_utc=False)
        rows = sort_rows(self.table, CHECKINS, self.chosen, self.convert, empty)
        doubts.refuse_if_swapped(self.table, rows)
        doubts.refuse_if_not_epochs(self.table, rows.valid)
        doubts.refuse_if_ids_are_rounded(self.table, rows.valid)
        doubts.refuse_if_swapped_into_the_sea(self.table, rows.valid, self.settings.columns)
        if "utc_offset_minutes" not in self.chosen:
            doubts.refuse_if_offsets_are_not_minutes_east(self.table, rows.valid)
        if self.venues is None:
            doubts.refuse_if_users_stand_still(self.table, rows.valid)
            doubts.refuse_if_venues_are_names(self.table, rows.valid)
        return rows

    def convert(self, block: Block, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
        self._require_places(block, columns)
        cells, checks = block.pick(columns)
        venue_ids, lat, lon, categories = self._places(cells)
        if self.venues is not None:
            checks.append((Fault.UNLISTED_VENUE, np.isnan(lat)))

        offsets = _offsets(cells, block, columns)
        times = read_times(_stamps(cells), self._date_order)
        if "date" in cells and "date" not in self.chosen:
            doubts.refuse_if_dates_do_not_fit(cells, times.seconds, block, columns)
        rows = Candidates(read_ids(cells["user_id"]), times.seconds, lat, lon, venue_ids, categories, offsets)
        zone = self._zone(block, columns) if times.zoneless.any() else None
        if zone and zone.casefold() != "utc":
            rows = rows._replace(time=_to_utc(rows, times.zoneless, zone))
        return rows.frame().with_columns(guessed_utc=times.zoneless & (not zone)), checks + rows.checks()

    def _zone(self, block: Block, columns: Mapping[str, int]) -> str | None:
        """The zone of the times that state none. Their column may name it, or else that of the dates."""
        names = [block.names[columns[field]] for field in ("timestamp", "date") if field in columns]
        column = next((name for name in names if zone_word(name) or names_other_zone(name)), "")
        if not self.settings.timezone and names_other_zone(column):
            raise SojournError(f"the column {column!r} is not in UTC: give --timezone, such as Asia/Tokyo")
        zone = self.settings.timezone or zone_word(column)
        in_utc = [name for name in unused_times(block.names, columns) if zone_word(name) == "utc"]
        if in_utc and not zone:
            raise SojournError(
                f"{in_utc[0]!r} is in UTC, so {names[0]!r} may not be:"
                " choose with --column timestamp=NAME, or give --timezone"
            )
        return zone

    def _require_places(self, block: Block, columns: Mapping[str, int]) -> None:
        has_header = self.table.has_header
        if self.venues is not None and "venue_id" not in columns:
            raise missing_column("venue_id", block.names, has_header, "--venues needs one, so ")
        for field in ("lat", "lon"):
            if self.venues is None and field not in columns and "point" not in columns:
                advice = "give the file of venue positions with --venues FILE, or "
                raise missing_column(field, block.names, has_header, advice if "venue_id" in columns else "")

    def _places(self, cells: pl.DataFrame) -> tuple[pl.Series, Floats, Floats, pl.Series]:
        """The venue, latitude, longitude and category of each row."""
        categories = read_categories(cells)
        if self.venues is None:
            lat, lon = read_positions(cells)
            venue_ids = read_ids(cells["venue_id"]) if "venue_id" in cells else _name_positions(lat, lon)
            return venue_ids, lat, lon, categories
        venue_ids = read_ids(cells["venue_id"])
        listed = self.venues.places_of(venue_ids)
        return venue_ids, *read_positions(listed), categories.fill_null(listed["category"])

    def _date_order(self) -> DateOrder:
        with self.settling:
            if self.date_order == "auto":
                self.date_order = settle_date_order(map(self._stamps_of, self.table.blocks()))
        return self.date_order

    def _stamps_of(self, block: Block) -> pl.Series:
        columns = find_columns(CHECKINS, block.names, self.table.has_header, self.chosen)
        return _stamps(block.pick(columns)[0])


def _offsets(cells: pl.DataFrame, block: Block, columns: Mapping[str, int]) -> Floats:
    if "utc_offset_minutes" not in cells:
        return np.full(len(cells), np.nan)
    offsets = read_offsets(cells["utc_offset_minutes"])
    says_minutes = "min" in block.names[columns["utc_offset_minutes"]].casefold()
    return offsets if says_minutes else offsets_in_minutes(offsets)


def _stamps(cells: pl.DataFrame) -> pl.Series:
    return join_dates(cells["date"], cells["timestamp"]) if "date" in cells else cells["timestamp"]


def _name_positions(lat: Floats, lon: Floats) -> pl.Series:
    north, east = (
        (pl.Series(degrees).round(7) + 0.0).cast(pl.String).fill_null("") for degrees in (lat, lon)
    )
    return north + "," + east


def _to_utc(rows: Candidates, zoneless: Bools, zone: str) -> Floats:
    """The times, with each zoneless one taken as a reading of the clock in this zone."""
    usable = (
        (rows.time >= 0) & (rows.time < END_OF_TIME) & (np.abs(rows.lat) <= 90) & (np.abs(rows.lon) <= 180)
    )
    shifted = np.flatnonzero(zoneless & usable)
    readings = rows.time[shifted].astype(np.int64)
    if zone.casefold() == "local":
        stated = rows.utc_offset_minutes[shifted]
        found = wall_clock_offsets(zones_at(rows.lat[shifted], rows.lon[shifted]), readings)
        minutes = np.where(np.isfinite(stated), stated, found)
    else:
        minutes = wall_clock_offsets(Zones([zone], np.zeros_like(readings)), readings)
    times = rows.time.copy()
    times[shifted] -= 60.0 * minutes
    return times
