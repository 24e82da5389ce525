"""Three check-ins, and ways to write them down."""

import json

from sojourn.infra.files import read_checkins
from sojourn.infra.settings import InputSettings

HEADER = "user_id,timestamp,lat,lon,venue_id"
LINES = [
    "ana,2012-04-03T18:00:09Z,48.8584,2.2945,tower",
    "ana,2012-04-13T07:30:00Z,48.8606,2.3376,museum",
    "bo,2012-04-14T23:59:59Z,-33.8568,151.2153,opera",
]
ROWS = [
    ("ana", 1333476009, 48.8584, 2.2945, "tower"),
    ("ana", 1334302200, 48.8606, 2.3376, "museum"),
    ("bo", 1334447999, -33.8568, 151.2153, "opera"),
]
CSV = "\n".join([HEADER, *LINES, ""])
OBJECTS = [dict(zip(HEADER.split(","), row, strict=True)) for row in ROWS]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in OBJECTS)


def save(folder, content, name="trace"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, **settings):
    return read_checkins([save(folder, content)], InputSettings(**settings))


def rows_of(reading):
    return reading.checkins.select("user_id", "time", "lat", "lon", "venue_id").rows()


def rejects_of(reading):
    """The line and reason of each reject."""
    return [(int(source.rpartition(":")[2]), reason) for reason, source, _ in reading.rejected.rows()]
