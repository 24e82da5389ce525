"""Working memory for kernels, which do not allocate: sparse sums, and lists of the best few."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, inner


class SparseAccumulator(NamedTuple):
    """Positive sums by venue. Listing and clearing them costs no more than adding them did."""

    sums: Floats
    venues: Ints  # those with a sum, in order of arrival; `size[0]` of them
    size: Ints

    @classmethod
    def blank(cls, venues: int) -> "SparseAccumulator":
        return cls(np.zeros(venues, np.float32), np.empty(venues + 1, np.int32), np.zeros(1, np.int64))


@inner
def add(accumulator: SparseAccumulator, venue: int, amount: float) -> None:
    accumulator.venues[accumulator.size[0]] = venue
    accumulator.size[0] += accumulator.sums[venue] == 0
    accumulator.sums[venue] += amount


@inner
def set_label(accumulator: SparseAccumulator, venue: int, label: int) -> None:
    """Label a venue, unless it has a label already."""
    if not accumulator.sums[venue]:
        add(accumulator, venue, label + 1.0)


@inner
def label_of(accumulator: SparseAccumulator, venue: int) -> int:
    """The venue's label, or `ABSENT`."""
    return int(accumulator.sums[venue]) - 1


@inner
def clear(accumulator: SparseAccumulator) -> None:
    for venue in accumulator.venues[: accumulator.size[0]]:
        accumulator.sums[venue] = 0
    accumulator.size[0] = 0


@inner
def push_top_k(items: Ints, scores: Floats, item: int, score: float) -> None:
    """Keep the best items in order. Of equals, the first to be pushed wins."""
    index = len(scores) - 1
    if score <= scores[index]:
        return
    while index and scores[index - 1] < score:
        items[index], scores[index] = items[index - 1], scores[index - 1]
        index -= 1
    items[index], scores[index] = item, score


class TopK(NamedTuple):
    """The indices of the best few among some scores, best first."""

    indices: Ints
    scores: Floats

    @classmethod
    def blank(cls, size: int) -> "TopK":
        return cls(np.zeros(size, np.int32), np.zeros(size, np.float32))


@inner
def select_top_k(best: TopK, scores: Floats, floor: float) -> int:
    """Fill `best` from the scores above `floor`, and return how many it holds."""
    for rank in range(len(best.scores)):
        best.scores[rank] = floor
    pushed = 0
    for index in range(len(scores)):
        if scores[index] > best.scores[-1]:
            push_top_k(best.indices, best.scores, index, scores[index])
            pushed += 1
    return min(pushed, len(best.scores))
