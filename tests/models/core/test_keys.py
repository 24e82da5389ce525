import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.models.core.keys import ABSENT, find_all, mix, number


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 2**64 - 1) | st.integers(0, 300), max_size=600))
def test_keys_are_numbered_as_a_dictionary_would(keys):
    expected = {}
    numbered = [expected.setdefault(key, len(expected)) for key in keys]
    table, numbers = number(np.array(keys, np.uint64))
    assert numbers.tolist() == numbered
    asked = [*range(320), *keys]
    assert find_all(table, np.array(asked, np.uint64)).tolist() == [
        expected.get(key, ABSENT) for key in asked
    ]


def test_mixing_is_splitmix64_since_stored_ids_depend_on_it():
    assert mix(np.zeros(1, np.uint64), np.zeros(1, np.int64)).tolist() == [0xE220A8397B1DCDAF]
