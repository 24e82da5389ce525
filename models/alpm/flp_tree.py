"""Associated venues from the Frequent Location Pattern tree (ALPM, section 4.2 and Algorithm 2).

Unlike the tree of classic FP-growth, this one keeps the order of visits and their repeats. A
venue's conditional pattern base has one path for each of its nodes, however many users took it
(the paper's Table 2). So the count of the rule x -> y is how often x stands above a node of y.

Departures: only a trajectory's last `HISTORY` check-ins are mined. The support of 0.2 is read as a
share of the number of trajectories, and is never below the 2 of the paper's example.
"""

import math
from typing import NamedTuple

import numpy as np

from sojourn.models.core.accumulators import SparseAccumulator, add, clear
from sojourn.models.core.arrays import Floats, Ints, Sparse, inner, kernel, starts_of
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import HISTORY

SUPPORT = 0.2
_ROOT = 0


class Paths(NamedTuple):
    """User `u` went through `venues[starts[u]:starts[u + 1]]`, the last of which is `ABSENT`."""

    starts: Ints
    venues: Ints


class FlpTree(NamedTuple):
    """One element for each node. A node comes after its parent."""

    venue: Ints
    parent: Ints
    first_child: Ints
    next_sibling: Ints
    matches: Ints  # working memory: how often the antecedent occurs from the root down to here
    size: Ints  # one element: the number of nodes
    support: Ints  # one element: the least count of a frequent venue or rule
    occurrences: SparseAccumulator

    @classmethod
    def blank(cls, checkins: int, venues: int) -> "FlpTree":
        venue, parent, child, sibling, matches = np.zeros((5, checkins + 1), np.int32)
        size, support = np.ones((2, 1), np.int64)
        return cls(venue, parent, child, sibling, matches, size, support, SparseAccumulator.blank(venues))


def recent_paths(dataset: Dataset) -> Paths:
    ends = dataset.trajectories.starts[1:]
    sizes = np.minimum(np.diff(dataset.trajectories.starts), HISTORY) + 1
    starts = starts_of(sizes)
    rows = np.arange(starts[-1]) + np.repeat(ends + 1 - starts[1:], sizes)
    venues = dataset.venue_of.take(rows, mode="clip")
    venues[starts[1:] - 1] = ABSENT
    return Paths(starts, venues)


def mine_rules(paths: Paths, venues: int) -> Sparse:
    """Venue by venue: the count of each rule that all the paths together support.

    At most `HISTORY / SUPPORT` venues can be frequent, however large the trace.
    """
    tree, counts = FlpTree.blank(len(paths.venues), venues), SparseAccumulator.blank(venues)
    grow(tree, paths.venues)
    frequent = np.flatnonzero(tree.occurrences.sums >= tree.support).astype(np.int32)
    table = np.zeros((len(frequent), len(frequent)), np.float32)
    _tabulate(tree, frequent, counts, table)
    supported = table >= tree.support
    antecedents, consequents = frequent[np.array(np.nonzero(supported))]
    return Sparse(starts_of(np.bincount(antecedents, minlength=venues)), consequents, table[supported])


@kernel
def grow(tree: FlpTree, paths: Ints) -> None:
    """Build the tree anew from paths laid end to end."""
    clear(tree.occurrences)
    trajectories = 0
    for venue in paths:
        if venue == ABSENT:
            trajectories += 1
        else:
            add(tree.occurrences, venue, 1.0)
    tree.support[0] = max(2, math.ceil(round(SUPPORT * trajectories, 6)))

    tree.size[0], tree.first_child[_ROOT] = 1, ABSENT
    node = np.int64(_ROOT)
    for venue in paths:
        if venue == ABSENT:
            node = np.int64(_ROOT)
        elif tree.occurrences.sums[venue] >= tree.support[0]:
            node = _descend(tree, node, venue)


@inner
def count_consequents(tree: FlpTree, antecedent: int, counts: SparseAccumulator) -> None:
    """For each venue, how often the antecedent occurs in its conditional pattern base."""
    clear(counts)
    if tree.occurrences.sums[antecedent] < tree.support[0]:
        return
    for node in range(_ROOT + 1, tree.size[0]):
        above = tree.matches[tree.parent[node]]
        tree.matches[node] = above + (tree.venue[node] == antecedent)
        if above:
            add(counts, tree.venue[node], float(above))


@inner
def _descend(tree: FlpTree, parent: np.int64, venue: int) -> np.int64:
    """The parent's child for this venue, added if need be."""
    child = tree.first_child[parent]
    while child != ABSENT and tree.venue[child] != venue:
        child = tree.next_sibling[child]
    if child == ABSENT:
        child = tree.size[0]
        tree.size[0] += 1
        tree.venue[child], tree.parent[child], tree.first_child[child] = venue, parent, ABSENT
        tree.next_sibling[child], tree.first_child[parent] = tree.first_child[parent], child
    return np.int64(child)


@kernel
def _tabulate(tree: FlpTree, frequent: Ints, counts: SparseAccumulator, table: Floats) -> None:
    for row in range(len(frequent)):
        count_consequents(tree, frequent[row], counts)
        for column in range(len(frequent)):
            table[row, column] = counts.sums[frequent[column]]
