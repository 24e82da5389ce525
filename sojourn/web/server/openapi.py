"""Lets msgspec schemas describe and encode bodies. FastAPI itself knows only pydantic's."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import msgspec
from fastapi import APIRouter, Response

from sojourn.infra.records.schemas import WebhookMessage
from sojourn.web.columns import Document
from sojourn.web.server.schemas import ForgottenEvent

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"
_bodies: list[Any] = [ForgottenEvent]  # and those that `content_of` has referred to


class Router(APIRouter):
    """Each route's `response_model` is a msgspec type, to which its result is converted."""

    def api_route(self, path: str, **options: Any) -> Callable[[Any], Any]:
        body, status = options["response_model"], options["status_code"] or 200
        options |= {"response_model": None, "responses": {status: content_of(body)}}
        register = super().api_route(path, **options)

        def add(handler: Any) -> Any:
            @register
            @wraps(handler)
            async def respond(**arguments: Any) -> Response:
                result = msgspec.convert(await handler(**arguments), body)
                return Response(msgspec.json.encode(result), status, media_type=_JSON)

            return handler

        return add


def content_of(*alternatives: Any) -> Document:
    """OpenAPI's description of a JSON body that has one of these types."""
    _bodies.extend(alternatives)
    schemas, _ = msgspec.json.schema_components(alternatives, ref_template=_REFERENCE)
    return {"content": {_JSON: {"schema": {"oneOf": schemas} if len(schemas) > 1 else schemas[0]}}}


def add_schemas(openapi: Document) -> None:
    """Add the webhook to FastAPI's document, and every schema that a body refers to."""
    answers = {
        "2XX": {"description": "Delivered."},
        "410": {"description": "Stops delivery."},
        "422": {"description": "Set aside on the rejected topic."},
        "default": {"description": "Sent again later."},
    }
    openapi["webhooks"] = {"gap": {"post": {"requestBody": content_of(WebhookMessage), "responses": answers}}}
    openapi["components"]["schemas"] |= msgspec.json.schema_components(_bodies, ref_template=_REFERENCE)[1]
