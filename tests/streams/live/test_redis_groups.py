"""Redis as people run it: a cluster that is resharded, and primaries that fail over."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import pytest

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.redis.connection import open_store
from sojourn.infra.redis.gaps import set_audited_offset
from sojourn.infra.settings import ServiceSettings
from tests.services.local import free_port
from tests.services.redis_groups import LocalCluster, LocalReplicated, LocalSentinel, ask
from tests.streams.live.deployment import START, wander
from tests.streams.live.verifier import FLAWLESS, expected_state


def deploy_on(group, deploy, services):
    live = deploy(services, redis=group.url)
    live.redis.close()
    live.redis = group.client()
    return live


def call(url, *command):
    async def run():
        async with open_store(ServiceSettings(redis=url)) as store:
            return await store.call(*command)

    return asyncio.run(run())


@pytest.mark.slow
def test_a_cluster_is_resharded_during_a_feed(deploy, services, own):
    cluster = own(LocalCluster())
    live = deploy_on(cluster, deploy, services)
    worker = live.start_worker().ready()
    live.send(wander(3000, users=400))
    live.settle()

    def feed():
        for part in range(1, 13):
            live.send(wander(1000, users=400 + 100 * part, start=START + part * 10**7, seed=part))

    with ThreadPoolExecutor() as pool:
        feeding, tags, moves = pool.submit(feed), cycle([0, 1, 2, 3, "shared"]), 0
        while not feeding.done() or moves < 5:
            cluster.reshard(f"{{{next(tags)}}}")
            moves += 1
        feeding.result()
    cluster.check()
    live.redis = cluster.client()
    assert live.verdict() == FLAWLESS
    assert live.run("forget", "u7").returncode == 0
    assert live.state() == expected_state(checkin for checkin in live.sent if checkin[0] != "u7")
    assert "Traceback" not in worker.log()


def test_no_script_starts_while_its_slot_moves_even_if_all_its_keys_are_there(own):
    """The cluster would stop one that empties a key and then reads it, with half of its writes done."""
    cluster = own(LocalCluster())
    target, source = cluster.nodes
    slot = ask(source, "CLUSTER", "KEYSLOT", "{0}")
    for name in ("state", "users", "homes", "outbox", "alerts", "hours"):
        ask(source, "HSET", f"sojourn:{{0}}:{name}", "field", 1)
    ask(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", ask(source, "CLUSTER", "MYID"))
    ask(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", ask(target, "CLUSTER", "MYID"))

    async def write():
        async with open_store(ServiceSettings(redis=cluster.url)) as store:
            await set_audited_offset(store, 0, 0, 5)

    with pytest.raises(Unreachable):
        asyncio.run(write())
    assert ask(source, "HKEYS", "sojourn:{0}:state") == ["field"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LocalReplicated, LocalSentinel])
def test_a_worker_follows_a_failover_and_back(deploy, services, own, kind):
    group = own(kind())
    live = deploy_on(group, deploy, services)
    worker = live.start_worker().ready()
    for part in range(2):
        live.send(wander(3000, start=START + part * 10**8, seed=part))
        if not part:  # once while idle, when no connection is cut; then under load
            live.settle()
        group.fail_over()
        live.send(wander(1000, start=START + part * 10**8 + 10**7, seed=part))
        live.settle(seconds=60)
    live.redis = group.client()
    assert live.verdict() == FLAWLESS
    assert "Traceback" not in worker.log()


def test_once_one_connection_has_followed_a_failover_none_reads_from_the_replica(own):
    group = own(LocalReplicated())

    async def roles():
        async with open_store(ServiceSettings(redis=group.url)) as store:
            for _ in range(2):
                await asyncio.gather(*(store.call("PING") for _ in range(8)))
            group.fail_over()
            await store.call("SET", "written", 1)
            return {role[0] for role in await asyncio.gather(*(store.call("ROLE") for _ in range(8)))}

    assert asyncio.run(roles()) == {b"master"}


def test_a_sentinel_url_takes_several_hosts_a_database_and_both_passwords(own):
    group = own(LocalSentinel())
    ask(group.sentinel, "SENTINEL", "SET", "main", "auth-pass", "a/b")
    ask(group.sentinel, "ACL", "SETUSER", "default", "resetpass", ">watch")
    ask(group.primary, "CONFIG", "SET", "requirepass", "a/b")
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{group.sentinel.port}"
    assert call(f"redis+sentinel://:a%2Fb@{hosts}/main/3?sentinel_password=watch", "SET", "written", 1)
    assert call(f"redis://:a%2Fb@127.0.0.1:{group.primary.port}/3", "GET", "written") == b"1"
    with pytest.raises(Unreachable) as refusal:
        call(f"redis+sentinel://:a%2Fb@{hosts}/other?sentinel_password=watch", "PING")
    assert str(refusal.value) == f"cannot use Redis at {hosts} (MasterNotFoundError)"


@pytest.mark.parametrize("rest", ["127.0.0.1:{}", "127.0.0.1:{},/main", ":a/b@127.0.0.1:{}/main"])
def test_a_mistaken_sentinel_url_gives_one_line(rest):
    with pytest.raises(SojournError, match=r"^--redis: "):
        call("redis+sentinel://" + rest.format(free_port()), "PING")


def test_a_cluster_is_refused_if_any_primary_would_evict(own):
    cluster = own(LocalCluster())
    ask(cluster.nodes[1], "CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "volatile-ttl")
    with pytest.raises(SojournError, match="noeviction, not volatile-ttl"):
        call(cluster.url, "PING")
