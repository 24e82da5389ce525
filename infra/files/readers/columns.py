"""Which column holds which field: by its name or path, or by its place in a layout that has no header."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from sojourn.infra.core.wording import counted
from sojourn.infra.errors import SojournError
from sojourn.infra.files.readers.known_exports import known_export

# Names without case, spaces or punctuation, the likeliest first.
_USER = "userid uid user username useridentifier userkey personid memberid participantid customerid deviceid"
_VENUE = "venueid poiid placeid locid locationid spotid businessid poi venue place spot loc vid"
_TIME = (
    "timestamp datetime checkintime checkintimestamp checkindatetime checkedinat time startedat trackedat"
    " starttime eventtime visittime visitedat unixtime unixtimestamp epoch epochseconds epochms"
    " timestampms ts tst timearrived arrivedat createdat checkindate date day"
)
_LEFT = "leftat finishedat checkout checkouttime checkedoutat endedat endtime departedat timedeparted"
_DATES = ("checkindate", "date", "day")
_SINCE_1970 = ("unixtime", "unixtimestamp", "epochseconds", "epochms")  # a bare epoch may be a count
_LAT = "geometrylat lat latitude venuelat poilat locationlat locationlatitude venuelocationlat y"
_LON = "geometrylon lon lng longitude long venuelon venuelng poilon locationlon locationlng locationlongitude"
_LON += " venuelocationlng venuelocationlon x"
_POSITION = {"lat": _LAT, "lon": _LON, "point": "geom geometry wkt point thegeom wkbgeometry geog"}
_CATEGORY = "category venuecategory venuecategoryname categoryname poicategory poicatname spotcateg catname"
_CATEGORY += " cat venuecategories0name categories0name placecategories0name"
_NAME = "venuename placename poiname locationname spotname"
_OFFSET = "utcoffsetminutes timezoneoffset timezoneoffsetinminutes utcoffset timeoffset tzoffset"
_ZONE_WORDS = re.compile("utc|gmt|local")
# As in `Time (EST)` and `time UTC+8`.
OTHER_ZONE = re.compile(
    r"(?:utc|gmt) ?[+-] ?0?[1-9]"
    r"|[(\[](?!utc|gmt|local|iso|[ymdhsz ]+[)\]])[a-z ]+[)\]]"  # any words but UTC's, or a format
    r"|[(\[](?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US)[/ ]",
    re.IGNORECASE,
)
_UNITS = r"(?:in)?(?:ms|s|secs?|seconds|mins?|minutes|h|hrs?|hours)$"
# A unit, or a zone other than UTC, in brackets after the name.
_BRACKETS = r"(?<=.)[(\[](?!(?:utc|gmt)[)\]]|local).*?[)\]]"
PLACE_FIELDS = tuple(_POSITION)
# A check-in is whole without these, so a bad value in one neither rejects it nor stops the run.
EXTRA_FIELDS = ("left_at", "duration", "venue_name")


class TableSpec(NamedTuple):
    """The fields of one sort of table: check-ins, venues, homes or friendships."""

    names: Mapping[str, str]  # each field's usual names
    layouts: Mapping[int, str]  # without a header, the fields of a file with so many columns


CHECKINS = TableSpec(
    {
        "user_id": _USER,
        "timestamp": _TIME,
        "date": "",
        "venue_id": _VENUE,
        **_POSITION,
        "category": _CATEGORY,
        "utc_offset_minutes": _OFFSET,
        "left_at": _LEFT,
        "duration": "duration stayduration visitduration dwelltime dwell",
        "venue_name": _NAME,
    },
    {
        3: "user_id venue_id timestamp",  # Liu et al. 2017
        4: "user_id venue_id timestamp utc_offset_minutes",  # Foursquare, TIST 2015
        5: "user_id timestamp lat lon venue_id",  # SNAP
        6: "user_id timestamp lat lon venue_id category",
        7: "user_id timestamp lat lon venue_id category utc_offset_minutes",
        8: "user_id venue_id - category lat lon utc_offset_minutes timestamp",  # Foursquare, TSMC 2014
    },
)
VENUES = TableSpec(
    {"venue_id": f"{_VENUE} id", **_POSITION, "category": _CATEGORY, "venue_name": f"{_NAME} name"},
    {3: "venue_id lat lon", 4: "venue_id lat lon category", 5: "venue_id lat lon category -"},
)
_HOME = {"lat": f"homelat homelatitude {_LAT}", "lon": f"homelon homelng homelongitude {_LON}"}
HOMES = TableSpec(_POSITION | _HOME | {"user_id": f"{_USER} id"}, {3: "user_id lat lon"})
_FIRST = f"firstuserid userid1 user1id user1 uid1 usera source src from fromnodeid {_USER}"
_SECOND = "friendid friend seconduserid userid2 user2id user2 uid2 userb target dst to tonodeid"
_PAIRS = {2: "user_id friend_id", 3: "user_id friend_id -"}
FRIENDSHIPS = TableSpec({"user_id": _FIRST, "friend_id": _SECOND}, _PAIRS)
_SPECS = (CHECKINS, VENUES, HOMES, FRIENDSHIPS)
_FIELDS = [*CHECKINS.names, "friend_id"]
_KNOWN = {name for spec in _SPECS for names in spec.names.values() for name in names.split()}


class Columns(NamedTuple):
    """Where the fields are among a table's columns."""

    indices: dict[str, int]
    names: Sequence[str]
    has_header: bool
    cleanup: list[pl.Expr]  # to apply to the cells of a known export

    def name(self, field: str) -> str:
        return self.names[self.indices[field]] if field in self.indices else ""

    def other_times(self) -> list[str]:
        """The unused columns that are named as times or dates are."""
        others = (name for column, name in enumerate(self.names) if column not in self.indices.values())
        return [name for name in others if _rank(name, _TIME.split(), "timestamp")]

    def require(self, *fields: str, advice: str = "") -> None:
        present = {*self.indices, *(("lat", "lon") if "point" in self.indices else ())}
        if not self.names:
            raise SojournError("there are no columns: JSON must be objects, one a line or all in one array")
        if field := next((field for field in fields if field not in present), None):
            found, by = ", ".join(repr(name[:30]) for name in self.names[:20]), "NAME"
            if not self.has_header:
                found, by = f"{counted(len(self.names), 'column')} with no header", "NUMBER"
            raise SojournError(f"no {field} column among {found}: {advice}name it with --column {field}={by}")


