"""What a newcomer waits for: `--help`, the first run with its compilation, `demo` and a city's replay."""

import argparse
import tempfile

from benchmarks.harness import measure, measure_replay, print_table, real_trace, sojourn


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trace", help="a check-in file (default: Foursquare's New York)")
    parser.add_argument("--repeats", type=int, default=3, help="warm runs, of which the quickest counts")
    arguments = parser.parse_args()
    trace, repeats = arguments.trace or real_trace("foursquare_tsmc_nyc"), arguments.repeats

    with tempfile.TemporaryDirectory() as folder:
        demo, cache = sojourn("demo", "--out", f"{folder}/demo"), {"NUMBA_CACHE_DIR": f"{folder}/numba"}
        costs = {
            "`--help`": measure(sojourn("--help"), repeats),
            "`demo`, first run, with compilation": measure(demo, 1, cache),
            "`demo`, warm": measure(demo, repeats, cache),
            f"`replay` of {arguments.trace or 'New York'}, warm": measure_replay(
                trace, repeats=repeats, environment=cache
            ),
        }
    rows = [(what, seconds, cpu, peak / 1e9) for what, (seconds, cpu, peak, _) in costs.items()]
    print_table("Start-up", ["What", "Seconds", "CPU s", "Peak GB"], rows)


if __name__ == "__main__":
    main()
