"""The exports of other programs, whose fields do not go by the usual names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl


class KnownExport(NamedTuple):
    signature: str  # the columns that it is known by
    paths: Mapping[str, str]  # for each field, the first of these that is there
    cleanup: tuple[pl.Expr, ...] = ()  # respells the cells of those fields
    keeps: Callable[[dict[str, Any]], bool] | None = None  # the JSON records that are visits or fixes
    user: str | None = None  # for a file that is always one person's


_E7 = tuple((pl.col(field).cast(pl.Float64, strict=False) / 1e7).round(7) for field in ("lat", "lon"))
_LAT_LON = pl.col("point").cast(str).str.replace("(?:geo:)?([^°,]+)°?,([^°]+)°?", "POINT($2 $1)")
_LON_LAT = pl.col("point").cast(str).str.replace(r"\[([^,]+),([^,]+)\]", "POINT($1 $2)")
_PLACE_TYPE = pl.col("category").cast(str).str.extract("(?i)(home|work)$")

_TIMELINE = {
    "timestamp": "startTime",
    "left_at": "endTime",
    "venue_id": "visit.topCandidate.placeId visit.topCandidate.placeID",
    "point": "visit.topCandidate.placeLocation.latLng visit.topCandidate.placeLocation",
    "category": "visit.topCandidate.semanticType",
}
_TAKEOUT = {
    "timestamp": "placeVisit.duration.startTimestamp placeVisit.duration.startTimestampMs",
    "left_at": "placeVisit.duration.endTimestamp placeVisit.duration.endTimestampMs",
    "venue_id": "placeVisit.location.placeId",
    "venue_name": "placeVisit.location.name",
    "lat": "placeVisit.location.latitudeE7",
    "lon": "placeVisit.location.longitudeE7",
    "category": "placeVisit.location.semanticType",
}
_LIBCITY = {"user_id": "entity_id", "venue_id": "location geo_id", "point": "coordinates"}
_EXPORTS = [
    KnownExport("visit.topCandidate", _TIMELINE, (_LAT_LON, _PLACE_TYPE), lambda row: "visit" in row, "me"),
    KnownExport("placeVisit.location", _TAKEOUT, (*_E7, _PLACE_TYPE), lambda row: "placeVisit" in row, "me"),
    KnownExport("latitudeE7", {"lat": "latitudeE7", "lon": "longitudeE7"}, _E7, user="me"),  # Takeout's fixes
    KnownExport(
        "_type tst", {"timestamp": "tst"}, keeps=lambda row: row.get("_type") == "location"
    ),  # OwnTracks
    KnownExport("dyna_id", _LIBCITY, (_LON_LAT,)),
    KnownExport("geo_id type coordinates", _LIBCITY, (_LON_LAT,)),
]
# The keys under which a JSON document may hold its records.
RECORD_KEYS = "features semanticSegments timelineObjects locations items checkins response data"


def known_export(names: Sequence[str]) -> KnownExport:
    return next(
        (export for export in _EXPORTS if {*export.signature.split()} <= {*names}), KnownExport("", {})
    )