def add_paths(record: dict[str, Any], inner: Any, prefix: str = "", depth: int = 4) -> dict[str, Any]:
    """Names the inner values of a record, as in `venue.categories.0.name`: of a list, the first two."""
    for key, value in inner:
        record.setdefault(path := f"{prefix}{key}", value)
        if depth and type(value) in (dict, list):
            items = value.items() if type(value) is dict else enumerate(value[:2])
            add_paths(record, items, path[:200] + ".", depth - 1)
    return record


def count_known(names: Sequence[str]) -> int:
    """How many different names of fields are among these."""
    plain = set(map(_plain, names))
    return sum(name in _KNOWN or _ZONE_WORDS.sub("", name) in _TIME.split() for name in plain)


def is_other_header(spec: TableSpec, names: Sequence[str], columns: Columns) -> bool:
    """Whether these cells are a header that puts any of the fields in another column."""
    found = _by_name(spec, names, {}, set()) if count_known(names) >= 3 else {}
    return any(columns.indices.get(field, column) != column for field, column in found.items())


def zone_word(name: str) -> str | None:
    """What a time column's name says of its zone: "utc", "local" or nothing."""
    word = _ZONE_WORDS.search(_plain(name))
    return word[0].replace("gmt", "utc") if word else None


def find_columns(
    spec: TableSpec, names: Sequence[str], has_header: bool, chosen: Mapping[str, str]
) -> Columns:
    """`chosen` holds the user's own `--column` choices. Then come a known export's, then the usual names."""
    if unknown := chosen.keys() - _FIELDS:
        raise SojournError(f"--column: {min(unknown)!r} is not one of {', '.join(_FIELDS)}")
    ignored = {field for field, name in chosen.items() if name == "-" and spec is CHECKINS}
    columns = _chosen_columns(spec, names, {field: chosen[field] for field in chosen.keys() - ignored})
    export = known_export(names)
    mapped = {
        field: names.index(path)
        for field, paths in export.paths.items()
        for path in reversed(paths.split())
        if path in names and field in spec.names and field not in chosen
    }
    if has_header:
        columns = _by_name(spec, names, mapped | columns, ignored)
    else:
        fields = spec.layouts.get(len(names), "").split()
        layout = {field: column for column, field in enumerate(fields) if field not in {"-", *ignored}}
        # Latitude and longitude may trade places. Any other choice replaces the whole layout.
        if columns.keys() <= {"lat", "lon"} and {*columns.values()} == {*map(layout.get, columns)}:
            columns = layout | columns
    if "point" in chosen and "point" in columns:
        columns = {field: column for field, column in columns.items() if field not in ("lat", "lon")}
    elif {"lat", "lon"} <= columns.keys():
        columns.pop("point", None)
    cleanup = [
        cells for cells in export.cleanup if cells.meta.output_name() in mapped.keys() & columns.keys()
    ]
    return Columns(columns, names, has_header, cleanup)


