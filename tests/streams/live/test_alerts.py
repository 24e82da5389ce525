"""The list of alerts holds the open ones that closed last, however they arrived."""

import asyncio
import json

import pytest

from sojourn.infra.redis import queries
from sojourn.infra.redis.erasure import erase
from sojourn.infra.settings import EngineSettings, ServiceSettings
from sojourn.models.core.trajectories import HISTORY
from tests.streams.live.deployment import START, wander
from tests.streams.live.direct import open_direct
from tests.streams.live.verifier import key, open_gaps

LATER = START + 10**8


@pytest.fixture
def play(services, prefix):
    def play(scenario, **engine):
        async def run():
            settings = ServiceSettings(redis=services.redis, prefix=prefix, partitions=2)
            async with open_direct(settings, EngineSettings(**engine), cache_mb=0) as direct:
                await scenario(direct)

        asyncio.run(run())

    return play


async def listed(direct, *arguments):
    return [json.loads(record) for record in await queries.latest_alerts(direct.store, *arguments)]


def published(direct, wanted=lambda user_id: True):
    gaps = open_gaps(direct.published["gaps"]).values()
    alerts = [gap for gap in gaps if gap["alert"] and wanted(gap["user_id"])]
    return sorted(alerts, key=lambda gap: gap["to"]["timestamp"], reverse=True)


def test_older_history_and_retractions_leave_the_newest_open_alerts(play):
    async def scenario(direct):
        assert await listed(direct, 100) == []
        recent = wander(80, users=4, start=LATER)
        for batch in (recent[::2], wander(1000, users=4), recent[1::2]):
            await direct.take(batch)
        assert await listed(direct, 100) == published(direct)[:100]

    play(scenario, threshold=0)


def test_the_list_fills_again_when_its_users_are_forgotten(play):
    async def scenario(direct):
        await direct.take(wander(1000, users=8))
        await direct.take([("busy", LATER + 9000 * n, f"v{n % 7}") for n in range(300)])
        await erase(
            direct.store,
            await direct.store.partition_of(key("busy")),
            [(key("busy"), 2 * LATER)],
            forget=True,
        )
        assert await listed(direct, 100) == published(direct, "busy".__ne__)[:100]
        assert await listed(direct, 100, "busy") == []

    play(scenario, threshold=0)


def test_one_users_alerts_are_found_behind_other_users_and_among_old_pages(play):
    async def scenario(direct):
        await direct.take([("u0", START + 9000 * n, f"v{n % 7}") for n in range(4 * HISTORY)])
        await direct.take([("busy", LATER + 9000 * n, f"v{n % 7}") for n in range(300)])
        theirs = published(direct, "u0".__eq__)
        assert len(theirs) > 2 * HISTORY
        assert await listed(direct, 5, "u0") == theirs[:5]
        assert await listed(direct, len(theirs) + 1, "u0") == theirs

    play(scenario, threshold=0)
