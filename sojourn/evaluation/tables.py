"""The headline figures, for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.table import Table

from sojourn.evaluation.experiment import TOO_SPARSE, Evaluation
from sojourn.evaluation.homes import BEST_PERCENTS, MILES

_TOP = 10


def tables(evaluation: Evaluation) -> Iterator[Table | str]:
    if evaluation.venues:
        yield from _venue_tables(evaluation)
    else:
        yield f"Venues were not scored, as {TOO_SPARSE}.\n"
    if evaluation.homes:
        yield f"Homes of {evaluation.homes[0].users:,} users: share placed within M miles (ACC@M)"
        rows = {result.method: result.acc.values() for result in evaluation.homes}
        yield _table([f"{miles} mi" for miles in MILES], rows)
        yield "Mean error in miles of the best-placed users (AED@top-k%)"
        rows = {result.method: result.aed_miles.values() for result in evaluation.homes}
        yield _table([f"{percent}%" for percent in BEST_PERCENTS], rows, ",.2f")


def _venue_tables(evaluation: Evaluation) -> Iterator[Table | str]:
    last, results = evaluation.rounds[-1], [result for result in evaluation.venues if result.top == _TOP]
    yield (
        f"Top {_TOP} with {last.published_percent}% published: {last.hidden_venues:,} hidden venues, "
        f"{last.pairs:,} pairs, {evaluation.scored_users:,} of {evaluation.users:,} users"
    )
    yield _table(
        ["answered", "precision", "recall", "F1", "pos. rank", "MRR", "DCG"],
        {r.method: [r.answered, *r.scores] for r in results if r.published_percent == last.published_percent},
    )
    yield "A miss costs nothing in positional rank, so read it beside recall.\n"
    yield f"Recall in the top {_TOP}, by the share of check-ins published"
    yield _table(
        [f"{round_.published_percent}%" for round_ in evaluation.rounds],
        {method: [r.scores.recall for r in results if r.method == method] for method in evaluation.labels()},
    )


def _table(columns: Sequence[str], rows: Mapping[str, Iterable[float]], form: str = ".3f") -> Table:
    table = Table("method", box=box.SIMPLE_HEAD, collapse_padding=True)
    for column in columns:
        table.add_column(column, justify="right")
    for method, figures in rows.items():
        table.add_row(method, *(format(figure, form) for figure in figures))
    return table