def _chosen_columns(spec: TableSpec, names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """A choice must be in the file that it is for. The other files take it if they have that name."""
    columns, folded = {}, [name.casefold() for name in names]
    for field, given in chosen.items():
        name = given if given in names else re.sub(r"\[(\d)\]", r".\1", given)
        is_for_this = spec is CHECKINS or (spec is VENUES and field in PLACE_FIELDS)
        if field in spec.names and name.casefold() in folded and (is_for_this or not name.isdigit()):
            columns[field] = names.index(name) if name in names else folded.index(name.casefold())
        elif field in spec.names and is_for_this:
            raise SojournError(f"--column {field}={given}: there is no such column")
    return columns


def _by_name(
    spec: TableSpec, names: Sequence[str], chosen: dict[str, int], ignored: set[str]
) -> dict[str, int]:
    columns = dict(chosen)
    for field, usual in spec.names.items():
        if field == "date" and "timestamp" in columns:
            usual = _plain(names[columns["timestamp"]]).replace("time", "date") + " date day checkindate"
        free = (column for column in range(len(names)) if column not in columns.values())
        ranks = {column: rank for column in free if (rank := _rank(names[column], usual.split(), field))}
        best = [column for column, rank in ranks.items() if rank == min(ranks.values())]
        if field in columns or field in ignored or not best:
            continue
        if len(best) > 1 and field not in EXTRA_FIELDS:
            rivals = " and ".join(repr(names[column]) for column in best[:2])
            raise SojournError(f"both {rivals} could be {field}: rename one, or choose with --column")
        columns[field] = best[0]
    return columns


def _rank(name: str, usual: list[str], field: str) -> tuple[bool, int, int] | None:
    """How well a name fits; lower is better. A time wins over a date, and UTC over local time."""
    plain, zone = re.sub(_UNITS, "", _plain(name)) if field == "duration" else _plain(name), 0
    if field in ("timestamp", "left_at"):
        zone = 0 if plain in _SINCE_1970 else ["utc", None, "local"].index(zone_word(name))
        plain = _ZONE_WORDS.sub("", plain) or ("time" if zone == 0 else "")
    return (plain in _DATES, zone, usual.index(plain)) if plain in usual else None


def _plain(name: str) -> str:
    """The name without case, punctuation or a unit in brackets."""
    return re.sub(rf"{_BRACKETS}|[\W_]", "", name[:100].casefold())
