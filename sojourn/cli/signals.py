"""Stopping a command that is writing files."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """Exit by an exception, so that partial results are removed. What `nohup` ignores stays ignored."""
    stops = (one for one in signal.Signals if one.name in ("SIGTERM", "SIGHUP"))  # Windows has no SIGHUP
    fatal = [stop for stop in stops if signal.getsignal(stop) is signal.SIG_DFL]
    for stop in fatal:
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for stop in fatal:
            signal.signal(stop, signal.SIG_DFL)
