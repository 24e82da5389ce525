import asyncio
import uuid

import polars as pl

from sojourn.infra.core.ids import keys_of
from sojourn.infra.redis.export import write_homes
from sojourn.infra.settings import EngineSettings, ServiceSettings
from tests.streams.live.deployment import START
from tests.streams.live.direct import open_direct

USER = 'é,"model":\0'
HOME = {"user_id": USER, "lat": 48.85, "lon": 2.35, "radius_km": 1.0, "localness": 1.0, "checkins": 1}


def test_a_home_has_changed_when_any_field_but_its_model_has_in_whatever_order(services):
    homes = [
        HOME | {"model": "a"},
        {"model": "b"} | HOME,
        HOME | {"model": "c", "lat": 48.8500001},
        HOME | {"model": "d", "lat": 48.8500001, "later": 1},
    ]

    async def changes():
        address = ServiceSettings(redis=services.redis, prefix=f"test-{uuid.uuid4().hex[:8]}", partitions=1)
        async with open_direct(address, EngineSettings()) as direct:
            await direct.take([(USER, START, "v")])
            seen, users = list(direct.processor.progress.values()), keys_of([USER])
            return [await write_homes(direct.store, seen, users, pl.DataFrame([home])) for home in homes]

    assert asyncio.run(changes()) == [1, 0, 1, 1]
