"""The routes that read. Ids go in the query, since clients rewrite a path that holds `/` or `..`."""

import asyncio
from typing import Annotated

import msgspec
import numpy as np
import polars as pl
from fastapi import Depends, HTTPException, Query

from sojourn.infra.files.validation.rules import MAX_ID_BYTES
from sojourn.infra.records import result_records, visit_records
from sojourn.infra.records.schemas import Gap, Home, Visit
from sojourn.infra.redis import queries
from sojourn.models.core.arrays import Row
from sojourn.models.core.results import Detections, GapResults, Pairs
from sojourn.models.homes.exposure import ExposureReason
from sojourn.streams.homes import expose
from sojourn.web.columns import Document
from sojourn.web.server import schemas
from sojourn.web.server.backend import Backend, TheBackend
from sojourn.web.server.openapi import Router
from sojourn.web.server.slices import EXPOSURE_CHECKINS, SLICE_CHECKINS, TrajectorySlice, read_slice
from sojourn.web.views import PairFinder, spell

MOST_ALERTS = 100

router = Router(prefix="/v1", tags=["read"])

Id = Annotated[str, Query(min_length=1, max_length=MAX_ID_BYTES)]
OptionalId = Annotated[
    str | None, Query(min_length=1, max_length=MAX_ID_BYTES, description="Only this user.")
]


async def _position(
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,10}-[0-9a-f]{16}$", description="`next` from the last page.")
    ] = None,
) -> tuple[int, int] | None:
    if cursor is None:
        return None
    time, venue = cursor.split("-")
    return int(time), int(venue, 16)


Before = Annotated[tuple[int, int] | None, Depends(_position)]


@router.get("/trajectory", response_model=schemas.Page[Visit])
async def trajectory(
    backend: TheBackend,
    user_id: Id,
    before: Before,
    limit: Annotated[int, Query(ge=1, le=SLICE_CHECKINS)] = 100,
) -> Document:
    """A user's check-ins."""
    sliced = await _known_slice(backend, user_id, limit, before)
    venues = await sliced.venue_lookup(backend.store, backend.current.loaded)
    return {
        "items": visit_records(sliced.checkins, venues).reverse().to_dicts(),
        "next": _cursor(sliced.checkins[0]) if len(sliced.earlier) else None,
    }


@router.get("/gaps", response_model=schemas.Page[schemas.PredictedGap])
async def gaps(
    backend: TheBackend,
    user_id: Id,
    before: Before,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    top: Annotated[int, Query(ge=1, le=50, description="Venues in each list of a prediction.")] = 10,
) -> Document:
    """A user's open gaps, each with a prediction. A page may be short, or empty, and still have a `next`."""
    loaded, erased = backend.current.loaded, backend.erased_visits()
    sliced = await _known_slice(backend, user_id, SLICE_CHECKINS, before)
    found = await queries.open_gaps(backend.store, user_id, sliced.checkins)
    pairs = Pairs._make(part[-limit:] for part in found.pairs)
    detections = Detections._make(part[-limit:] for part in found.detections)
    closing = PairFinder(sliced.trajectories()).closing_rows(pairs)
    ranked = await sliced.predict(loaded, erased, closing, top)
    records, predictions = result_records(
        GapResults(pairs, detections, ranked, np.full(len(pairs.user), loaded.snapshot.name, object)),
        sliced.user_lookup(),
        await sliced.venue_lookup(backend.store, loaded),
    )
    records = records.with_columns(
        pl.Series("model", found.models[-limit:], pl.String), predictions.to_struct("prediction")
    )
    # The next slice has to end with a check-in of this one, or the pair between them is skipped.
    following = _cursor(sliced.checkins[1]) if len(sliced.earlier) else None
    if len(found.models) > limit:
        following = _cursor(pairs.closing[0])
    return {"items": records.reverse().to_dicts(), "next": following}


@router.get("/home", response_model=Home)
async def home(backend: TheBackend, user_id: Id) -> Home:
    """A user's home, as the last refit placed it."""
    if record := await read_home(backend, user_id):
        return record
    raise HTTPException(404, "no home: the user is unknown, or newer than the last refit")


@router.get("/exposure", response_model=schemas.Exposure)
async def exposure(backend: TheBackend, user_id: Id) -> Document:
    """How tightly a user's home can be placed, and which of their check-ins give the most away."""
    current = backend.current
    sliced = await _known_slice(backend, user_id, EXPOSURE_CHECKINS, None)
    exposed = await asyncio.to_thread(expose, sliced.trajectories(), current.feed_stats)
    clues = exposed.clues[0, : exposed.sizes[0]]
    venues = await sliced.venue_lookup(backend.store, current.loaded)
    columns = {
        "checkin": visit_records(sliced.checkins.take(clues["row"]), venues).to_struct(),
        "checkins": clues["checkins"],
        "share": clues["share"].astype(np.float64).round(3),
        "reason": [spell(ExposureReason(reason)) for reason in clues["reason"]],
    }
    placed = await read_home(backend, user_id)
    return {
        "user_id": user_id,
        "radius_km": placed and placed.radius_km,
        "within_mile": round(float(exposed.within_mile[0]), 3),
        "clues": pl.DataFrame(columns).to_dicts(),
    }


@router.get("/venue", response_model=schemas.Venue)
async def venue(backend: TheBackend, venue_id: Id) -> Document:
    """A venue's counts."""
    counts = await queries.venue_counts(backend.store, venue_id)
    if not counts.checkins:
        raise HTTPException(404, "no check-in is stored for this venue")
    return {"venue_id": venue_id, **counts._asdict()}


@router.get("/alerts", response_model=list[Gap])
async def alerts(
    backend: TheBackend, limit: Annotated[int, Query(ge=1, le=MOST_ALERTS)] = 20, user_id: OptionalId = None
) -> list[Gap]:
    """The open alerts that closed last, newest first."""
    records = await queries.latest_alerts(backend.store, limit, user_id)
    return [msgspec.json.decode(record, type=Gap) for record in records]


async def read_home(backend: Backend, user_id: str) -> Home | None:
    record = await queries.home(backend.store, user_id)
    return msgspec.json.decode(record, type=Home) if record else None


async def _known_slice(
    backend: Backend, user_id: str, size: int, before: tuple[int, int] | None
) -> TrajectorySlice:
    sliced = await read_slice(backend.store, user_id, size, before)
    if not sliced.total:
        raise HTTPException(404, "no check-in is stored for this user")
    return sliced


def _cursor(checkin: Row) -> str:
    return f"{checkin['time']}-{checkin['venue']:016x}"
