"""Write an evaluation into a folder."""

from pathlib import Path

import msgspec

from sojourn.evaluation.experiment import Evaluation
from sojourn.evaluation.plots import plot_homes, plot_methods, plot_rankers
from sojourn.infra.files.output_folder import check_folder, create, output_folder

_OWNER = "evaluate"
_NAMES = _FIGURES, _METHODS, _RANKERS, _HOMES = "evaluation.json", "methods.png", "rankers.png", "homes.png"


def check_destination(folder: Path) -> None:
    check_folder(folder, [*_NAMES], _OWNER)


def write_evaluation(evaluation: Evaluation, folder: Path) -> list[str]:
    """Returns the names of the files."""
    plots = (
        {_METHODS: plot_methods(evaluation), _RANKERS: plot_rankers(evaluation)} if evaluation.venues else {}
    )
    if evaluation.homes:
        plots[_HOMES] = plot_homes(evaluation.homes)
    names = [_FIGURES, *plots]
    with output_folder(folder, names, _OWNER) as staging:
        with create(staging / _FIGURES) as file:
            file.write(msgspec.json.format(msgspec.json.encode(evaluation.document())) + b"\n")
        for name, plot in plots.items():
            with create(staging / name) as file:
                plot.savefig(file, format="png", dpi=130)
    return names
