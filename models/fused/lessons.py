"""Hidden visits whose venue is known, as lessons for the ranker."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, owners, spans, starts_of
from sojourn.models.fused.descent import Lesson
from sojourn.models.fused.ranker import VENUES, Candidates


class Examples(NamedTuple):
    """Example `e` has the rows from `starts[e]` to `starts[e + 1]`, at most one of which is `right`."""

    starts: Ints
    inputs: Floats
    right: Bools
    rivals: Bools  # row by head: the candidates among which that head should find the right one


def mark(candidates: Candidates, hidden: Keys, *, teach_venues: bool = True) -> Examples:
    """Pair each gap's candidates with its hidden venue. If they miss it, "none of these" is right."""
    gap_of = owners(candidates.starts)
    right = candidates.venues == hidden[gap_of]
    rivals = np.column_stack([np.full(len(right), teach_venues), candidates.unseen])
    taught = np.zeros((len(hidden), 2), np.bool_)
    taught[gap_of[right]] = rivals[right]
    taught[:, VENUES] = teach_venues
    rivals &= taught[gap_of]
    rows = np.flatnonzero(rivals[:, 0] | rivals[:, 1])
    sizes = np.bincount(gap_of[rows])
    return Examples(starts_of(sizes[sizes > 0]), candidates.inputs.take(rows, 0), right[rows], rivals[rows])


def lesson_of(examples: Examples, chosen: Ints) -> Lesson:
    """The cross-entropy of each head's softmax over its rivals, for the chosen examples."""
    begins, ends = examples.starts[chosen], examples.starts[chosen + 1]
    rows, firsts = spans(begins, ends), starts_of(ends - begins)[:-1]
    rivals = examples.rivals.take(rows, 0)

    def gradient(scores: Floats) -> Floats:
        highest = np.maximum.reduceat(scores, firsts).clip(0)
        shares = np.exp(scores - highest.repeat(ends - begins, axis=0)) * rivals
        totals = np.add.reduceat(shares, firsts) + 1e-30
        totals[:, VENUES] += np.exp(-highest[:, VENUES])
        shares /= totals.repeat(ends - begins, axis=0)
        errors: Floats = (shares - (rivals & examples.right[rows, None])) / len(chosen)
        return errors

    return Lesson(examples.inputs.take(rows, 0), gradient)
