"""The demo: replay a small simulated trace, and set what it finds beside the truth."""

from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sojourn.infra.settings import EngineSettings
from sojourn.infra.simulation import Simulation, simulate
from sojourn.infra.trace import build_trace
from sojourn.models.geo import haversine_km
from sojourn.models.trajectories import HOUR
from sojourn.runs import replay_into

_CHECKINS = 20_000
_SHOWN = 6


def run_demo(folder: Path) -> None:
    console = Console(highlight=False, markup=False)
    simulation = simulate(_CHECKINS)
    checkins = simulation.checkins()
    console.print(
        f"{checkins.n_unique('user_id')} simulated people "
        f"publish {len(checkins):,} check-ins and withhold {len(simulation.withheld()):,} visits.\n"
    )
    trace = build_trace(checkins, simulation.friendships())
    run = replay_into(folder, trace, EngineSettings(), title="Simulated cities")

    console.print(_alerts_table(folder, simulation, f"The surest of {run.alerts:,} alerts"))
    console.print(_homes_table(run.homes, simulation, "The homes of the busiest users"))
    console.print("This shows the workings. For accuracy, run `sojourn evaluate` on a real trace.")
    console.print(f"Open the map: {run.report.resolve().as_uri()}", soft_wrap=True)


def _alerts_table(folder: Path, simulation: Simulation, title: str) -> Table:
    withheld = simulation.withheld()
    category = dict(pl.concat([simulation.checkins(), withheld]).select("venue_id", "category").iter_rows())
    table = _table(title, "User", "Gap", "Probability", "Best guess", "Truth")
    for alert in _surest_alerts(folder):
        start, end = (datetime.fromisoformat(alert[side]["timestamp"]).timestamp() for side in ("from", "to"))
        hidden = withheld.filter(pl.col("time").is_between(start, end), user_id=alert["user_id"])["venue_id"]
        guesses = [guess["venue_id"] for guess in alert["venues"]]
        table.add_row(
            alert["user_id"],
            f"{(end - start) / HOUR:.0f} h",
            f"{alert['probability']:.0%}",
            f"{category[guesses[0]]} {guesses[0]}" if guesses else "none",
            _truth(hidden.to_list(), guesses),
        )
    return table


def _surest_alerts(folder: Path) -> list[dict[str, Any]]:
    """One each for a few users, with their predictions. The truth has no say in the choice."""
    gaps = pl.read_ndjson(folder / "gaps.jsonl").sort("probability", "id", descending=True)
    surest = gaps.unique("user_id", keep="first", maintain_order=True).head(_SHOWN)
    predictions = pl.read_ndjson(folder / "predictions.jsonl", infer_schema_length=None)
    return surest.join(predictions, left_on="id", right_on="gap_id", maintain_order="left").to_dicts()


def _truth(hidden: list[str], guesses: list[str]) -> Text:
    if not hidden:
        return Text("nothing hidden", "yellow")
    if right := [str(rank) for rank, venue in enumerate(guesses, 1) if venue in hidden]:
        return Text(f"{len(hidden)} hidden; right: guess {', '.join(right)}", "green")
    return Text(f"{len(hidden)} hidden; no guess right")


def _homes_table(homes: pl.DataFrame, simulation: Simulation, title: str) -> Table:
    table = _table(title, "User", "City", "Check-ins", "Any at home", "Radius", "True error")
    both = homes.join(simulation.homes(), on="user_id", suffix="_true")
    for home in both.sort("checkins", "user_id", descending=True).head(_SHOWN).to_dicts():
        error_km = haversine_km(home["lat"], home["lon"], home["lat_true"], home["lon_true"])
        table.add_row(
            home["user_id"],
            home["city"],
            f"{home['checkins']:,}",
            "yes" if home["checks_in_at_home"] else "no",
            f"{home['radius_km']:.2f} km",
            Text(f"{error_km:.2f} km", "green" if error_km <= home["radius_km"] else "yellow"),
        )
    return table


def _table(title: str, *columns: str) -> Table:
    return Table(*columns, title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD)
