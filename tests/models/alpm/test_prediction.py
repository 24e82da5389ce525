import numpy as np
import pytest

from sojourn.infra.files.npz import dump_arrays, load_arrays
from sojourn.models.alpm import recipes
from sojourn.models.alpm.model import Alpm
from sojourn.models.alpm.rankers import Ranker
from sojourn.models.core.findings import Reason
from sojourn.models.core.trajectories import HISTORY
from tests.models.alpm.towns import all_pairs, fitted, last_prediction, random_town, town

RECIPES = {name: value for name, value in vars(recipes).items() if isinstance(value, recipes.Recipe)}
RECIPES |= {ranker.name: recipes.ALPM.ranked_by(ranker) for ranker in Ranker if 1 <= ranker <= 3}
every_recipe = pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)

FAR_APART = {letter: (10 * index, 0) for index, letter in enumerate("abcdefxyz")}
CLOSE = {letter: (0.1 * index, 0) for index, letter in enumerate("abhsx")}


def listed(predictions):
    return [
        (one.tobytes(), other.tobytes())
        for one, other in zip(*(r.suggestions for r in predictions), strict=True)
    ]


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

    assert set(last_prediction(trace, "me", recipes.HLPL)) == set("abnm")


def test_a_rule_of_all_users_brings_in_a_distant_venue():
    model = fitted(town(FAR_APART, {"p": "ax", "q": "yax", "r": "y"}), recipes.ALPM_FP)

    found = last_prediction(town(FAR_APART, {"newcomer": "ab", "p": "x"}), "newcomer", model=model)

    assert {venue: reason for venue, (_, reason) in found.items()} == {"x": Reason.ASSOCIATED_WITH_THE_START}


def test_a_rule_too_rare_among_all_users_counts_among_neighbours():
    crowd = {f"other{user}": "ef" for user in range(40)}
    model = fitted(trace := town(FAR_APART, {"me": "ab", "p": "axx", "q": "ax"} | crowd), recipes.ALPM_FP)

    assert len(model.rules.columns) == 0
    assert list(last_prediction(trace, "me", model=model)) == ["x"]


def test_the_hmm_decodes_the_stop_that_neighbours_make_between_the_ends():
    trace = town(FAR_APART, {"me": "cab", "p": "caxbdcaxb", "q": "caxbef", "r": "dcaxbyz", "s": "efyz"})

    assert next(iter(last_prediction(trace, "me", recipes.ALPM_HMM))) == "x"
    assert last_prediction(trace, "me")["x"][1] == Reason.DECODED_BY_THE_HMM


def test_most_visited_counts_the_trajectory_up_to_the_gap():
    found = last_prediction(town(FAR_APART, {"me": "xyxyxab", "p": "ccccc"}), "me", recipes.MOST_VISITED)

    assert [(venue, score) for venue, (score, _) in found.items()] == [("x", 3), ("y", 2), ("a", 1), ("b", 1)]


@every_recipe
def test_a_strangers_only_venue_and_a_hosts_home_are_never_suggested(recipe):
    trace = town(CLOSE, {"me": "hxax", "host": "ahahahahahahsxsxsb", "p": "ax"})

    for which in ("venues", "unseen"):
        assert not set(last_prediction(trace, "me", recipe, which)) & set("hs")


def test_users_are_told_of_their_own_home_and_their_own_venues():
    trace = town(CLOSE, {"me": "hxax", "host": "ahahahahahahsxsxsb", "p": "ax"})

    assert set(last_prediction(trace, "host")) == set("abhsx")


def test_unseen_leaves_out_venues_visited_before_and_since_the_refit():
    model = fitted(town(CLOSE, {"me": "h", "p": "abhsx", "q": "abhsx"}))

    assert list(
        last_prediction(town(CLOSE, {"me": "sab", "p": "hx"}), "me", which="unseen", model=model)
    ) == ["x"]


@every_recipe
def test_answers_are_the_same_alone_and_in_any_batch(recipe):
    model, asked = fitted(random_town(0), recipe), random_town(1, users=28, venues=45, checkins=200)
    closing = np.random.default_rng(0).permutation(all_pairs(asked))

    together = model.predict(asked.trajectories, closing, 5)

    assert together.venues.sizes.any()
    assert listed(together) == [
        listed(model.predict(asked.trajectories, row, 5))[0] for row in closing[:, None]
    ]


@every_recipe
def test_nothing_outside_the_history_of_a_gap_is_read(recipe):
    trace = random_town(0, users=4, venues=600, checkins=4 * (HISTORY + 150))
    model, row = fitted(trace, recipe), HISTORY + 50
    window = trace.trajectories.keep(np.arange(row + 1 - HISTORY, row + 1))

    whole = model.predict(trace.trajectories, np.array([row]), 10)

    assert listed(whole) == listed(model.predict(window, np.array([HISTORY - 1]), 10))


@every_recipe
def test_an_untrained_model_or_an_empty_batch_gives_empty_lists(recipe):
    trace = random_town(0)

    assert not Alpm.untrained(recipe).predict(trace.trajectories, all_pairs(trace), 3).venues.sizes.any()
    assert listed(fitted(trace, recipe).predict(trace.trajectories, all_pairs(trace)[:0], 3)) == []


def test_a_stored_model_predicts_the_same():
    trace = random_town(0)
    model = fitted(trace)

    loaded = load_arrays(Alpm, dump_arrays(model))

    question = trace.trajectories, all_pairs(trace), 10
    assert listed(loaded.predict(*question)) == listed(model.predict(*question))
