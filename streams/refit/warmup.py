"""Compiles, or loads, every kernel that a batch needs, so that no real batch waits for one."""

import numpy as np
from msgspec.structs import replace

from sojourn.infra.files import decode_checkins
from sojourn.infra.kafka.batches import checkin_batches, decode_batches
from sojourn.infra.settings import EngineSettings
from sojourn.models.core.keys import find_all
from sojourn.models.core.trajectories import collect, no_trajectories
from sojourn.streams import engine
from sojourn.streams.state.snapshot_store import LoadedSnapshot

_CHECKIN = b'{"user_id":"u","timestamp":"2020-01-01T0%d:00:00Z","lat":48.85,"lon":2.35,"venue_id":"v%d"}'


def warm_up(loaded: LoadedSnapshot, settings: EngineSettings) -> None:
    decoded = decode_checkins([_CHECKIN % (hour, hour) for hour in range(3)], now=2e9)
    arrivals = decode_batches([value for _, value in checkin_batches(decoded.valid, 0, 1)])
    batch = collect(arrivals.users, arrivals.checkins)
    known = no_trajectories()._replace(users=batch.users, starts=np.zeros_like(batch.starts))
    engine.step(known, batch, loaded.snapshot, replace(settings, all_gaps=True))
    find_all(loaded.venues.table, batch.users)
