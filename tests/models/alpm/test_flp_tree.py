from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.models.alpm.flp_tree import FlpTree, Paths, grow, mine_rules, recent_paths
from sojourn.models.core.arrays import owners, starts_of
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import HISTORY
from tests.traces import dataset_of, trace_of

LETTERS = "abcdefghijk"
TABLE_1 = ["abcdefgh", "afg", "bdefbdj", "abdik", "abege"]
# Each venue's conditional pattern base, and the other venues that are frequent in it.
TABLE_2 = {
    "g": (["abe", "abdef", "af"], {"a": 3, "b": 2, "e": 2, "f": 2}),
    "f": (["abde", "a", "bde"], {"a": 2, "b": 2, "d": 2, "e": 2}),
    "e": (["ab", "abeg", "abd", "bd"], {"a": 3, "b": 4, "d": 2}),
    "d": (["ab", "b", "bdefb"], {"b": 4}),
    "b": (["a", "", "bdef"], {}),
    "a": ([""], {}),
}


def paths_of(words):
    venues = [venue for word in words for venue in [*map(LETTERS.index, word), ABSENT]]
    return Paths(starts_of([len(word) + 1 for word in words]), np.array(venues, np.int32))


def rules_of(words):
    rules = mine_rules(paths_of(words), len(LETTERS))
    entries = zip(owners(rules.starts), rules.columns, rules.values, strict=True)
    return {(LETTERS[first], LETTERS[second]): count for first, second, count in entries}


def spelled(tree, node):
    return spelled(tree, tree.parent[node]) + LETTERS[tree.venue[node]] if node else ""


@pytest.mark.parametrize("venue", TABLE_2)
def test_table_1_gives_the_pattern_bases_and_frequent_patterns_of_table_2(venue):
    base, frequent = TABLE_2[venue]
    tree = FlpTree.blank(40, len(LETTERS))
    grow(tree, paths_of(TABLE_1).venues)
    words = [spelled(tree, node) for node in range(1, tree.size[0])]

    assert sorted(word[:-1] for word in words if word[-1] == venue) == sorted(base)
    assert {
        first: count for (first, second), count in rules_of(TABLE_1).items() if second == venue
    } == frequent


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text(LETTERS, min_size=1, max_size=9), max_size=22))
def test_rules_equal_a_count_over_the_distinct_prefixes(words):
    support = max(2, -(-len(words) // 5))
    occurrences = Counter("".join(words))
    frequent = ["".join(venue for venue in word if occurrences[venue] >= support) for word in words]
    prefixes = {word[: length + 1] for word in frequent for length in range(len(word))}
    counts = Counter((above, prefix[-1]) for prefix in prefixes for above in prefix[:-1])

    assert rules_of(words) == {rule: count for rule, count in counts.items() if count >= support}


def test_a_long_trajectory_is_cut_to_its_latest_checkins():
    rows = [("u", time, 0, 0, f"v{time}") for time in range(HISTORY + 3)]

    assert recent_paths(dataset_of(trace_of(rows))).venues.tolist() == [*range(3, HISTORY + 3), ABSENT]
