"""A worker is healthy while each of its parts makes progress. Served from a thread of its own."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.streams.live import metrics

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


class Health:
    def __init__(self, parts: Iterable[str], stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._faults = dict.fromkeys(parts, "starting")
        self._progress: dict[str, float] = {}

    def progressed(self, part: str) -> None:
        self._progress[part] = time.monotonic()
        if self._faults.pop(part, None):
            log.info("%s: running", part)

    def failed(self, part: str, fault: object) -> None:
        if self._faults.get(part) != str(fault):
            log.warning("%s: %s; waiting", part, fault)
        self._faults[part] = str(fault)

    async def insist(self, part: str, call: Callable[..., Awaitable[None]], *arguments: Any) -> None:
        """Repeat the call through an outage, however long."""
        while True:
            try:
                return await call(*arguments)
            except Unreachable as fault:
                self.failed(part, fault)
                await asyncio.sleep(RETRY_SECONDS)

    def problems(self) -> list[str]:
        cutoff = time.monotonic() - self._stall_seconds
        stalled = {part: "stalled" for part, last in self._progress.copy().items() if last < cutoff}
        return [f"{part}: {problem}" for part, problem in (stalled | self._faults).items()]


def serve_health(health: Health, host: str, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            if self.path == "/healthz":
                problems = health.problems()
                self.answer(503 if problems else 200, "text/plain", "\n".join(problems or ["ok"]).encode())
            elif self.path == "/metrics":
                self.answer(200, CONTENT_TYPE_LATEST, generate_latest())
            else:
                self.send_error(404)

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
    threading.Thread(target=server.serve_forever, daemon=True).start()
    log.info("health and metrics at http://%s:%d", host, server.server_port)
