"""Working memory for kernels, which do not allocate: sparse sums, and lists of the best few."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, inner


class Tally(NamedTuple):
    """Positive sums by venue. Listing and clearing them costs no more than adding them did."""

    sums: Floats
    venues: Ints  # those with a sum, in order of arrival; `size[0]` of them
    size: Ints

    @classmethod
    def blank(cls, venues: int) -> "Tally":
        return cls(np.zeros(venues, np.float32), np.empty(venues + 1, np.int32), np.zeros(1, np.int64))


@inner
def add(tally: Tally, venue: int, amount: float) -> None:
    tally.venues[tally.size[0]] = venue
    tally.size[0] += tally.sums[venue] == 0
    tally.sums[venue] += amount


@inner
def note(tally: Tally, venue: int, label: int) -> None:
    """Label a venue, unless it has a label already."""
    if not tally.sums[venue]:
        add(tally, venue, label + 1.0)


@inner
def label_of(tally: Tally, venue: int) -> int:
    """The venue's label, or `ABSENT`."""
    return int(tally.sums[venue]) - 1


@inner
def clear(tally: Tally) -> None:
    for venue in tally.venues[: tally.size[0]]:
        tally.sums[venue] = 0
    tally.size[0] = 0


@inner
def offer(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Keep the best items in order. Of equals, the first to be offered wins."""
    place = len(scores) - 1
    if score <= scores[place]:
        return
    while place and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score


class Best(NamedTuple):
    """The places of the best few among some scores, best first."""

    places: Ints
    scores: Floats

    @classmethod
    def blank(cls, size: int) -> "Best":
        return cls(np.zeros(size, np.int32), np.zeros(size, np.float32))


@inner
def choose(best: Best, scores: Floats, floor: float) -> int:
    """Fill `best` from the scores above `floor`, and return how many it holds."""
    for rank in range(len(best.scores)):
        best.scores[rank] = floor
    offered = 0
    for place in range(len(scores)):
        if scores[place] > best.scores[-1]:
            offer(best.places, best.scores, place, scores[place])
            offered += 1
    return min(offered, len(best.scores))
