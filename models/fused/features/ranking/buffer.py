"""The candidate venues of one gap: the user's own, newest first, then those from other users."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import TopK
from sojourn.models.core.arrays import Floats, Ints, Row, Rows, i64, inner
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.venues import same_venue
from sojourn.models.fused.network.inference import padded

CAPACITY = 319
OWN_CAPACITY = 112
# Venues that do not fit share this last column, which is never scored.
SPARE = CAPACITY
COLUMNS = CAPACITY + 1
CATEGORY_BINS = 1024

_ANCHORS = 20
_SLOTS = 2048
_CANDIDATE = np.dtype(
    [
        ("venue", "<u8"),
        ("lat_e7", "<i4"),
        ("lon_e7", "<i4"),
        ("number", "<i4"),  # its row in `Interactions.venues`, or `ABSENT`
        ("category", "<u2"),
        ("role", "<u2"),
    ]
)


class CandidateBuffer(NamedTuple):
    """Working memory. Candidate `c` has its features in column `c`."""

    candidates: Rows
    venue_stats: Rows
    features: Floats
    context: Floats  # by feature: the value of each that is the same for all candidates
    size: Ints  # one element
    columns: Ints  # a hash table of the candidates, by the keys of their ids
    anchors: TopK  # the columns of the user's main venues
    east: Floats  # kilometres from the gap's start
    north: Floats
    hours: Floats  # the gap's share of each hour of the day
    categories: Ints  # the user's check-ins by category
    roles: Ints


def new_candidate_buffer(features: Floats, context: Floats, venue_stats: Rows) -> CandidateBuffer:
    """It writes to the network's own `features` and `context`. `venue_stats` gives only its type."""
    return CandidateBuffer(
        np.zeros(COLUMNS, _CANDIDATE),
        np.zeros(COLUMNS, venue_stats.dtype),
        features,
        context,
        size=np.zeros(1, np.int64),
        columns=np.zeros(_SLOTS, np.int16),
        anchors=TopK.blank(_ANCHORS),
        east=np.zeros(COLUMNS, np.float32),
        north=np.zeros(COLUMNS, np.float32),
        hours=np.zeros(24, np.float32),
        categories=np.zeros(CATEGORY_BINS, np.int16),
        roles=np.zeros(256, np.int16),
    )


@inner
def clear_candidates(buffer: CandidateBuffer) -> None:
    for feature in range(len(buffer.features)):
        values = buffer.features[feature]
        for column in range(padded(buffer.size[0])):
            values[column] = 0
    buffer.size[0] = 0
    for slot in range(_SLOTS):
        buffer.columns[slot] = ABSENT
    for category in range(CATEGORY_BINS):
        buffer.categories[category] = 0
    for role in range(len(buffer.roles)):
        buffer.roles[role] = 0


@inner
def add_candidate(buffer: CandidateBuffer, place: Row, number: int, capacity: int) -> int:
    """The column of a venue, or of a check-in's venue. A new one is added if there is room."""
    slot = i64(place.venue & np.uint64(_SLOTS - 1))
    while buffer.columns[slot] != ABSENT:
        if same_venue(buffer.candidates[buffer.columns[slot]], place):
            return i64(buffer.columns[slot])
        slot = (slot + 1) % _SLOTS
    if buffer.size[0] >= capacity:
        return SPARE
    column = buffer.columns[slot] = buffer.size[0]
    buffer.size[0] += 1
    candidate = buffer.candidates[column]
    candidate.venue, candidate.number = place.venue, number
    candidate.lat_e7, candidate.lon_e7 = place.lat_e7, place.lon_e7
    candidate.category, candidate.role = place.category, place.role
    return i64(column)


@inner
def add_known_venue(buffer: CandidateBuffer, venues: Rows, venue: int) -> int:
    return add_candidate(buffer, venues[venue], venue, i64(CAPACITY))


@inner
def end_columns(history: Rows) -> tuple[int, int]:
    """The columns of the gap's start and end, which are added first."""
    return i64(not same_venue(history[-1], history[-2])), i64(0)
