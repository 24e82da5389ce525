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
        ({"ana": 9, "bo": 8}, None, True),
    ],
)
def test_lone_visitors_and_homes_are_not_shared(visits, category, shared):
    assert shared_among(visits, category) is shared


def test_an_estimated_home_is_not_shared():
    assert not shared_among({"ana": 1, "bo": 1}, estimated_homes=["x", "elsewhere"])
