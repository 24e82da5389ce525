"""`sojourn evaluate`."""

import argparse
from pathlib import Path

from sojourn.cli.flags import AddCommand, add_settings, read_settings
from sojourn.cli.inputs import add_inputs, read_inputs
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.core.wording import counted
from sojourn.infra.settings import EvaluationSettings


def register(add_command: AddCommand) -> None:
    parser = add_command("evaluate", run)
    add_inputs(parser)
    add_settings(parser, EvaluationSettings)


def run(arguments: argparse.Namespace) -> None:
    """Measure each method on your own data, as the two papers do."""
    from rich.console import Console

    from sojourn.evaluation.experiment import evaluate
    from sojourn.evaluation.files import check_destination, write_evaluation
    from sojourn.evaluation.tables import tables
    from sojourn.evaluation.venues import PERCENTS
    from sojourn.infra.files import read_homes, read_trace
    from sojourn.progress import progress_bar

    files, reading = read_inputs(arguments)
    settings = read_settings(arguments, EvaluationSettings)
    folder = Path(settings.out)
    check_destination(folder)

    with progress_bar("Reading"):
        homes = read_homes(settings.homes, reading) if settings.homes else None
        loaded = read_trace(files, reading)
    print(*loaded.summary(), sep="\n")
    if homes:
        print(f"{counted(len(homes.valid), 'true home')} read, {len(homes.rejected):,} rejected")

    with progress_bar("Scoring", sum(PERCENTS)) as advance:
        evaluation = evaluate(loaded.trace, homes.valid if homes else None, settings, advance)
    Console(markup=False, highlight=False).print("", *tables(evaluation), sep="\n")
    with exit_on_signals():
        written = write_evaluation(evaluation, folder)
    print(f"Wrote {', '.join(written)} in {folder}")
