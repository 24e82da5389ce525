"""Puts the routes together, with every one that touches data behind the token."""

import secrets
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Annotated, Any

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.settings import PageSettings
from sojourn.web.page import render_page
from sojourn.web.server import events, live_page, reads, writes
from sojourn.web.server.backend import Backend
from sojourn.web.server.openapi import add_schemas
from sojourn.web.server.parameters import refuse_stray_parameters

_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing or wrong."},
    503: {"description": "Kafka or Redis cannot be used. Try again."},
}

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def create_app(backend: Backend, token: str, settings: PageSettings) -> FastAPI:
    # FastAPI's own documentation pages would load scripts from a third party.
    app = FastAPI(title="Sojourn", version=version("sojourn"), docs_url=None, redoc_url=None)
    app.state.backend = backend
    guard, strict = Depends(_guard(token)), Depends(refuse_stray_parameters)
    erasing = Depends(backend.apply_erasures)
    for routes, needs in (
        (reads, [guard, strict, erasing]),
        (events, [guard, strict]),
        (writes, [guard, strict]),
        (live_page, [guard, erasing]),
    ):
        app.include_router(routes.router, dependencies=needs, responses=_REFUSALS)
    page = render_page(settings, "Live")

    @app.get("/", include_in_schema=False)
    async def index() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/healthz", tags=["health"])
    async def health() -> dict[str, str]:
        """200 while Redis answers. It needs no token."""
        try:
            await backend.store.call("PING")
        except Unreachable:  # its message holds an address, which is not for strangers
            raise HTTPException(503, "Redis cannot be used") from None
        return {"status": "ok"}

    @app.exception_handler(SojournError)
    async def unavailable(_: Request, error: SojournError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503, {"Retry-After": "2"})

    add_schemas(app.openapi())  # FastAPI keeps the document, so no request waits for it
    return app


def _guard(token: str) -> Callable[[_Bearer], Awaitable[None]]:
    async def check(bearer: _Bearer) -> None:
        if not (bearer and secrets.compare_digest(bearer.credentials.encode(), token.encode())):
            raise HTTPException(
                401, "send the token as Authorization: Bearer", {"WWW-Authenticate": "Bearer"}
            )

    return check
