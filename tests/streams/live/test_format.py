import asyncio
import json

import pytest
import redis

from sojourn.infra.settings import EngineSettings, ServiceSettings
from sojourn.infra.store import queries
from sojourn.infra.store.partitions import read_outbox
from sojourn.infra.store.snapshots import snapshot_info
from sojourn.streams.live.published import opens
from tests.streams.live.direct import open_direct
from tests.streams.live.format_1 import QUEUED, QUEUED_FRIENDS, STORED, STORED_FRIENDS, read_fixture
from tests.streams.live.verifier import expected_state, key, stored_state

LAST = ("u1", QUEUED[-1][1] + 9000, "v3")


@pytest.mark.parametrize("method", ["fused", "paper"])
def test_state_snapshot_and_batches_of_format_1_open_and_carry_on(services, prefix, method):
    fixture, client = read_fixture(), redis.from_url(services.redis)
    for name, value in fixture[method].items():
        client.restore(prefix + name, 0, value)

    async def carry_on():
        settings = ServiceSettings(redis=services.redis, prefix=prefix, partitions=2)
        async with open_direct(settings, EngineSettings(method=method, all_gaps=True)) as direct:
            # A later release leaves the snapshot unopened, and makes its own from the state.
            opened = opens(await snapshot_info(direct.store), method)
            await direct.take_batches(fixture["batches"])
            serving = f"{method}-{len(STORED)}-" if opened else f"{method}-default"
            assert json.loads(direct.published["predictions"][-1])["model"].startswith(serving)
            for partition in range(2):
                await direct.processor.publish(partition, await read_outbox(direct.store, partition))
            assert await queries.home(direct.store, "regular") in direct.published["homes"]
            await direct.refit()
            census = direct.processor.published.snapshot.model.census
            befriended = census.user_table.keys[census.friends.columns].tolist()
            assert sorted(befriended) == sorted(map(key, STORED_FRIENDS + QUEUED_FRIENDS))
            await direct.take([LAST])
            return direct.published

    published = asyncio.run(carry_on())
    assert stored_state(client, prefix) == expected_state([*STORED, *QUEUED, LAST])
    assert [json.loads(gap)["status"] for gap in published["gaps"]].count("retracted") == 1
    prediction = json.loads(published["predictions"][-1])
    assert prediction["model"].startswith(f"{method}-{len(STORED + QUEUED)}-")
    assert prediction["venues"]
