"""The default method on a real trace, from the outside, with a seeded quarter of it withheld.

The shipped weights have seen this city, so these bounds guard against regressions and claim no more.
"""

import numpy as np
import polars as pl
import pytest
from scipy.stats import mannwhitneyu

import sojourn

HOME = "Home (private)"
TIME = pl.col("timestamp").str.to_datetime(time_zone="UTC")


@pytest.fixture(scope="module")
def trace(real_data):
    rows = pl.read_csv(real_data("data/foursquare_phoenix/checkins.csv.gz"), infer_schema=False)
    rows = rows.unique(["user_id", "timestamp"], maintain_order=True).with_columns(TIME)
    return rows.with_columns(withheld=np.random.default_rng(7).random(len(rows)) < 0.25)


@pytest.fixture(scope="module")
def gaps(trace):
    """Every pair, with its prediction and the venues that it really hides."""
    results = sojourn.replay(trace.filter(~pl.col("withheld")).drop("withheld"), all_gaps=True)
    closed_at = pl.when(~pl.col("withheld")).then("timestamp").backward_fill().over("user_id")
    hidden = trace.with_columns(closed=closed_at).filter("withheld").group_by("user_id", "closed")
    return (
        results.gaps.with_columns(closed="to_timestamp")
        .join(hidden.agg(hidden="venue_id"), ["user_id", "closed"], "left", maintain_order="left")
        .with_columns(hides=pl.col("hidden").is_not_null())
    ), results.predictions


def test_probabilities_tell_hidden_visits_apart_and_are_calibrated(gaps):
    late = gaps[0].tail(len(gaps[0]) // 2).sort("probability")
    hiding, plain = (late.filter(hides=hides)["probability"] for hides in (True, False))
    assert mannwhitneyu(hiding, plain).statistic / len(hiding) / len(plain) > 0.72
    errors = (late["probability"] - late["hides"]).to_numpy()
    assert np.mean([abs(decile.mean()) for decile in np.array_split(errors, 10)]) < 0.03


def test_about_a_tenth_of_pairs_are_alerts_and_no_absence_is(gaps):
    alerts = gaps[0].filter("alert")
    assert 0.08 < len(alerts) / len(gaps[0]) < 0.12
    assert (alerts["to_timestamp"] - alerts["from_timestamp"]).dt.total_seconds().max() <= 48 * 3600


def test_the_hidden_venue_is_usually_among_the_first_ten(gaps):
    pairs, predictions = gaps
    truths = pairs.tail(len(pairs) // 3).filter("hides").select(gap_id="id", venue_id="hidden")
    ranks = truths.explode("venue_id").join(predictions.filter(list="venues"), ["gap_id", "venue_id"], "left")
    assert (ranks["rank"] == 1).sum() / len(ranks) > 0.28
    assert ranks["rank"].is_not_null().mean() > 0.62


@pytest.mark.parametrize(("name", "factor"), [("venues", 1.2), ("unseen", 1.5)])
def test_a_suggestions_probability_is_how_often_it_is_right(gaps, name, factor):
    pairs, predictions = gaps
    truths = pairs.tail(len(pairs) // 2).select("hidden", gap_id="id")
    listed = predictions.filter(list=name).join(truths, "gap_id").sort("probability")
    right = listed["hidden"].list.contains(listed["venue_id"]).fill_null(False).to_numpy()
    stated = listed["probability"].to_numpy()
    for part in (slice(None), slice(-len(right) // 20, None)):
        assert 1 / factor < stated[part].mean() / right[part].mean() < factor


def test_no_suggestion_gives_away_another_persons_place(trace, gaps):
    pairs, predictions = gaps
    published = trace.filter(~pl.col("withheld"))
    firsts = published.group_by("user_id", "venue_id").agg(first=pl.col("timestamp").min())
    seconds = firsts.group_by("venue_id").agg(second=pl.col("first").sort().slice(1, 1).first())
    suggested = (
        predictions.join(pairs.select("closed", gap_id="id"), "gap_id")
        .join(firsts, ["user_id", "venue_id"], "left")
        .join(seconds, "venue_id")
    )
    own = (pl.col("first") <= pl.col("closed")).fill_null(False)
    others = suggested.filter(~own)
    assert len(others) > 100_000
    assert (others["second"] < others["closed"]).all(ignore_nulls=False)
    assert others.join(published.filter(category=HOME), "venue_id", "semi").is_empty()
    assert suggested.filter(own, list="unseen").is_empty()
