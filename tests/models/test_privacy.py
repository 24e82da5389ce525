import pytest

from sojourn.infra.ids import keys_of
from sojourn.models.privacy import protect
from tests.traces import survey_of, trace_of


def shared_among(visits, category=None, estimated_homes=()):
    """Whether anyone may be told of a venue that these users have visited this often."""
    rows = [(user, time, 1.0, 1.0, "x", category) for user, count in visits.items() for time in range(count)]
    return protect(survey_of(trace_of(rows)).census, keys_of(estimated_homes)).shared.item()


@pytest.mark.parametrize(
    ("visits", "category", "shared"),
    [
        ({"ana": 3}, "Café", False),
        ({"ana": 1, "bo": 1}, "Café", True),
        ({"ana": 1, "bo": 1, "cy": 1}, "Home (private)", False),
        ({"ana": 9, "bo": 1}, None, False),
        ({"ana": 9, "bo": 1}, "Café", True),
        ({"ana": 9, "bo": 1}, "Building", False),
        ({"ana": 9, "bo": 8}, None, False),
        ({"ana": 4, "bo": 4}, None, True),
        (dict.fromkeys("abcde", 9), None, True),
    ],
)
def test_lone_visitors_and_homes_are_not_shared(visits, category, shared):
    assert shared_among(visits, category) is shared


@pytest.mark.parametrize("categories", [["Bar", "Home (private)"], ["Home (private)", "Bar"]])
@pytest.mark.parametrize("users", ["ab", "ba"])
def test_any_checkin_that_calls_a_venue_a_home_protects_it(categories, users):
    rows = [(user, time, 1.0, 1.0, "x", categories[time]) for time, user in enumerate(users)]
    assert not protect(survey_of(trace_of(rows)).census, keys_of([])).shared.item()


def test_an_estimated_home_is_not_shared():
    assert not shared_among({"ana": 1, "bo": 1}, estimated_homes=["x", "elsewhere"])
