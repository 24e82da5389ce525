"""Score each published trace with weights that were fitted on the other cities alone."""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.harness import ROOT, measure, print_table, real_trace, sojourn

# Traces of one city, or cut from one another, are left out together.
FOLDS = (
    {"New York": "foursquare_tsmc_nyc", "New York, social": "foursquare_social_nyc"},
    {"Phoenix": "foursquare_phoenix"},
    {"Austin": "gowalla_austin", "World": "gowalla_1000users_world"},
    {"Paris": "gowalla_snap_paris"},
)
RANKING = ("recall@1", "recall@5", "recall@10", "mrr@10")
DETECTION = ("auc", "precision@5%", "calibration_error")
PLACING = ("acc@1mi", "acc@3mi", "acc@5mi", "median_mi", "inside_radius")
# A table's title, and where the judge puts its figures: the task, the product's key and the baseline's.
TABLES = (
    ("Hidden visits", "visits", "ranking", "most_visited", RANKING),
    ("Hidden places", "places", "ranking", "popular_nearby", RANKING),
    ("Gaps", "visits", "gaps", "longest_gap", DETECTION),
    ("Homes, withheld", "homes", "home_withheld", "home_withheld_night_rule", PLACING),
    ("Homes, published", "homes", "home_published", "home_published_night_rule", PLACING),
)


def train(folder, folds):
    files = [real_trace(name) for fold in folds for name in fold.values()]
    pairs = [(file, file.with_name("friends.csv.gz")) for file in files]
    friends = [word for pair in pairs if pair[1].exists() for word in ("--friends-of", *pair)]
    measure(sojourn("train", *files, *friends, "--out", folder))


def judge(task, name, method, seed, weights):
    command = [sys.executable, ROOT.parent / "shared" / "judge.py", task, real_trace(name).parent]
    command += ["--method", method, "--seed", seed, "--command", shlex.join(sojourn())]
    return json.loads(measure(command, environment={"SOJOURN_WEIGHTS": str(weights)}).output)


def score(fold, weights, methods, seeds):
    """The judge's answers for each seed, by city, task and method. Only Foursquare's traces have homes."""
    return {
        (city, task, method): [
            judge(task, name, method, seed, weights) for seed in (seeds if task != "homes" else seeds[:1])
        ]
        for city, name in fold.items()
        for task in ("visits", "places", "homes")[: 3 if name.startswith("foursquare") else 2]
        for method in methods
    }


def averaged(answers, key, figures):
    found = [[answer[key][figure] for answer in answers if figure in answer[key]] for figure in figures]
    return [f"{mean(values):.3f}" if values else "" for values in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--methods", nargs="+", default=["fused", "paper"])
    parser.add_argument("--weights", type=Path, help="keep each fold's weights here, and reuse them")
    parser.add_argument("--ship", type=Path, metavar="FOLDER", help="only fit on every trace, as shipped")
    arguments = parser.parse_args()
    if arguments.ship:
        return train(arguments.ship, FOLDS)

    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for fold in FOLDS:
            weights = (arguments.weights or Path(scratch)) / f"without-{next(iter(fold.values()))}"
            if not weights.exists():
                train(weights, [other for other in FOLDS if other is not fold])
            results |= score(fold, weights, arguments.methods, arguments.seeds)

    for title, wanted, key, baseline, figures in TABLES:
        rows = []
        for (city, task, method), answers in results.items():
            if task == wanted:
                rows.append((city, method, *averaged(answers, key, figures)))
                if method == arguments.methods[-1]:
                    label = baseline.removeprefix(key).replace("_", " ").strip()
                    rows.append((city, label, *averaged(answers, baseline, figures)))
        print_table(f"{title}; seeds {arguments.seeds}", ["Trace", "Method", *figures], rows)
    return None


if __name__ == "__main__":
    main()
