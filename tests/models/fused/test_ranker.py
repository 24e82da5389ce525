import numpy as np
import pytest

from sojourn.models.core.privacy import protect
from sojourn.models.core.results import Reason
from sojourn.models.core.trajectories import HISTORY
from sojourn.models.fused.candidates import RANKING_FEATURES
from sojourn.models.fused.features.ranking.user import UserFeature
from sojourn.models.fused.histories import histories_of
from sojourn.models.fused.network.optimizer import random_network
from sojourn.models.fused.ranker import list_candidates
from sojourn.streams.snapshot import first_snapshot
from tests.lives import LISBON, commuter, spot, town, visit
from tests.models.alpm.towns import last_prediction, random_town
from tests.traces import dataset_of, trace_of

OFFICE, DINER = f"office{LISBON}", f"diner{LISBON}"


def fitted(trace):
    dataset = dataset_of(trace)
    return first_snapshot("fused").model.refit(dataset, protect(dataset.interactions))


def predicted(known, arrivals=(), which="venues"):
    """For Ana's last pair, by a model that has seen only what is `known`."""
    return last_prediction(trace_of([*known, *arrivals]), "ana", which=which, model=fitted(trace_of(known)))


def at_the_office(day, *hours):
    return [visit("ana", day, hour, LISBON, OFFICE) for hour in hours]


@pytest.mark.parametrize(
    ("day", "reason"),
    [(119, Reason.COMPANIONS_WERE_THERE), (126, Reason.PART_OF_A_ROUTINE)],
    ids=["with colleagues", "alone"],
)
def test_a_skipped_lunch_is_the_first_guess_with_its_reason(day, reason):
    guesses = predicted(town() + commuter("ana", range(119)), at_the_office(day, 8.6, 13.5))
    assert next(iter(guesses)) == DINER
    assert guesses[DINER][1] == reason
    scores = [score for score, _ in guesses.values()]
    assert scores == sorted(scores, reverse=True)
    assert 0.9 < sum(scores) <= 1.001


def test_a_newcomer_is_told_where_others_go_from_there():
    guesses = predicted(town(), at_the_office(120, 8.6, 13.5), "unseen")
    assert next(iter(guesses)) == DINER
    assert OFFICE not in guesses


@pytest.mark.parametrize(("visitors", "suggested"), [(["bo"], False), (["bo", "cy"], True)])
def test_a_venue_needs_two_other_visitors_to_be_suggested(visitors, suggested):
    bar = [visit(user, day, 12, spot(LISBON, 0.05), "bar", "Bar") for user in visitors for day in (1, 2)]
    assert ("bar" in predicted(town() + bar, at_the_office(120, 9, 14))) is suggested


@pytest.mark.parametrize(
    ("known", "since", "suggested"), [(0, 0, False), (1, 0, False), (0, 1, False), (9, 0, True)]
)
def test_a_home_is_suggested_to_its_residents_and_not_to_guests(known, since, suggested):
    def stays(user, days):
        return [visit(user, day, 22, spot(LISBON, 0.05), "flat", "Home (private)") for day in days]

    before = town() + stays("bo", range(10)) + stays("cy", [3]) + stays("ana", range(known))
    assert ("flat" in predicted(before, stays("ana", [120] * since) + at_the_office(121, 9, 14))) is suggested


def test_a_home_that_is_newer_than_the_snapshot_is_not_suggested():
    call = [visit("ana", 120, 22, spot(LISBON, 0.05), "flat", "Home (private)")]
    assert "flat" not in predicted(town(), call + at_the_office(121, 9, 14))


def test_a_venue_older_than_the_history_is_not_unseen():
    once = [visit("ana", 0, 12, spot(LISBON, 0.2), DINER)]
    since = at_the_office(1, *np.arange(HISTORY + 5))
    assert DINER in predicted(town() + since, which="unseen")
    assert DINER not in predicted(town() + once + since, which="unseen")


def test_the_routine_features_are_those_of_a_plain_count():
    walk = "abcacbbacabcbaac"
    rows = [visit("ana", 0, step / 3600, LISBON, venue) for step, venue in enumerate(walk)]
    trace, model = trace_of(rows), first_snapshot("fused").model
    gaps = histories_of(model.interactions, trace.trajectories, np.array([len(walk) - 1]))
    found = list_candidates(
        random_network(np.zeros(len(RANKING_FEATURES.names)), (4, 4, 2)), model.population, gaps
    )

    def steps(pair):  # seconds apart, so nothing has decayed
        return sum(walk[at : at + 2] == pair for at in range(len(walk) - 2))

    for venue, features in zip(trace.venues.of(found.venues), found.inputs, strict=True):
        assert features[UserFeature.VISITS] == walk.count(venue)
        assert features[UserFeature.VISITS_THIS_MONTH] == pytest.approx(walk[:-2].count(venue))
        assert features[UserFeature.BEFORE_END] == pytest.approx(steps(venue + "c"))
        assert features[UserFeature.TWICE_IN_A_ROW] == pytest.approx(steps(venue * 2))
        assert features[UserFeature.AFTER_START] == pytest.approx(steps("a" + venue) - (venue == "a"))


def test_a_refit_learns_from_what_is_new():
    trace = random_town(0)
    early = np.flatnonzero(trace.trajectories.checkins["time"] < 5e6)
    first, dataset = fitted(trace._replace(trajectories=trace.trajectories.keep(early))), dataset_of(trace)
    privacy = protect(dataset.interactions)
    second = first.refit(dataset, privacy)
    assert not np.array_equal(second.ranker.first, first.ranker.first)
    assert np.array_equal(second.refit(dataset, privacy).ranker.first, second.ranker.first)
