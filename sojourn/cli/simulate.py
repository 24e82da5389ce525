"""`sojourn simulate` and `sojourn demo`."""

import argparse
from pathlib import Path

from sojourn.cli.flags import AddCommand, add_settings, read_settings
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import SimulationSettings


def register(add_command: AddCommand) -> None:
    add_command("demo", demo).add_argument(
        "--out",
        type=Path,
        default=Path("out/demo"),
        metavar="DIR",
        help="for the results (default: out/demo)",
    )
    command = add_command("simulate", simulate)
    command.add_argument("--out", type=Path, required=True, metavar="FILE", help="a .csv or .csv.gz file")
    command.add_argument(
        "--truth", type=Path, metavar="DIR", help="also write homes.csv, withheld.csv and friends.csv here"
    )
    add_settings(command, SimulationSettings)


def demo(arguments: argparse.Namespace) -> None:
    """Simulate three cities, replay them, and show the findings beside the truth."""
    from sojourn.cli.demo import run_demo

    with exit_on_signals():
        run_demo(arguments.out)


def simulate(arguments: argparse.Namespace) -> None:
    """Write a simulated trace."""
    from sojourn import simulation

    if not arguments.out.name.endswith((".csv", ".csv.gz")):
        raise SojournError("--out: the name must end in .csv or .csv.gz")
    size = read_settings(arguments, SimulationSettings)
    simulated = simulation.simulate(size.checkins, size.seed, size.users, size.venues)
    with exit_on_signals():
        simulation.write_csv(simulated.checkins(), arguments.out)
        print(f"Wrote {size.checkins:,} check-ins to {arguments.out}")
        if arguments.truth:
            simulation.write_csv(simulated.homes(), arguments.truth / "homes.csv")
            simulation.write_csv(simulated.withheld(), arguments.truth / "withheld.csv")
            simulation.write_csv(simulated.friendships(), arguments.truth / "friends.csv")
            print(f"Wrote the homes, the withheld visits and the friendships to {arguments.truth}")
