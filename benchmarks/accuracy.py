"""Score each published trace with weights that were fitted on the other cities alone."""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import NamedTuple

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
DELIVERY = ("hide_a_visit", "named@1", "named@10", "recall@10")
HONESTY = ("acc@1mi", "inside_radius", "tight_and_wrong", "median_radius_km")
FEEDS = ("withheld", "shops_only", "three_checkins", "published", "published_with_categories")


class Task(NamedTuple):
    judge: str
    traces: str  # the start of the names of those that it can score
    tables: dict  # by title: the parts of the judge's answer ("" for the top), and their figures


TASKS = {
    "alerts": Task(
        "judge_defaults",
        "",
        {
            "Default alerts": (("alerts", "longest_gaps_most_visited"), DELIVERY),
            "Their number": (("",), ("share_of_pairs", "under_5_minutes")),
            "First guesses": (
                ("first_of_venues", "first_of_unseen"),
                ("stated", "right", "calibration_error"),
            ),
        },
    ),
    "radius": Task("judge_defaults", "foursquare", {"Home radii": (FEEDS, HONESTY)}),
    "young": Task(
        "judge_defaults", "gowalla_1000", {"One week": (("",), ("localness_auc", "localness_of_one_checkin"))}
    ),
    "leaks": Task("judge_defaults", "foursquare", {"Private homes": (("",), ("homes", "leaked"))}),
    "visits": Task(
        "judge",
        "",
        {
            "Hidden visits": (("ranking", "most_visited"), RANKING),
            "Gaps": (("gaps", "longest_gap"), DETECTION),
        },
    ),
    "places": Task("judge", "", {"Hidden places": (("ranking", "popular_nearby"), RANKING)}),
    "homes": Task(
        "judge",
        "foursquare",
        {
            "Homes, withheld": (("home_withheld", "home_withheld_night_rule"), PLACING),
            "Homes, published": (("home_published", "home_published_night_rule"), PLACING),
        },
    ),
    "causal": Task("judge", "", {"No use of the future": (("",), ("gaps", "changed_by_the_future"))}),
}


def train(folder, folds):
    files = [real_trace(name) for fold in folds for name in fold.values()]
    pairs = [(file, file.with_name("friends.csv.gz")) for file in files]
    friends = [word for pair in pairs if pair[1].exists() for word in ("--friends-of", *pair)]
    measure(sojourn("train", *files, *friends, "--out", folder))


def judge(task, name, method, seed, weights):
    script = ROOT.parent / "shared" / f"{TASKS[task].judge}.py"
    command = [sys.executable, script, task, real_trace(name).parent]
    command += ["--seed", seed, "--command", shlex.join([sys.executable, "-m", "benchmarks.without_nulls"])]
    environment = {"SOJOURN_WEIGHTS": str(weights), "SOJOURN_METHOD": method}
    return json.loads(measure(command, environment=environment).output)


def score(task, weights, methods, seeds):
    """The judge's answer for each seed, by city and method."""
    return {
        (city, method): [judge(task, name, method, seed, folder) for seed in seeds]
        for fold, folder in zip(FOLDS, weights, strict=True)
        for city, name in fold.items()
        if name.startswith(TASKS[task].traces)
        for method in methods
    }


def averaged(answers, part, figures):
    parts = [answer.get(part, {}) if part else answer for answer in answers]
    found = [[each[figure] for each in parts if figure in each] for figure in figures]
    return [f"{mean(values):.3f}" if values else "" for values in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--methods", nargs="+", default=["fused", "paper"])
    parser.add_argument("--weights", type=Path, help="keep each fold's weights here, and reuse them")
    parser.add_argument("--ship", type=Path, metavar="FOLDER", help="only fit on every trace, as shipped")
    arguments = parser.parse_args()
    if arguments.ship:
        return train(arguments.ship, FOLDS)

    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.weights or Path(scratch)
        weights = [home / f"without-{next(iter(fold.values()))}" for fold in FOLDS]
        for fold, folder in zip(FOLDS, weights, strict=True):
            if not folder.exists():
                train(folder, [other for other in FOLDS if other is not fold])
        for task in arguments.tasks:
            results = score(task, weights, arguments.methods, arguments.seeds)
            for title, (parts, figures) in TASKS[task].tables.items():
                rows = [
                    (*scored, part.replace("_", " "), *averaged(answers, part, figures))
                    for scored, answers in results.items()
                    for part in parts
                ]
                print_table(f"{title}; seeds {arguments.seeds}", ["Trace", "Method", "Of", *figures], rows)
    return None


if __name__ == "__main__":
    main()
