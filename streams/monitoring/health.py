"""A worker is healthy while each of its parts makes progress. Served from a thread of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.problems import write_problem
from sojourn.streams.monitoring import metrics

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0
PARTS = "intake", "agent", "webhooks"
_STARTING, _STALLED = "starting", "stalled"


class Health:
    def __init__(self, parts: Iterable[str], stall_seconds: float) -> None:
        self.parts = list(parts)
        self._stall_seconds = stall_seconds
        self._faults = dict.fromkeys(self.parts, _STARTING)
        self._progress: dict[str, float] = {}

    def progressed(self, part: str) -> None:
        self._progress[part] = time.monotonic()
        if self._faults.pop(part, None):
            log.info("%s: running", part)

    def failed(self, part: str, fault: object) -> None:
        if self._faults.get(part) != str(fault):
            log.warning("%s: %s; waiting", part, fault)
        self._faults[part] = str(fault)

    async def retry(self, part: str, call: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        """Repeat the call through an outage, however long."""
        while True:
            try:
                return await call(*arguments)
            except Unreachable as fault:
                self.failed(part, fault)
                await asyncio.sleep(RETRY_SECONDS)

    def problems(self) -> dict[str, str]:
        """By part."""
        cutoff = time.monotonic() - self._stall_seconds
        return {
            part: _STALLED for part, last in self._progress.copy().items() if last < cutoff
        } | self._faults

    def passes(self, part: str) -> bool:
        return part not in self.problems()

    async def share(self, store: Store) -> None:
        """Tell `sojourn status`. A worker that is starting holds nothing up."""
        for part, problem in self.problems().items():
            if problem != _STARTING:
                await write_problem(store, part, problem)


def describe(problems: dict[str, str]) -> list[str]:
    return [f"{part}: {problem}" for part, problem in problems.items()]


def serve_health(health: Health, host: str, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            if self.path == "/healthz":
                self.report(health.problems())
            elif self.path == "/livez":  # only what a restart can mend
                self.report({part: one for part, one in health.problems().items() if one == _STALLED})
            elif self.path == "/metrics":
                self.answer(200, CONTENT_TYPE_LATEST, generate_latest())
            else:
                self.send_error(404)

        def report(self, problems: dict[str, str]) -> None:
            lines = describe(problems) or ["ok"]
            self.answer(503 if problems else 200, "text/plain", "\n".join(lines).encode())

        def answer(self, status: int, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise SojournError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    metrics.HEALTHY.set_function(lambda: not health.problems())
    for part in health.parts:
        metrics.PART_HEALTHY.labels(part).set_function(partial(health.passes, part))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    log.info("health and metrics at http://%s:%d", host, server.server_port)
