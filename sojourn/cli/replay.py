"""`sojourn replay`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from sojourn.cli.flags import Command
from sojourn.cli.inputs import FILES_HELP, files_argument
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.core.wording import counted
from sojourn.infra.settings import EngineSettings, InputSettings, OutputSettings, PageSettings

if TYPE_CHECKING:
    from sojourn.infra.files import LoadedTrace
    from sojourn.runs import Run


@click.command(cls=Command, epilog=FILES_HELP)
@files_argument
def replay(
    files: tuple[str, ...],
    reading: InputSettings,
    output: OutputSettings,
    engine: EngineSettings,
    page: PageSettings,
) -> None:
    """Find gaps, hidden venues and homes in files, with no servers."""
    from sojourn.infra.files import read_trace
    from sojourn.infra.files.output_folder import check_folder
    from sojourn.methods import find_method
    from sojourn.progress import progress_bar
    from sojourn.runs import replay_into, result_files

    find_method(engine.method)  # a wrong name is reported before the files are read
    folder = Path(output.out)
    check_folder(folder, result_files(output.format))

    with progress_bar("Reading"):
        loaded = read_trace(files, reading)
    title = ", ".join(Path(file).name for file in files).encode(errors="replace").decode()
    with exit_on_signals():
        run = replay_into(folder, loaded.trace, engine, loaded.rejected, output.format, page, title)
    print(*_summary(loaded, run), sep="\n")


def _summary(loaded: "LoadedTrace", run: "Run") -> list[str]:
    trace = loaded.trace
    users, venues = len(trace.users.ids), len(trace.venues.ids)
    friendships = f", {counted(run.friendships, 'friendship')} among them" if len(trace.friendships) else ""
    gaps = f"{counted(run.gaps, 'gap')}, " if run.gaps > run.alerts else ""
    scattered = f"  {counted(run.scattered_ids, 'venue id')} in several places; each place is its own venue"
    return [
        *loaded.summary(
            f"{counted(users, 'user')}, {counted(venues, 'venue')}{friendships}",
            *([scattered] if run.scattered_ids else []),
            f"{gaps}{counted(run.alerts, 'alert')}, {counted(len(run.homes), 'home')}",
        ),
        f"Results are in {run.folder}; open {run.report} in a browser",
    ]
