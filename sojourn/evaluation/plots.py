"""The papers' kind of plots: ALPM's figures 7 to 12, and UHLI's two metrics as curves."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sojourn.evaluation.experiment import Evaluation
from sojourn.evaluation.homes import BEST_PERCENTS, MILES, HomeResult
from sojourn.evaluation.venues import TOPS

# Okabe and Ito's colours, with a marker each, so that no line is told apart by colour alone.
# An installed method is black.
_STYLES = {
    "fused": ("#D55E00", "o", "-"),
    "fused-alerts": ("#D55E00", "o", ":"),
    "ALPM": ("#0072B2", "s", "-"),
    "ALPM-AS": ("#0072B2", "D", ":"),
    "ALPM-FP": ("#56B4E9", "v", "-"),
    "ALPM-HMM": ("#009E73", "^", "-"),
    "ALPM-UR": ("#CC79A7", "P", "-"),
    "ALPM-BI": ("#009E73", "^", "-"),
    "ALPM-UCF": ("#CC79A7", "v", "-"),
    "ALPM-FCF": ("#E69F00", "D", "-"),
    "HLPL": ("#E69F00", "X", "--"),
    "most-visited": ("#555555", "*", "--"),
    "UHLI": ("#0072B2", "s", "-"),
    "Aver": ("#E69F00", "X", "--"),
    "night-rule": ("#555555", "*", "--"),
}
_RANKERS = ("ALPM-BI", "ALPM-UCF", "ALPM-FCF")
_PANEL_INCHES = (3.8, 2.9)


def plot_methods(evaluation: Evaluation) -> Figure:
    methods = [label for label in evaluation.labels() if label not in _RANKERS]
    return _plot_venues(evaluation, methods, {"precision": "Precision", "recall": "Recall", "f1": "F1"})


def plot_rankers(evaluation: Evaluation) -> Figure:
    metrics = {
        "recall": "Recall",
        "positional_rank": "Positional rank\n(a miss is free)",
        "mrr": "MRR",
        "dcg": "DCG",
    }
    return _plot_venues(evaluation, ["ALPM", *_RANKERS], metrics)


def plot_homes(results: Sequence[HomeResult]) -> Figure:
    figure = Figure((9, 3.8), layout="constrained")
    accuracy, error = figure.subplots(1, 2)
    for result in results:
        _draw(accuracy, result.method, MILES, [*result.acc.values()])
        _draw(error, result.method, BEST_PERCENTS, [*result.aed_miles.values()])
    accuracy.set(title="ACC@M", xlabel="M (miles)", ylabel="Users placed within M", ylim=(0, 1.02))
    accuracy.yaxis.set_major_formatter(_percent)
    error.set(title="AED@top-k%", xlabel="Best-placed users (%)", ylabel="Mean error (miles)")
    error.set_yscale("symlog", linthresh=1)
    error.set_ylim(bottom=0)
    error.yaxis.set_major_formatter("{x:,g}")
    return _with_legend(figure)


def _plot_venues(evaluation: Evaluation, methods: Sequence[str], metrics: dict[str, str]) -> Figure:
    width, height = _PANEL_INCHES
    figure = Figure((width * len(TOPS), height * len(metrics)), layout="constrained")
    panels: Any = figure.subplots(len(metrics), len(TOPS), sharex=True, sharey="row")
    percents = [round_.published_percent for round_ in evaluation.rounds]
    for row, (metric, label) in zip(panels, metrics.items(), strict=True):
        for axes, top in zip(row, TOPS, strict=True):
            for method in methods:
                scores = [r.scores for r in evaluation.venues if (r.method, r.top) == (method, top)]
                _draw(axes, method, percents, [getattr(score, metric) for score in scores])
        row[0].set_ylabel(label)
        row[0].yaxis.set_major_formatter(_percent)
        if metric != "positional_rank":
            row[0].set_ylim(bottom=0)
    for head, foot, top in zip(panels[0], panels[-1], TOPS, strict=True):
        head.set_title(f"Top {top}")
        foot.set_xlabel("Check-ins published (%)")
    return _with_legend(figure)


def _draw(axes: Axes, method: str, across: Sequence[int], up: Sequence[float]) -> None:
    colour, marker, line = _STYLES.get(method) or ("#000000", "h", ":" if method.endswith("-alerts") else "-")
    axes.plot(
        across, up, label=method, color=colour, marker=marker, linestyle=line, markersize=5, clip_on=False
    )
    axes.set_xticks(across)
    axes.grid(color="#E8E8E8")
    axes.spines[["top", "right"]].set_visible(False)


def _with_legend(figure: Figure) -> Figure:
    lines, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside upper center", ncols=5, frameon=False, handlelength=3)
    return figure


def _percent(share: float, _position: int) -> str:
    return f"{100 * share:.4g}%"
