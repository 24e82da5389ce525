"""Check-ins, friendships and homes, from files, frames and live records, under one set of rules.

`readers` opens a file as a table, finds its fields and reads their cells. `validation` says which rows are
rejected, and `loading` joins the files. `writers` and `output_folder` write the results.
"""

from sojourn.infra.files.loading import LoadedCheckins, LoadedTrace, read_checkins, read_trace
from sojourn.infra.files.readers.lists import read_friendships, read_homes
from sojourn.infra.files.readers.live_records import Reject, decode_checkins, decode_friendships
from sojourn.infra.files.readers.sources import Source
from sojourn.infra.files.validation.rejects import Counts, Validated

__all__ = [
    "Counts",
    "LoadedCheckins",
    "LoadedTrace",
    "Reject",
    "Source",
    "Validated",
    "decode_checkins",
    "decode_friendships",
    "read_checkins",
    "read_friendships",
    "read_homes",
    "read_trace",
]
