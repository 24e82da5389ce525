"""What the live page reads: the documents of a report, one at a time. They are no part of the API."""

import asyncio

import numpy as np
from fastapi import APIRouter, Response

from sojourn.infra.core.ids import IdLookup
from sojourn.infra.records.schemas import Home
from sojourn.infra.redis import queries
from sojourn.infra.redis.gaps import OpenGaps
from sojourn.models.core.arrays import Bools
from sojourn.models.core.results import Detections, Pairs, Predictions, Ranking
from sojourn.models.core.trajectories import CHECKIN
from sojourn.web.columns import Document, to_json
from sojourn.web.server.backend import Backend, ServedSnapshot, TheBackend
from sojourn.web.server.erased import ErasedVisits
from sojourn.web.server.reads import MOST_ALERTS, alerts, read_home
from sojourn.web.server.slices import EXPOSURE_CHECKINS, SLICE_CHECKINS, TrajectorySlice, read_slice
from sojourn.web.views import (
    MOST_RANKED,
    PairFinder,
    ShownGaps,
    ShownUsers,
    chart_view,
    city_view,
    user_views,
)

_CITY_VENUES = 150_000

router = APIRouter(prefix="/page", include_in_schema=False)


@router.get("/overview")
async def overview(backend: TheBackend) -> Response:
    store, current = backend.store, backend.current
    venues = len(current.feed_stats.venues) - len(backend.erased_visits().deserted())
    totals, latest, user_ids = await asyncio.gather(
        queries.totals(store),
        alerts(backend, MOST_ALERTS),
        queries.user_ids(store, current.active_users),
    )
    active = zip(user_ids, current.active_user_checkins.tolist(), strict=True)
    return _json(
        {
            "totals": {**totals._asdict(), "venues": venues},
            "model": current.loaded.snapshot.name,
            "alerts": latest,
            "users": [{"id": user_id, "checkins": checkins} for user_id, checkins in active if user_id],
        }
    )


@router.get("/chart")
async def chart(backend: TheBackend) -> Response:
    """Apart from the overview, since it reads every hour of the feed's history."""
    return _json(chart_view(await queries.alerts_per_hour(backend.store)))


@router.get("/city")
async def city(backend: TheBackend) -> Response:
    venues = backend.current.loaded.snapshot.model.interactions.venues
    return _json(city_view(np.delete(venues, backend.erased_visits().deserted()), _CITY_VENUES))


@router.get("/user")
async def user(backend: TheBackend, user_id: str, gap: int = -1) -> Response:
    """Only a gap that closes at the time `gap` is ranked, since a user may have hundreds.

    Null for an unknown user: a browser would log a 404 as an error.
    """
    store, current, erased = backend.store, backend.current, backend.erased_visits()
    history = await read_slice(store, user_id, EXPOSURE_CHECKINS)
    sliced = history.latest(SLICE_CHECKINS)
    if not sliced.total:
        return _json(None)
    found, home, venues = await asyncio.gather(
        queries.open_gaps(store, user_id, sliced.checkins),
        read_home(backend, user_id),
        sliced.venue_lookup(store, current.loaded),
    )
    return _json(await _user_view(current, erased, history, found, gap, home, venues))


async def warm_up(backend: Backend) -> None:
    """Compile, or load, the kernels behind a user's page, so that no request waits for one."""
    sliced = TrajectorySlice("nobody", np.zeros(1, CHECKIN), np.zeros(0, CHECKIN), 1)
    pairs = Pairs(np.empty(0, np.uint64), sliced.earlier, sliced.earlier)
    detections = Detections(np.empty(0), np.empty(0), np.empty(0, np.bool_))
    found = OpenGaps(pairs, detections, [])
    await _user_view(backend.current, backend.erased_visits(), sliced, found, -1, None, sliced.user_lookup())


async def _user_view(
    current: ServedSnapshot,
    erased: ErasedVisits,
    history: TrajectorySlice,
    found: OpenGaps,
    gap_end: int,
    home: Home | None,
    venues: IdLookup,
) -> Document:
    sliced, (pairs, detections, _) = history.latest(SLICE_CHECKINS), found
    trajectories, alert = sliced.trajectories(), detections.alert
    closing = PairFinder(trajectories).closing_rows(pairs)[alert]
    chosen = sliced.checkins["time"][closing] == gap_end
    ranked = await sliced.predict(current.loaded, erased, closing[chosen], MOST_RANKED)
    predictions = Predictions(*(_among_blanks(ranking, chosen) for ranking in ranked))
    gaps = ShownGaps(closing, detections.probability[alert], detections.expected_seconds[alert], predictions)
    shown_users = ShownUsers(
        [sliced.user_id], np.array([sliced.total]), [home], history.trajectories(), trajectories, gaps
    )
    return await asyncio.to_thread(user_views, shown_users, current.feed_stats, venues)


def _among_blanks(ranking: Ranking, chosen: Bools) -> Ranking:
    every = Ranking.blank(len(chosen), MOST_RANKED)
    every.sizes[chosen], every.suggestions[chosen] = ranking
    return every


def _json(document: Document | None) -> Response:
    return Response(to_json(document), media_type="application/json")
