import numpy as np
import pytest

from sojourn.infra.core.ids import keys_of
from sojourn.models.core.privacy import protect
from sojourn.models.core.results import Homes
from tests.traces import dataset_of, trace_of

HOME = "Home (private)"
CROWD = {f"u{n}": 1 for n in range(30)}


def checkins(visits, category=None):
    return [(user, time, 1.0, 1.0, "x", category) for user, count in visits.items() for time in range(count)]


def is_shared(rows, estimated_home=None):
    """Whether anyone may be told of the one venue in these rows."""
    one = np.ones(1)
    homes = estimated_home and Homes(keys_of(["ana"]), one, one, one, one, one, keys_of([estimated_home]))
    return protect(dataset_of(trace_of(rows)).interactions, homes).shared.item()


@pytest.mark.parametrize(
    ("visits", "category", "shared"),
    [
        ({"ana": 3}, "Café", False),
        ({"ana": 1, "bo": 1}, "Café", True),
        ({"ana": 9, "bo": 1}, "Café", True),
        (CROWD, HOME, False),
        ({"ana": 1, "bo": 1}, None, False),
        ({"ana": 1, "bo": 1}, "Wohnung", False),
        (dict.fromkeys("abc", 1), None, True),
        (dict.fromkeys("abc", 1) | {"ana": 2}, None, False),
        (dict.fromkeys("abcd", 1) | {"ana": 2}, None, True),
        (dict.fromkeys("abcde", 1) | {"ana": 6}, None, False),
        (dict.fromkeys("abcde", 1) | {"ana": 9, "bo": 9}, None, False),
        (dict.fromkeys("abcde", 9), None, True),
    ],
)
def test_a_venue_is_shared_only_when_it_is_plainly_no_home(visits, category, shared):
    assert is_shared(checkins(visits, category)) is shared


@pytest.mark.parametrize("category", [None, "Bar"])
def test_one_label_protects_a_venue_with_few_visitors(category):
    assert not is_shared(checkins({"ana": 1}, HOME) + checkins({"bo": 1}, category) + checkins({"cy": 1}))


def test_an_estimated_home_is_not_shared():
    rows = checkins(dict.fromkeys("abc", 1))
    assert not is_shared(rows, estimated_home="x")
    assert is_shared(rows, estimated_home="elsewhere")


@pytest.mark.parametrize("times", [1, 500])
@pytest.mark.parametrize(("others", "category"), [(CROWD, None), ({"bo": 1, "cy": 1}, "Train Station")])
def test_one_user_cannot_hide_a_public_venue(others, category, times):
    assert is_shared(checkins(others, category) + checkins({"ana": times}, HOME), estimated_home="x")
