"""`sojourn simulate` and `sojourn demo`."""

from pathlib import Path

import click

from sojourn.cli.flags import Command
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import SimulationSettings

_PATH = click.Path(readable=False, path_type=Path)


@click.command(cls=Command)
@click.option(
    "--out", type=_PATH, default="out/demo", metavar="DIR", help="for the results (default: out/demo)"
)
def demo(out: Path) -> None:
    """Simulate three cities, replay them, and show the findings beside the truth."""
    from sojourn.cli.demo import run_demo

    with exit_on_signals():
        run_demo(out)


@click.command(cls=Command)
@click.option("--out", type=_PATH, required=True, metavar="FILE", help="a .csv or .csv.gz file")
@click.option(
    "--truth", type=_PATH, metavar="DIR", help="also write homes.csv, withheld.csv and friends.csv here"
)
def simulate(out: Path, truth: Path | None, size: SimulationSettings) -> None:
    """Write a simulated trace."""
    from sojourn import simulation

    if not out.name.endswith((".csv", ".csv.gz")):
        raise SojournError("--out: the name must end in .csv or .csv.gz")
    simulated = simulation.simulate(size.checkins, size.seed, size.users, size.venues)
    with exit_on_signals():
        simulation.write_csv(simulated.checkins(), out)
        print(f"Wrote {size.checkins:,} check-ins to {out}")
        if truth:
            simulation.write_csv(simulated.homes(), truth / "homes.csv")
            simulation.write_csv(simulated.withheld(), truth / "withheld.csv")
            simulation.write_csv(simulated.friendships(), truth / "friends.csv")
            print(f"Wrote the homes, the withheld visits and the friendships to {truth}")
