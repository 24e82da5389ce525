"""A damaged snapshot is never published, and one that is found is replaced."""

import asyncio
import json

import pytest
import redis

from sojourn.infra.errors import SojournError
from sojourn.infra.redis import snapshots
from sojourn.infra.settings import EngineSettings, ServiceSettings
from tests.services.local import LocalRedis, free_port
from tests.services.proxy import Proxy
from tests.services.redis_groups import ask
from tests.services.waiting import wait_until
from tests.streams.live.deployment import wander
from tests.streams.live.direct import open_direct


@pytest.mark.parametrize(("marked", "spared"), [(b":model", 4), (b'"recipe":', 0)], ids=["upload", "publish"])
def test_a_lost_reply_that_a_cluster_client_repeats_leaves_the_snapshot_whole(
    own, monkeypatch, marked, spared
):
    monkeypatch.setattr(snapshots, "_PART_BYTES", 10_000)
    node = LocalRedis("--cluster-enabled", "yes", "--cluster-port", free_port())
    proxy = own(Proxy(node.port))
    node.options += ["--cluster-announce-ip", "127.0.0.1", "--cluster-announce-port", proxy.port]
    ask(own(node), "CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in ask(node, "CLUSTER", "INFO"), "the cluster to form")

    async def refit():
        settings = ServiceSettings(redis=f"redis://127.0.0.1:{proxy.port}", partitions=1)
        async with open_direct(settings, EngineSettings()) as direct:
            await direct.take(wander(500))
            proxy.lose_reply_to, proxy.spared = marked, spared
            await direct.refit()
            return direct.processor.loaded.snapshot.name

    assert "-500-" in asyncio.run(refit())
    assert proxy.replies_lost == 1


def test_an_upload_that_redis_has_lost_is_not_published(services, prefix, monkeypatch):
    check_lease = snapshots.check_lease

    async def lose_the_upload(store, lease):
        await store.call("DEL", store.key("shared", f"snapshot:{lease}:model"))
        await check_lease(store, lease)

    async def scenario():
        settings = ServiceSettings(redis=services.redis, prefix=prefix, partitions=1)
        async with open_direct(settings, EngineSettings()) as direct:
            await direct.take(wander(500))
            await direct.refit()
            good = await snapshots.snapshot_info(direct.store)
            monkeypatch.setattr(snapshots, "check_lease", lose_the_upload)
            with pytest.raises(SojournError, match="lost a part of the upload"):
                await direct.refit()
            assert await snapshots.snapshot_info(direct.store) == good
            assert await snapshots.download(direct.store, good, "model")

    asyncio.run(scenario())


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [lambda client, file: client.lset(file, 0, b"junk"), redis.Redis.delete],
    ids=["changed", "missing"],
)
def test_a_worker_that_finds_a_damaged_snapshot_runs_and_replaces_it_at_once(live, damage):
    live.send(wander(1000))
    first = live.start_worker(refit_seconds=0.5)
    name = first.wait_for_log(r"serving (\S+-1000-\S+)")[1]
    first.kill()
    pointer = f"{live.prefix}:{{shared}}:snapshot"
    damage(live.redis, f"{pointer}:{json.loads(live.redis.get(pointer))['lease']}:model")

    worker = live.start_worker(refit_seconds=3600)
    worker.wait_for_log(f"the snapshot {name} is damaged")
    worker.wait_for_log(r"serving \S+-1000-")
