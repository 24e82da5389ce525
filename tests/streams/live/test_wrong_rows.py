"""One user's wrong clock, wrong position or private id changes nothing for the others."""

import asyncio
import json
import time

import msgspec
import pytest

from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import EngineSettings
from tests.streams.live.deployment import START, encode, wander
from tests.streams.live.direct import open_direct


def test_a_checkin_dated_23_hours_ahead_leaves_the_gaps_of_other_users_alone(live):
    now = int(time.time()) // 600 * 600
    checkins = wander(3100, start=now - 600 * 3000)

    async def probabilities(prefix, ahead):
        settings = msgspec.structs.replace(live.settings, prefix=prefix)
        async with open_direct(settings, EngineSettings(all_gaps=True)) as worker:
            await worker.take([*checkins[:3000], ("hasty", now + ahead, "v1")])
            await worker.refit()
            worker.published.clear()
            await worker.take(checkins[3000:])
            return {gap["id"]: gap["probability"] for gap in map(json.loads, worker.published["gaps"])}

    on_time, ahead = (asyncio.run(probabilities(f"{live.prefix}-{n}", n * 3600)) for n in (0, 23))
    assert len(on_time) == 100
    assert ahead == pytest.approx(on_time, abs=0.02)


def at(lat, lon, *checkin):
    return json.dumps(json.loads(encode(*checkin)) | {"lat": lat, "lon": lon}).encode()


def position(record):
    return pytest.approx((record["lat"], record["lon"]), abs=1e-4)


def test_a_wrong_first_row_and_an_id_that_every_user_has_move_no_venue_and_are_counted(live):
    flats = {f"u{n}": (48.8 + n / 100, 2.45) for n in range(8)}
    nights = [
        at(*flat, user, START + 86_400 * day + 40_000, "home")
        for user, flat in flats.items()
        for day in range(7)
    ]
    live.produce(Topic.CHECKINS, [at(40.7, -74.0, "lost", START - 86_400, "v1"), *nights])
    live.send(wander(1000, users=8))
    worker = live.start_worker(refit_seconds=0.5, top=50)
    worker.wait_for_log("serving fused-1057-")
    live.send(wander(100, users=8, start=START + 600 * 1000, seed=1))
    assert live.settle().scattered_venue_ids == 2

    v1 = json.loads(encode("anyone", START, "v1"))
    predictions = [one for one in map(json.loads, live.values(Topic.PREDICTIONS)) if "-1057-" in one["model"]]
    suggested = [(one["user_id"], venue) for one in predictions for venue in one["venues"]]
    assert {"v1", "home"} <= {venue["venue_id"] for _, venue in suggested}
    for user, venue in suggested:
        if venue["venue_id"] == "v1":
            assert (v1["lat"], v1["lon"]) == position(venue)
        elif venue["venue_id"] == "home":
            assert flats[user] == position(venue)
    for gap in map(json.loads, live.values(Topic.GAPS)):
        assert gap["to"]["venue_id"] != "home" or flats[gap["user_id"]] == position(gap["to"])
