"""Venue ids that lie in several places, from the file to the results."""

import polars as pl
import pytest

import sojourn
from sojourn.cli.main import main
from tests.lives import LISBON, OSLO, commuter, spot, town

COLUMNS = ["user_id", "timestamp", "lat", "lon", "venue_id", "category", "utc_offset_minutes"]
CLEAN = pl.DataFrame(town(days=range(42), at_home=True), COLUMNS, orient="row").drop("category")


def homes_of(checkins):
    return sojourn.homes(checkins).select("user_id", "lat", "lon")


@pytest.mark.parametrize(
    "venue_id", [pl.col("venue_id").rank("dense").over("user_id"), pl.lit("city7")], ids=["user", "city"]
)
def test_ids_that_are_per_user_or_per_city_leave_homes_where_they_are(venue_id):
    locals_only = pl.col("user_id").str.starts_with("local")
    clean, shared = homes_of(CLEAN), homes_of(CLEAN.with_columns(venue_id=venue_id))
    assert shared.filter(locals_only).equals(clean.filter(locals_only))


def test_a_user_who_moves_house_under_one_id_lives_at_the_new_place():
    rows = commuter("ana", range(14), at_home=True) + commuter(
        "ana", range(14, 120), north_km=-7, at_home=True
    )
    checkins = pl.DataFrame(rows, COLUMNS, orient="row").with_columns(pl.col("venue_id").str.head(4))
    assert homes_of(checkins).row(0)[1:] == pytest.approx(spot(LISBON, -7))


@pytest.mark.parametrize("method", ["fused", "paper"])
def test_one_bad_row_moves_nothing_for_anybody_else(method):
    office = CLEAN.filter(venue_id=f"office{LISBON}").head(1)
    bad = office.with_columns(user_id=pl.lit("zed"), timestamp=pl.col("timestamp") - 10**6)
    bad = bad.with_columns(lat=pl.lit(OSLO[0]), lon=pl.lit(OSLO[1]))
    results = sojourn.replay(pl.concat([bad, CLEAN]), all_gaps=True, method=method)
    suggested = results.predictions.filter(venue_id=f"office{LISBON}")
    assert set(suggested.select("lat", "lon").iter_rows()) == {LISBON}
    assert results.gaps["to_lat"].max() < 39


def test_the_summary_counts_the_ids_that_lie_in_several_places(tmp_path, capsys):
    CLEAN.with_columns(pl.col("venue_id").str.replace("grocer.*", "chain1")).write_csv(tmp_path / "in.csv")
    main(["replay", str(tmp_path / "in.csv"), "--out", str(tmp_path / "out")])
    assert "1 venue id in several places" in capsys.readouterr().out
