"""The files that go with check-ins: friendships, venues and known homes."""

import polars as pl

from sojourn.infra.core.trace import CHECKIN_SCHEMA, FRIENDSHIP_SCHEMA
from sojourn.infra.files.readers.columns import FRIENDSHIPS, HOMES, VENUES, Columns, TableSpec
from sojourn.infra.files.readers.sources import Source, open_table
from sojourn.infra.files.readers.table import prefix_errors
from sojourn.infra.files.readers.values import read_ids, read_labels, read_positions
from sojourn.infra.files.validation import sanity_checks
from sojourn.infra.files.validation.rejects import Validated, validate_rows
from sojourn.infra.files.validation.rules import Checks, RejectReason, id_checks, position_checks
from sojourn.infra.settings import InputSettings
from sojourn.models.core.keys import ABSENT, find_all, number

DEFAULTS = InputSettings()


def read_friendships(source: Source, settings: InputSettings = DEFAULTS) -> Validated:
    def convert(cells: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, Checks]:
        columns.require(*FRIENDSHIP_SCHEMA)
        pairs = pl.DataFrame([read_ids(cells[field]) for field in FRIENDSHIP_SCHEMA])
        return pairs, friendship_checks(pairs)

    table = open_table(source, settings.encoding)
    with prefix_errors(table.name):
        rows = validate_rows(table, FRIENDSHIPS, settings.columns, convert, FRIENDSHIP_SCHEMA.to_frame())
        sanity_checks.refuse_if_friends_are_lists(rows.valid)
    return rows


def friendship_checks(pairs: pl.DataFrame) -> Checks:
    return id_checks({RejectReason.NO_USER: pairs["user_id"], RejectReason.NO_FRIEND: pairs["friend_id"]})


def read_homes(source: Source, settings: InputSettings = DEFAULTS) -> Validated:
    """Known homes, as `user_id`, `lat` and `lon`."""
    return _read_places(source, settings, HOMES, "user_id")


class VenueList:
    """A file of venues. Of several rows for one id the least is kept, whatever their order."""

    def __init__(self, source: Source, settings: InputSettings) -> None:
        venues, self.rejected = _read_places(source, settings, VENUES, "venue_id", "category", "venue_name")
        if not venues["venue_id"].is_unique().all():
            venues = venues.sort(venues.columns, nulls_last=True).unique("venue_id", keep="first")
        # A join would hash millions of venues again for each chunk of check-ins.
        self._table, _ = number(venues["venue_id"].hash().to_numpy(writable=True))
        self._places = venues.drop("venue_id").rechunk()

    def look_up(self, venue_ids: pl.Series) -> pl.DataFrame:
        """The position, category and name of each venue, or nulls where it is not listed."""
        rows = pl.Series(find_all(self._table, venue_ids.hash().to_numpy(writable=True)))
        return self._places.select(pl.all().gather(rows.set(rows == ABSENT, None)))


def _read_places(
    source: Source, settings: InputSettings, spec: TableSpec, key: str, *labels: str
) -> Validated:
    def convert(cells: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, Checks]:
        columns.require(key, "lat", "lon")
        ids, (lat, lon) = read_ids(cells[key]), read_positions(cells)
        places = {key: ids, "lat": lat, "lon": lon} | {label: read_labels(cells, label) for label in labels}
        no_id = RejectReason.NO_USER if spec is HOMES else RejectReason.NO_VENUE
        return pl.DataFrame(places), id_checks({no_id: ids}) + position_checks(lat, lon)

    table = open_table(source, settings.encoding)
    empty = CHECKIN_SCHEMA.to_frame().select(key, "lat", "lon", *labels)
    with prefix_errors(table.name):
        rows = validate_rows(table, spec, settings.columns, convert, empty)
        if spec is HOMES:
            sanity_checks.refuse_if_swapped(table, rows, settings.columns)
    return rows
