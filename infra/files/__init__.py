"""Check-ins, friendships and homes, from files, frames and live records, under one set of rules.

`sources` opens a file as a `Table` of blocks, `columns` and `exports` find the fields in a block, `values`
and `times` read its cells, and `rules` says which rows are rejected. `checkins` and `lists` run those steps
over a file, and `wire` over live records. `loading` joins the files.
"""

from sojourn.infra.files.loading import Loaded, Reading, read_checkins, read_trace
from sojourn.infra.files.readers.lists import read_friendships, read_homes
from sojourn.infra.files.readers.live_records import Reject, decode_checkins, decode_friendships
from sojourn.infra.files.readers.sources import Source
from sojourn.infra.files.validation.rejects import Counts, Sorted

__all__ = ["Counts", "Loaded", "Reading", "Reject", "Sorted", "Source", "decode_checkins"]
__all__ += ["decode_friendships", "read_checkins", "read_friendships", "read_homes", "read_trace"]
