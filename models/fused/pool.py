"""The candidate venues of one gap: the user's own, newest first, then those that the crowd suggests."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import TopK
from sojourn.models.core.arrays import Floats, Ints, Row, Rows, i64, inner
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.venues import same_venue
from sojourn.models.fused.network import Block, padded
from sojourn.models.fused.signals import VARYING_SIGNALS
from sojourn.models.fused.traits import TRAITS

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
        ("number", "<i4"),  # in the interactions
        ("category", "<u2"),
        ("role", "<u2"),
    ]
)


class Pool(NamedTuple):
    """Working memory. Candidate `c` has its signals in column `c`."""

    candidates: Rows
    traits: Rows
    signals: Floats
    context: Floats  # by signal: the value of each that is the same for all candidates
    size: Ints  # one element
    columns: Ints  # a hash table of the candidates, by the keys of their ids
    anchors: TopK  # the columns of the user's main venues
    east: Floats  # kilometres from the gap's start
    north: Floats
    hours: Floats  # the gap's share of each hour of the day
    categories: Ints  # the user's check-ins by category
    roles: Ints


def new_pool(block: Block) -> Pool:
    return Pool(
        np.zeros(COLUMNS, _CANDIDATE),
        np.zeros(COLUMNS, TRAITS),
        block.signals[:VARYING_SIGNALS],
        block.common,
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
def empty(pool: Pool) -> None:
    for signal in range(len(pool.signals)):
        values = pool.signals[signal]
        for column in range(padded(pool.size[0])):
            values[column] = 0
    pool.size[0] = 0
    for slot in range(_SLOTS):
        pool.columns[slot] = ABSENT
    for category in range(CATEGORY_BINS):
        pool.categories[category] = 0
    for role in range(len(pool.roles)):
        pool.roles[role] = 0


@inner
def admit(pool: Pool, place: Row, number: int, capacity: int) -> int:
    """The column of the venue of a check-in or of the interactions, which joins the pool if there is room."""
    slot = i64(place.venue & np.uint64(_SLOTS - 1))
    while pool.columns[slot] != ABSENT:
        if same_venue(pool.candidates[pool.columns[slot]], place):
            return i64(pool.columns[slot])
        slot = (slot + 1) % _SLOTS
    if pool.size[0] >= capacity:
        return SPARE
    column = pool.columns[slot] = pool.size[0]
    pool.size[0] += 1
    candidate = pool.candidates[column]
    candidate.venue, candidate.number = place.venue, number
    candidate.lat_e7, candidate.lon_e7 = place.lat_e7, place.lon_e7
    candidate.category, candidate.role = place.category, place.role
    return i64(column)


@inner
def end_columns(history: Rows) -> tuple[int, int]:
    """The columns of the gap's start and end, which are admitted first."""
    return i64(not same_venue(history[-1], history[-2])), i64(0)
