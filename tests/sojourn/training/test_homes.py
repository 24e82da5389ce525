import numpy as np
import pytest

from sojourn.infra.core.ids import key_of
from sojourn.infra.errors import SojournError
from sojourn.infra.files import read_trace
from sojourn.infra.files.npz import dump_arrays
from sojourn.models.core.geo import KM_PER_MILE, haversine_km
from sojourn.models.core.interactions import build_dataset
from sojourn.models.core.roles import Role
from sojourn.models.homes.baselines import night_rule
from sojourn.models.homes.model import fused_homes
from sojourn.models.uhli.model import uhli_homes
from sojourn.models.uhli.sphere import degrees_of, unit_vectors
from sojourn.training.homes import fit_home_weights, label_homes
from tests.lives import LISBON, commuter, town, visit
from tests.traces import trace_of


@pytest.fixture
def real_trace(real_data):
    return lambda name: read_trace([real_data(f"data/{name}/checkins.csv.gz")]).trace


def test_a_label_needs_two_days_and_most_of_the_check_ins_at_residences():
    nights = {"settled": "aab", "torn": "aabb", "guest": "a"}
    rows = [
        visit(user, day, 22, LISBON, venue, "Home (private)")
        for user, venues in nights.items()
        for day, venue in enumerate(venues)
    ]
    labels = label_homes(trace_of(rows).trajectories)
    assert (labels.users.tolist(), labels.homes["venue"].tolist()) == ([key_of("settled")], [key_of("a")])


def test_traces_without_homes_are_refused():
    with pytest.raises(SojournError, match="the files have 0"):
        fit_home_weights([trace_of(town())])


def test_the_same_traces_give_the_same_weights_and_an_unlabelled_one_adds_nothing():
    lives = [commuter(f"u{n}", range(20), north_km=n - 9, at_home=True, categories=True) for n in range(20)]
    trace = trace_of([row for life in lives for row in life])
    assert dump_arrays(fit_home_weights([trace])) == dump_arrays(fit_home_weights([trace, trace_of(town())]))


def test_weights_from_new_york_beat_the_baselines_on_withheld_homes_in_phoenix(real_trace):
    weights = fit_home_weights([real_trace("foursquare_social_nyc")])
    phoenix = real_trace("foursquare_phoenix")
    labels = label_homes(phoenix.trajectories)
    published = phoenix.trajectories.keep(np.flatnonzero(phoenix.trajectories.checkins["role"] != Role.HOME))
    dataset = build_dataset(published, phoenix.friendships)
    _, users, labelled = np.intersect1d(published.users, labels.users, return_indices=True)

    def errors(lat, lon):
        return haversine_km(lat[users], lon[users], *degrees_of(unit_vectors(labels.homes[labelled])))

    fused, paper = fused_homes(dataset, weights), uhli_homes(dataset)
    ours, uhli, night = (
        errors(fused.lat, fused.lon),
        errors(paper.lat, paper.lon),
        errors(*night_rule(dataset)),
    )
    assert (ours < KM_PER_MILE).mean() > 1.3 * (night < KM_PER_MILE).mean()
    assert (ours < KM_PER_MILE).mean() > 2 * (uhli < KM_PER_MILE).mean()
    assert 0.72 < (ours <= fused.radius_km[users]).mean() < 0.95
