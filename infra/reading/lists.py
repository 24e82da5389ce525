"""The files that go with check-ins: friendships, venues and known homes."""

from collections.abc import Mapping

import polars as pl

from sojourn.infra.reading import doubts
from sojourn.infra.reading.columns import FRIENDSHIPS, HOMES, VENUES
from sojourn.infra.reading.rules import Checks, Fault, friendship_checks, id_checks, position_checks
from sojourn.infra.reading.sorting import Sorted, sort_rows
from sojourn.infra.reading.sources import Source, open_table
from sojourn.infra.reading.table import Block
from sojourn.infra.reading.values import read_categories, read_ids, read_positions
from sojourn.infra.settings import InputSettings
from sojourn.infra.trace import CHECKIN_SCHEMA, FRIENDSHIP_SCHEMA
from sojourn.models.keys import ABSENT, find_all, number

DEFAULTS = InputSettings()


def read_friendships(source: Source, settings: InputSettings = DEFAULTS) -> Sorted:
    table = open_table(source)
    rows = sort_rows(table, FRIENDSHIPS, settings.columns, convert_friendships, FRIENDSHIP_SCHEMA.to_frame())
    doubts.refuse_if_friends_are_lists(table, rows.valid)
    return rows


def read_homes(source: Source, settings: InputSettings = DEFAULTS) -> Sorted:
    """Known homes, as `user_id`, `lat` and `lon`."""
    table, empty = open_table(source), CHECKIN_SCHEMA.to_frame().select("user_id", "lat", "lon")
    rows = sort_rows(table, HOMES, settings.columns, _convert_homes, empty)
    doubts.refuse_if_swapped(table, rows)
    doubts.refuse_if_swapped_into_the_sea(table, rows.valid, settings.columns)
    return rows


class VenueList:
    """A file of venues. Of several rows for one id the least is kept, whatever their order."""

    def __init__(self, source: Source, settings: InputSettings) -> None:
        empty = CHECKIN_SCHEMA.to_frame().select("venue_id", "lat", "lon", "category")
        venues, self.rejected = sort_rows(
            open_table(source), VENUES, settings.columns, _convert_venues, empty
        )
        if not venues["venue_id"].is_unique().all():
            venues = venues.sort(venues.columns, nulls_last=True).unique("venue_id", keep="first")
        # A join would hash millions of venues again for each block of check-ins.
        self._table, _ = number(venues["venue_id"].hash().to_numpy(writable=True))
        self._places = venues.drop("venue_id").rechunk()

    def places_of(self, venue_ids: pl.Series) -> pl.DataFrame:
        """The position and category of each venue, or nulls where it is not listed."""
        rows = pl.Series(find_all(self._table, venue_ids.hash().to_numpy(writable=True)))
        return self._places.select(pl.all().gather(rows.set(rows == ABSENT, None)))


def convert_friendships(block: Block, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
    cells, checks = block.pick(columns)
    pairs = pl.DataFrame([read_ids(cells[field]) for field in FRIENDSHIP_SCHEMA])
    return pairs, checks + friendship_checks(pairs)


def _convert_homes(block: Block, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
    cells, checks = block.pick(columns)
    return _places(cells, "user_id", Fault.NO_USER, checks)


def _convert_venues(block: Block, columns: Mapping[str, int]) -> tuple[pl.DataFrame, Checks]:
    cells, checks = block.pick(columns)
    venues, checks = _places(cells, "venue_id", Fault.NO_VENUE, checks)
    return venues.with_columns(read_categories(cells)), checks


def _places(cells: pl.DataFrame, field: str, absent: Fault, checks: Checks) -> tuple[pl.DataFrame, Checks]:
    ids, (lat, lon) = read_ids(cells[field]), read_positions(cells)
    places = pl.DataFrame({field: ids, "lat": lat, "lon": lon})
    return places, checks + id_checks(ids, absent) + position_checks(lat, lon)
