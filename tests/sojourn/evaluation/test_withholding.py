import numpy as np

from sojourn.evaluation.withholding import split, thin, withhold
from tests.models.alpm.towns import random_town, town

PLACES = {letter: (index, 0) for index, letter in enumerate("abcdefgh")}


def moments(trajectories):
    return set(trajectories.checkins["time"].tolist())


def test_thinning_drops_narrow_users_and_then_lonely_venues():
    trace = town(PLACES, {"wide": "abcdef", "wider": "abcdeg", "narrow": "ffffgga"})

    thinned = thin(trace.trajectories)

    assert "".join(trace.venues.of(thinned.checkins["venue"])) == "abcde" * 2


def test_a_pair_hides_the_distinct_venues_between_its_ends_in_order():
    trace = town(PLACES, {"me": "habcbdefg"})
    shown = np.isin(np.arange(9), [1, 5, 6, 8])

    result = split(trace.trajectories, shown, scored=np.array([True]))

    assert "".join(trace.venues.of(result.published.checkins["venue"])) == "adeg"
    assert (result.closing.tolist(), result.pair.tolist()) == ([1, 2, 3], [0, 0, 2])
    assert "".join(trace.venues.of(result.venue)) == "bcf"


def test_nothing_is_hidden_between_one_user_and_the_next():
    trace = town(PLACES, {"me": "abcd", "you": "efgh"})

    result = split(trace.trajectories, np.tile([False, True, True, False], 2), np.array([True, True]))

    assert (result.closing.tolist(), result.pair.tolist()) == ([1, 3], [])


def test_each_user_publishes_the_share_and_larger_shares_include_smaller_ones():
    whole = random_town(0).trajectories

    few, many = (withhold(whole, percent, sample=100, seed=3).published for percent in (10, 75))

    assert np.diff(few.starts).tolist() == np.ceil(np.diff(whole.starts) / 10).tolist()
    assert moments(few) < moments(many) < moments(whole)
    assert moments(few) != moments(withhold(whole, 10, sample=100, seed=4).published)


def test_a_sample_limits_who_is_scored_but_not_who_is_published():
    result = withhold(random_town(0, users=25).trajectories, 50, sample=4, seed=0)

    assert (len(set(result.published.users_of(result.closing))), len(result.published.users)) == (4, 25)
