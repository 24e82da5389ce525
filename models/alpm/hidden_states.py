"""The hidden Markov model of one gap (ALPM, the end of section 4.3).

States are venues from the paths of the user and their neighbours. An emission is a move from a
state to a published venue, so the state that emits the closing check-in is the venue hidden before
it. A transition joins two states with one published venue between them.

Departures: there are at most `STATES` states, those next to the gap's ends first and then the most
visited. The paper trains on the check-ins after the gap; a stream has only those up to its end, so
the last `OBSERVED` are used. Training stops after `ITERATIONS` rounds if it has not converged.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.hmm import Hmm, Trellis, baum_welch, normalise, viterbi
from sojourn.models.core.accumulators import SparseAccumulator, add, clear, push_top_k
from sojourn.models.core.arrays import Floats, Ints, inner
from sojourn.models.core.keys import ABSENT

STATES = 16
OBSERVED = 10
ITERATIONS = 10
_TOLERANCE = 0.01
_PSEUDOCOUNT = 0.1
_BESIDE_AN_END = 1024.0  # what a visit next to an end counts for, when the states are chosen

# Symbols are numbered from 1. Symbol 0 stands for every venue that is not among the observed.
_SYMBOLS = OBSERVED + 1


class Decoder(NamedTuple):
    """Working memory. After `decode`, `likeliest` holds venues and `chances` their scores."""

    hmm: Hmm
    trellis: Trellis
    relevance: SparseAccumulator
    states: Ints  # their venues
    state_of: Ints  # by venue: its state plus 1, or 0
    symbol_of: Ints  # by venue
    observed: Ints
    path: Ints
    likeliest: Ints
    chances: Floats

    @classmethod
    def blank(cls, venues: int) -> "Decoder":
        return cls(
            Hmm.blank(STATES, _SYMBOLS),
            Trellis.blank(STATES, _SYMBOLS, OBSERVED),
            SparseAccumulator.blank(venues),
            np.zeros(STATES, np.int32),
            # The spare element at the end is the one that `ABSENT` indexes.
            np.zeros(venues + 1, np.int8),
            np.zeros(venues + 1, np.int8),
            np.zeros(OBSERVED, np.int64),
            np.zeros(OBSERVED, np.int64),
            np.zeros(STATES, np.int32),
            np.zeros(STATES),
        )


@inner
def decode(decoder: Decoder, paths: Ints, own: int) -> int:
    """Rank the states for the gap that ends `paths`, and return how many there are.

    The last `own` venues of `paths` are the user's, and the neighbours' come before them.
    """
    states = _choose_states(decoder, paths)
    if not states:
        return 0
    published = paths[len(paths) - min(own, OBSERVED) :]
    observed = decoder.observed[: len(published)]
    _estimate(decoder, paths, published, states)
    baum_welch(decoder.hmm, observed, decoder.trellis, ITERATIONS, _TOLERANCE)
    viterbi(decoder.hmm, observed, decoder.trellis, decoder.path)

    decoder.chances[:] = -1
    for state in range(states):
        chance = decoder.trellis.alpha[len(observed) - 1, state]
        push_top_k(decoder.likeliest, decoder.chances, decoder.states[state], chance)
    return states


@inner
def _choose_states(decoder: Decoder, paths: Ints) -> int:
    relevance, start, end = decoder.relevance, paths[-2], paths[-1]
    clear(relevance)
    previous = np.int32(ABSENT)
    for index in range(len(paths) - 2):
        venue = paths[index]
        if venue != ABSENT:
            beside = previous == start != ABSENT or paths[index + 1] == end != ABSENT
            add(relevance, venue, _BESIDE_AN_END if beside else 1.0)
        previous = venue
    decoder.chances[:] = 0
    for venue in relevance.venues[: relevance.size[0]]:
        push_top_k(decoder.states, decoder.chances, venue, np.float64(relevance.sums[venue]))
    return int(min(relevance.size[0], STATES))


@inner
def _estimate(decoder: Decoder, paths: Ints, published: Ints, states: int) -> None:
    """The model before training: the moves along the paths, smoothed. Spare states get no weight."""
    for state in range(states):
        decoder.state_of[decoder.states[state]] = state + 1
    for step in range(len(published)):
        decoder.symbol_of[published[step]] = step + 1
    decoder.symbol_of[ABSENT] = 0
    for step in range(len(published)):
        decoder.observed[step] = decoder.symbol_of[published[step]]

    counts = decoder.hmm
    counts.initial[:], counts.transition[:], counts.emission[:] = 0, 0, _PSEUDOCOUNT
    counts.initial[:states], counts.transition[:, :states] = _PSEUDOCOUNT, _PSEUDOCOUNT
    # The last move is the gap itself, which is not taken to be direct.
    for index in range(len(paths) - 3):
        state, emitted = decoder.state_of[paths[index]] - 1, paths[index + 1]
        if state >= 0 and emitted != ABSENT:
            counts.initial[state] += 1
            counts.emission[state, decoder.symbol_of[emitted]] += 1
            following = decoder.state_of[paths[index + 2]] - 1
            if following >= 0:
                counts.transition[state, following] += 1
    normalise(counts, decoder.hmm)

    for venue in decoder.states[:states]:
        decoder.state_of[venue] = 0
    for venue in published:
        decoder.symbol_of[venue] = 0
