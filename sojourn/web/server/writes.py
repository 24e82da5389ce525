"""The routes that change something: posting check-ins, and forgetting a user."""

import asyncio
import time

import msgspec
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from sojourn.infra.files import decode_checkins
from sojourn.infra.files.readers.json_text import UNDECODABLE, with_nulls
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import CheckIn
from sojourn.streams.state.erasure import forget
from sojourn.web.columns import Document
from sojourn.web.server import schemas
from sojourn.web.server.backend import TheBackend
from sojourn.web.server.openapi import Router, content_of
from sojourn.web.server.reads import Id

MOST_BODY_BYTES = 1 << 20
MOST_CHECKINS = 10_000

router = Router(prefix="/v1", tags=["write"])

_BODY = {"required": True, **content_of(CheckIn, list[CheckIn])}


@router.post(
    "/checkins", status_code=202, response_model=schemas.Accepted, openapi_extra={"requestBody": _BODY}
)
async def checkins(backend: TheBackend, request: Request) -> Document:
    """Add a check-in, or an array of them. The answer comes once Kafka has them all.

    If any is invalid, none is taken. Posting one again changes nothing, so a retry is always safe.
    """
    records = _records_in(await _limited_body(request))
    valid, rejects = await asyncio.to_thread(decode_checkins, records, time.time())
    if rejects:
        faults = [{"loc": ["body", index], "msg": reason, "type": "rejected"} for index, reason, _ in rejects]
        raise HTTPException(422, faults)
    await backend.producer.send_keyed(Topic.CHECKINS, valid["user_id"].to_list(), records)
    return {"accepted": len(records)}


@router.delete("/user", response_model=schemas.Forgotten)
async def user(backend: TheBackend, user_id: Id) -> Document:
    """Forget a user, as `sojourn forget` does."""
    erased = await forget(backend.store, backend.producer, user_id)
    await backend.refresh_forgotten()
    return {"user_id": user_id, "checkins": erased}


async def _limited_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BODY_BYTES:
                raise HTTPException(413, f"the body is longer than {MOST_BODY_BYTES:,} bytes")
    except ClientDisconnect:  # nobody hears the answer, but uvicorn would log a traceback
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _records_in(body: bytes) -> list[bytes]:
    """Each record as it was written, so that the workers read what was checked here."""
    array = b"[%b]" % body if body.lstrip().startswith(b"{") else body
    try:
        records = msgspec.json.decode(with_nulls(array), type=list[msgspec.Raw])
    except UNDECODABLE:
        raise HTTPException(400, "expected a JSON object, or an array of them") from None
    if len(records) > MOST_CHECKINS:
        raise HTTPException(413, f"the body has more than {MOST_CHECKINS:,} check-ins")
    return [bytes(record) for record in records]
