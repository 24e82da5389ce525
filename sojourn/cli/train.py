"""`sojourn train`."""

from pathlib import Path

import click
from msgspec.structs import replace

from sojourn.cli.flags import ANY_PATH, Command
from sojourn.cli.inputs import FILES_HELP, files_argument
from sojourn.cli.signals import exit_on_signals
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import InputSettings


@click.command(cls=Command, epilog=FILES_HELP)
@files_argument
@click.option(
    "--out",
    type=ANY_PATH,
    default="sojourn-weights",
    metavar="DIR",
    help="the folder (default: sojourn-weights)",
)
@click.option(
    "--friends-of",
    type=ANY_PATH,
    nargs=2,
    multiple=True,
    metavar="FILE FRIENDS",
    help="the friendships that go with one of the files; may be repeated",
)
def train(
    files: tuple[str, ...], out: str, friends_of: tuple[tuple[str, str], ...], reading: InputSettings
) -> None:
    """Refit the default weights. Each file is a data set of its own."""
    from sojourn.infra.files import read_trace
    from sojourn.infra.files.npz import dump_arrays
    from sojourn.infra.files.output_folder import check_folder, output_folder
    from sojourn.models.homes.posterior import HomeWeights
    from sojourn.progress import progress_bar
    from sojourn.training.fused import fit_fused_weights
    from sojourn.training.homes import TooFewHomes, fit_home_weights
    from sojourn.weights import FILES, shipped

    friends, folder = dict(friends_of), Path(out)
    if strangers := friends.keys() - set(files):
        raise SojournError(f"--friends-of: {min(strangers)} is not one of the files")
    check_folder(folder, FILES, "train")

    traces = []
    for file in files:
        loaded = read_trace([file], replace(reading, friends=friends.get(file, reading.friends)))
        print(f"{file}:", *loaded.summary())
        traces.append(loaded.trace)
    with progress_bar("Training"):
        fused = fit_fused_weights(traces)
        try:
            homes = fit_home_weights(traces)
        except TooFewHomes as lack:
            print(f"The weights for homes stay as they are: {lack}")
            homes = shipped(HomeWeights, "homes")
    with exit_on_signals(), output_folder(folder, FILES, "train") as staging:
        for name, weights in zip(FILES, (fused, homes), strict=True):
            (staging / name).write_bytes(dump_arrays(weights))
    print(f"To use the weights, set SOJOURN_WEIGHTS={folder}")
