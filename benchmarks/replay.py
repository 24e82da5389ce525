"""A whole replay, and homes alone, beside scikit-mobility's `home_location` on the same trace."""

import argparse
import os
from pathlib import Path

from benchmarks.harness import (
    measure,
    measure_call,
    measure_replay,
    peer_python,
    print_table,
    ratio,
    simulated,
)

PEER = ("scikit-mobility==1.3.1", "numpy<1.24", "shapely<2", "setuptools<80")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=3_000_000)
    parser.add_argument(
        "--python310",
        default=os.environ.get("PYTHON310", "python3.10"),
        help="the Python 3.10 that scikit-mobility needs (default: $PYTHON310, else python3.10)",
    )
    arguments = parser.parse_args()
    python = peer_python(*PEER, python=arguments.python310)
    trace = simulated(arguments.checkins)
    measure_replay(simulated(5_000))  # compiles

    peer = measure([python, Path(__file__).with_name("peers") / "skmob_homes.py", trace]).as_printed()
    costs = {
        "scikit-mobility `home_location`, frame in memory": peer,
        "`sojourn.homes`, frame in memory": measure_call("homes", trace),
        "`sojourn replay`, from start-up to report": measure_replay(trace),
    }
    rows = [
        (what, seconds, arguments.checkins / seconds, ratio(peer.seconds, seconds), cpu, peak / 1e9)
        for what, (seconds, cpu, peak, _) in costs.items()
    ]
    print_table(
        f"Replay and homes on {arguments.checkins:,} simulated check-ins",
        ["What", "Seconds", "Check-ins a second", "Speed against the peer", "CPU s of process", "Peak GB"],
        rows,
    )


if __name__ == "__main__":
    main()
