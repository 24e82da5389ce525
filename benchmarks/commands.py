"""Each offline way to use Sojourn, on one real trace."""

import argparse
import tempfile

import polars as pl

from benchmarks.harness import measure, measure_call, measure_replay, print_table, real_trace, sojourn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", help="a CSV file of check-ins (default: Gowalla's Austin)")
    given = parser.parse_args().trace
    trace = given or real_trace("gowalla_austin")
    checkins = len(pl.read_csv(trace, columns=[0], infer_schema=False))

    # The quicker of two runs leaves out compilation.
    with tempfile.TemporaryDirectory() as folder:
        costs = {
            "`replay`": measure_replay(trace, repeats=2),
            "`replay --all-gaps`": measure_replay(trace, "--all-gaps"),
            "`replay --method paper`": measure_replay(trace, "--method", "paper", repeats=2),
            "`sojourn.replay`, frame in memory": measure_call("replay", trace),
            "`sojourn.homes`, frame in memory": measure_call("homes", trace),
            "`evaluate`": measure(sojourn("evaluate", trace, "--out", f"{folder}/evaluation")),
        }
    print_table(
        f"Commands on {given or 'Austin'}, {checkins:,} check-ins",
        ["What", "Seconds", "Check-ins a second", "Peak GB"],
        [
            (what, cost.seconds, checkins / cost.seconds, cost.peak_bytes / 1e9)
            for what, cost in costs.items()
        ],
    )


if __name__ == "__main__":
    main()
