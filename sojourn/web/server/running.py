"""Runs the server until it is told to stop."""

import asyncio
import gc
import secrets
import signal
import socket
from collections.abc import Awaitable, Callable

import uvicorn

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.redis.connection import open_store
from sojourn.infra.settings import PageSettings, ServerSettings, ServiceSettings
from sojourn.streams.waiting import poll
from sojourn.web.server.app import create_app
from sojourn.web.server.backend import Backend
from sojourn.web.server.live_page import warm_up

_Refresh = Callable[[], Awaitable[None]]

_REFRESH_SECONDS = 1
_DRAIN_SECONDS = 5
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Server(uvicorn.Server):
    def __init__(self, backend: Backend, token: str, page: PageSettings) -> None:
        config = uvicorn.Config(
            create_app(backend, token, page),
            access_log=False,  # it would record who looked up which user
            log_level="error",
            headers=list(_HEADERS.items()),
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        super().__init__(config)
        self._backend = backend

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._backend.closing = True  # event streams never end by themselves
        await super().shutdown(sockets)


async def serve(services: ServiceSettings, settings: ServerSettings, page: PageSettings) -> None:
    token = settings.token or secrets.token_urlsafe(24)
    with _listen(settings) as listener:
        async with (
            open_store(services) as store,
            open_producer(services) as producer,
            open_reader(services) as reader,
        ):
            partitions = await ensure_topics(services, Topic)
            backend = Backend(store, producer, reader, partitions[Topic.GAPS])
            refreshes: list[_Refresh] = [backend.take_snapshot, backend.refresh_forgotten]
            for refresh in refreshes:
                await refresh()
            await warm_up(backend)
            server = _Server(backend, token, page)
            gc.freeze()  # or each full collection walks all that was imported, while a request waits
            # uvicorn raises the signal again once it has drained, which by default would kill us.
            signal.signal(signal.SIGTERM, server.handle_exit)
            print(f"Open {_address(listener)}" + ("" if settings.token else f"#token={token}"), flush=True)
            await _serve_and_refresh(server, listener, refreshes)


async def _serve_and_refresh(server: _Server, listener: socket.socket, refreshes: list[_Refresh]) -> None:
    """Each refresh runs apart from the requests and from the others, so that none of them waits for it."""
    parts = [server.serve([listener]), *(poll(_REFRESH_SECONDS, refresh) for refresh in refreshes)]
    tasks = [asyncio.create_task(part) for part in parts]
    ended, others = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in others:
        task.cancel()
    for task in ended:
        task.result()


def _listen(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SojournError(f"cannot listen on {settings.host}:{settings.port} ({cause})") from None
    # asyncio leaves Nagle's algorithm on for a socket made this way, which adds 40 ms to an answer.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    spelled = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{spelled}]:{port}/" if ":" in spelled else f"http://{spelled}:{port}/"
