"""How the time and memory of a replay grow, from a tenth of all Gowalla to the whole."""

import argparse

from benchmarks.harness import GOWALLA, measure_replay, print_table, ratio, simulated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of Gowalla's size, for the larger run")
    share = parser.parse_args().share
    measure_replay(simulated(5_000))  # compiles

    sizes = [{name: round(count * part) for name, count in GOWALLA.items()} for part in (share / 10, share)]
    costs = [measure_replay(simulated(**size)) for size in sizes]
    rows = [
        (size["checkins"], size["users"], seconds, ratio(seconds, costs[0].seconds), cpu, peak / 1e9)
        for size, (seconds, cpu, peak, _) in zip(sizes, costs, strict=True)
    ]
    print_table(
        "Replay of simulated traces with Gowalla's proportions",
        ["Check-ins", "Users", "Seconds", "Against the tenth", "CPU s", "Peak GB"],
        rows,
    )


if __name__ == "__main__":
    main()
