"""A progress bar on standard error, if that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.event import Listener, install_listener
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


class _CompileNotice(Listener):  # type: ignore[misc]
    """Says why the first run stands still."""

    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show

    def on_start(self, _: Any) -> None:
        self._show("compiling, on the first run only")

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def progress_bar(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances the bar. With no total, the bar only pulses."""
    console = Console(stderr=True)
    note = TextColumn("{task.description}", style="dim")
    columns = TextColumn(f"{label:9}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), note
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=total)
        notice = _CompileNotice(lambda text: progress.update(task, description=text))
        with install_listener("numba:compile", notice):
            yield lambda steps: progress.update(task, advance=steps, description="")
