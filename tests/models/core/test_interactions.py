import pytest

from sojourn.models.core.roles import Role
from tests.models.alpm.towns import dense
from tests.traces import dataset_of, trace_of

ROWS = [
    ("ana", 30, 1.0, 1.0, "cafe"),
    ("ana", 40, 2.0, 2.0, "park"),
    ("ana", 50, 1.0, 1.0, "cafe"),
    ("bo", 20, 1.0, 1.0, "cafe"),
]


def test_visits_and_visitors_are_counted():
    trace = trace_of(ROWS)
    interactions = dataset_of(trace).interactions
    users, venues = (
        trace.users.of(interactions.user_table.keys),
        trace.venues.of(interactions.venues["venue"]),
    )
    counts = dense(interactions.visits, 2)
    assert {
        (user, venue): counts[u, v] for u, user in enumerate(users) for v, venue in enumerate(venues)
    } == {
        ("ana", "cafe"): 2,
        ("ana", "park"): 1,
        ("bo", "cafe"): 1,
        ("bo", "park"): 0,
    }
    totals = interactions.venues[["checkins", "visitors"]].tolist()
    assert dict(zip(venues, totals, strict=True)) == {"cafe": (3, 2), "park": (1, 1)}


@pytest.mark.parametrize(
    ("labels", "role"),
    [
        ({"ana": "Café"}, Role.CAFE),
        ({"ana": "Café", "bo": None}, Role.UNKNOWN),
        ({"ana": "Café", "bo": "Café", "cy": None}, Role.CAFE),
        ({"ana": "Home (private)", "bo": "Café", "cy": "Café"}, Role.CAFE),
    ],
)
def test_a_category_takes_two_visitors_and_the_most_votes(labels, role):
    rows = [(user, 9, 1.0, 1.0, "x", label) for user, label in labels.items()]
    rows += [("ana", time, 1.0, 1.0, "x", labels["ana"]) for time in range(5)]
    assert dataset_of(trace_of(rows)).interactions.venues["role"].tolist() == [role]


def test_friendships_are_symmetric_and_leave_out_repeats_loops_and_strangers():
    friends = [("ana", "bo"), ("ana", "bo"), ("ana", "ana"), ("bo", "stranger")]
    assert dense(dataset_of(trace_of(ROWS, friends)).interactions.friends, 2).tolist() == [[0, 1], [1, 0]]
