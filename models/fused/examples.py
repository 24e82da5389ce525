"""Hidden visits whose venue is known, as training examples for the ranker."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints, Keys, owners, spans, starts_of
from sojourn.models.fused.network.optimizer import Minibatch
from sojourn.models.fused.ranker import VENUES, CandidateInputs


class RankingExamples(NamedTuple):
    """Example `e` has the rows from `starts[e]` to `starts[e + 1]`, at most one of which is `positive`."""

    starts: Ints
    inputs: Floats
    positive: Bools
    mask: Bools  # row by head: the candidates among which that head should find the positive one


def label_candidates(
    candidates: CandidateInputs, hidden: Keys, *, train_venues_head: bool = True
) -> RankingExamples:
    """Pair each gap's candidates with its hidden venue. If they miss it, the label is "none of these"."""
    gap_of = owners(candidates.starts)
    positive = candidates.venues == hidden[gap_of]
    mask = np.column_stack([np.full(len(positive), train_venues_head), candidates.unseen])
    trained = np.zeros((len(hidden), 2), np.bool_)
    trained[gap_of[positive]] = mask[positive]
    trained[:, VENUES] = train_venues_head
    mask &= trained[gap_of]
    rows = np.flatnonzero(mask[:, 0] | mask[:, 1])
    sizes = np.bincount(gap_of[rows])
    return RankingExamples(
        starts_of(sizes[sizes > 0]), candidates.inputs.take(rows, 0), positive[rows], mask[rows]
    )


def minibatch_of(examples: RankingExamples, chosen: Ints) -> Minibatch:
    """The cross-entropy of each head's softmax over its masked-in candidates, for the chosen examples."""
    begins, ends = examples.starts[chosen], examples.starts[chosen + 1]
    rows, firsts = spans(begins, ends), starts_of(ends - begins)[:-1]
    mask = examples.mask.take(rows, 0)

    def gradient(scores: Floats) -> Floats:
        highest = np.maximum.reduceat(scores, firsts).clip(0)
        shares = np.exp(scores - highest.repeat(ends - begins, axis=0)) * mask
        totals = np.add.reduceat(shares, firsts) + 1e-30
        totals[:, VENUES] += np.exp(-highest[:, VENUES])
        shares /= totals.repeat(ends - begins, axis=0)
        errors: Floats = (shares - (mask & examples.positive[rows, None])) / len(chosen)
        return errors

    return Minibatch(examples.inputs.take(rows, 0), gradient)
