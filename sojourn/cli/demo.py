"""The demo: replay a small simulated trace, and set what it finds beside the truth."""

from pathlib import Path

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sojourn.infra.core.trace import build_trace
from sojourn.infra.settings import EngineSettings
from sojourn.models.core.geo import haversine_km
from sojourn.models.core.trajectories import HOUR
from sojourn.runs import replay_into
from sojourn.simulation import Simulation, simulate

_CHECKINS = 20_000
_SHOWN = 6
_SETTINGS = EngineSettings()


def run_demo(folder: Path) -> None:
    console = Console(highlight=False, markup=False)
    simulation = simulate(_CHECKINS)
    checkins = simulation.checkins()
    console.print(
        f"{checkins.n_unique('user_id')} simulated people "
        f"publish {len(checkins):,} check-ins and withhold {len(simulation.withheld()):,} visits.\n"
    )
    trace = build_trace(checkins, simulation.friendships())
    run = replay_into(folder, trace, _SETTINGS, title="Simulated cities")

    pairs = _pairs(simulation)
    alerts = _alerts(folder).join(pairs, on=["user_id", "end"])
    console.print(_alerts_table(alerts, simulation), _alerts_totals(alerts, pairs), sep="\n", end="\n\n")
    homes = _homes(run.homes, simulation)
    console.print(_homes_table(homes), _homes_totals(homes), sep="\n", end="\n\n")
    console.print("This shows the workings. For accuracy, run `sojourn evaluate` on a real trace.")
    console.print(f"Open the map: {run.report.resolve().as_uri()}", soft_wrap=True)


def _pairs(simulation: Simulation) -> pl.DataFrame:
    """Consecutive check-ins, by user and closing time, with the venues that are `hidden` between them."""
    ends = simulation.checkins().select("user_id", end="time").unique(maintain_order=True)
    hidden = (
        simulation.withheld()
        .join_asof(
            ends, left_on="time", right_on="end", by="user_id", strategy="forward", check_sortedness=False
        )
        .group_by("user_id", "end")
        .agg(hidden="venue_id")
    )
    pairs = ends.filter(~pl.col("user_id").is_first_distinct()).join(hidden, ["user_id", "end"], "left")
    return pairs.with_columns(pl.col("hidden").fill_null([]))


def _alerts(folder: Path) -> pl.DataFrame:
    predictions = pl.read_ndjson(folder / "predictions.jsonl", infer_schema_length=None)
    alerts = pl.read_ndjson(folder / "gaps.jsonl").join(predictions, left_on="id", right_on="gap_id")
    start, end = (
        pl.col(side).struct["timestamp"].str.to_datetime(time_zone="UTC").dt.epoch("s")
        for side in ("from", "to")
    )
    guesses = pl.col("venues").list.eval(pl.element().struct["venue_id"])
    return alerts.select(
        "id",
        "user_id",
        start=start,
        end=end,
        origin=pl.col("from").struct["venue_id"],
        destination=pl.col("to").struct["venue_id"],
        guesses=guesses,
        best=guesses.list.first(),
        probability=pl.col("venues").list.first().struct["probability"],
    )


def _alerts_table(alerts: pl.DataFrame, simulation: Simulation) -> Table:
    """Examples of a right answer, each at another kind of venue. The totals say how common they are."""
    category = dict(simulation.checkins().select("venue_id", "category").iter_rows())
    stops = alerts.filter(
        pl.col("hidden").list.contains(pl.col("best")),
        pl.col("best") != pl.col("origin"),
        pl.col("best") != pl.col("destination"),
    ).sort("probability", "id", descending=True)
    shown = stops.filter(pl.col("best").replace_strict(category).is_first_distinct()).head(_SHOWN)
    title = "Some of the alerts whose first guess was right"
    table = _table(title, "User", "Seen at", "And next at", "Gap", "Left out", "Stated")
    for alert in shown.to_dicts():
        table.add_row(
            alert["user_id"],
            category[alert["origin"]],
            category[alert["destination"]],
            f"{(alert['end'] - alert['start']) / HOUR:.0f} h",
            Text(category[alert["best"]], "green"),
            f"{alert['probability']:.0%}",
        )
    return table


def _alerts_totals(alerts: pl.DataFrame, pairs: pl.DataFrame) -> str:
    hides = pl.col("hidden").list.len() > 0
    right = alerts.filter(hides)
    found = right.filter(pl.col("guesses").list.set_intersection("hidden").list.len() > 0)
    first = found.filter(pl.col("hidden").list.contains(pl.col("best")))
    return (
        f"Of all {len(alerts):,} alerts, {len(right) / len(alerts):.0%} hide a visit; "
        f"picked at random, {len(pairs.filter(hides)) / len(pairs):.0%} would.\n"
        f"{len(found) / len(alerts):.0%} name it among their {_SETTINGS.top} guesses, "
        f"and {len(first) / len(alerts):.0%} with the first."
    )


def _homes(estimates: pl.DataFrame, simulation: Simulation) -> pl.DataFrame:
    homes = estimates.join(simulation.homes(), on="user_id", suffix="_true")
    positions = homes.select("lat", "lon", "lat_true", "lon_true").iter_rows()
    error_km = pl.Series([haversine_km(*both) for both in positions])
    return homes.with_columns(error_km=error_km, inside=error_km <= homes["radius_km"])


def _homes_table(homes: pl.DataFrame) -> Table:
    columns = "User", "City", "Check-ins", "Any at home", "Radius", "True error"
    table = _table("The homes of the busiest users", *columns)
    for home in homes.sort("checkins", "user_id", descending=True).head(_SHOWN).to_dicts():
        table.add_row(
            home["user_id"],
            home["city"],
            f"{home['checkins']:,}",
            "yes" if home["checks_in_at_home"] else "no",
            f"{home['radius_km']:.2f} km",
            Text(f"{home['error_km']:.2f} km", "green" if home["inside"] else "yellow"),
        )
    return table


def _homes_totals(homes: pl.DataFrame) -> str:
    error_km, inside = homes.select(pl.median("error_km"), pl.mean("inside")).row(0)
    return (
        f"Of all {len(homes):,} homes, half are placed within {error_km:.1f} km, "
        f"and {inside:.0%} within their radius."
    )


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
