"""`sojourn evaluate`."""

from pathlib import Path

import click

from sojourn.cli.flags import Command
from sojourn.cli.inputs import FILES_HELP, files_argument
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.core.wording import counted
from sojourn.infra.settings import EvaluationSettings, InputSettings


@click.command("evaluate", cls=Command, epilog=FILES_HELP)
@files_argument
def run(files: tuple[str, ...], reading: InputSettings, settings: EvaluationSettings) -> None:
    """Measure each method on your own data, as the two papers do."""
    from rich.console import Console

    from sojourn.evaluation.experiment import compared_methods, evaluate
    from sojourn.evaluation.files import check_destination, write_evaluation
    from sojourn.evaluation.tables import tables
    from sojourn.evaluation.venues import PERCENTS
    from sojourn.infra.files import read_homes, read_trace
    from sojourn.progress import progress_bar

    compared_methods(settings)  # a wrong name is reported before the files are read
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
