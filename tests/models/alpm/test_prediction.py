import numpy as np
import pytest

from sojourn.models.alpm import variants
from sojourn.models.core.results import Reason
from tests.models.alpm.towns import all_pairs, fitted, last_prediction, random_town, town

FAR_APART = {letter: (10 * index, 0) for index, letter in enumerate("abcdefxyz")}
CLOSE = {letter: (0.1 * index, 0) for index, letter in enumerate("abhsx")}


@pytest.mark.parametrize("lon", [0, 179.99])
def test_venues_within_two_km_of_either_end_are_proximal(lon):
    places = {"a": (0, 0), "b": (10, 0), "n": (1.9, 0), "m": (10, -1.9), "f": (0, 2.1), "g": (5, 0)}
    trace = town(places, {"me": "ab", "p": "nmfg", "q": "nmfg"}, lon=lon)

    found = last_prediction(trace, "me", which="unseen")

    assert {venue: reason for venue, (_, reason) in found.items()} == dict.fromkeys("nm", Reason.NEARBY)


@pytest.mark.parametrize("lon", [0, 179.95])
def test_hlpl_takes_the_venues_along_the_way(lon):
    places = {"a": (0, 0), "b": (20, 0), "n": (9, 0.2), "m": (-0.2, 0), "f": (9, 0.3), "g": (20.3, 0)}
    trace = town(places, {"me": "ab", "p": "nmfg", "q": "nmfg"}, lon=lon)

    assert set(last_prediction(trace, "me", variants.HLPL)) == set("abnm")


def test_a_rule_of_all_users_brings_in_a_distant_venue():
    model = fitted(town(FAR_APART, {"p": "ax", "q": "yax", "r": "y"}), variants.ALPM_FP)

    found = last_prediction(town(FAR_APART, {"newcomer": "ab", "p": "x"}), "newcomer", model=model)

    assert {venue: reason for venue, (_, reason) in found.items()} == {"x": Reason.ASSOCIATED_WITH_THE_START}


def test_a_rule_too_rare_among_all_users_counts_among_neighbours():
    crowd = {f"other{user}": "ef" for user in range(40)}
    model = fitted(trace := town(FAR_APART, {"me": "ab", "p": "axx", "q": "ax"} | crowd), variants.ALPM_FP)

    assert len(model.statistics.rules.columns) == 0
    assert list(last_prediction(trace, "me", model=model)) == ["x"]


def test_the_hmm_decodes_the_stop_that_neighbours_make_between_the_ends():
    trace = town(FAR_APART, {"me": "cab", "p": "caxbdcaxb", "q": "caxbef", "r": "dcaxbyz", "s": "efyz"})

    assert next(iter(last_prediction(trace, "me", variants.ALPM_HMM))) == "x"
    assert last_prediction(trace, "me")["x"][1] == Reason.DECODED_BY_THE_HMM


def test_most_visited_counts_the_trajectory_up_to_the_gap():
    found = last_prediction(town(FAR_APART, {"me": "xyxyxab", "p": "ccccc"}), "me", variants.MOST_VISITED)

    assert [(venue, score) for venue, (score, _) in found.items()] == [("x", 3), ("y", 2), ("a", 1), ("b", 1)]


def test_users_are_told_of_their_own_home_and_their_own_venues():
    trace = town(CLOSE, {"me": "hxax", "host": "ahahahahahahsxsxsb", "p": "ax"})

    assert set(last_prediction(trace, "host")) == set("abhsx")


def test_unseen_has_the_nearby_venues_that_are_new_to_the_user():
    model = fitted(town(CLOSE, {"me": "h", "p": "abhsx", "q": "abhsx"}))
    asked = town(CLOSE, {"me": "sab", "p": "hx"})

    assert list(last_prediction(asked, "me", which="unseen", model=model)) == ["x"]


def test_no_venue_is_given_a_chance():
    trace = random_town(0)
    listed = fitted(trace).predict(trace.trajectories, all_pairs(trace), 5).venues.listed()

    assert len(listed) > 0
    assert np.isnan(listed["chance"]).all()
