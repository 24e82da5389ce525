import json
import random
import subprocess

import polars as pl
import pytest
import redis

from sojourn.infra.files import read_checkins
from sojourn.infra.kafka.topics import Topic
from sojourn.simulation import simulate
from sojourn.streams.feed import checkin_values
from tests.services.local import LocalRedis, free_port, program
from tests.services.waiting import wait_until
from tests.streams.live.verifier import FLAWLESS, open_gaps


def three_node_cluster(own):
    nodes = [own(LocalRedis("--cluster-enabled", "yes", "--cluster-port", free_port())) for _ in range(3)]
    addresses = [f"127.0.0.1:{node.port}" for node in nodes]
    create = [program("redis-cli"), "--cluster", "create", *addresses, "--cluster-yes"]
    subprocess.run(create, check=True, capture_output=True)
    for node in nodes:
        client = redis.from_url(node.url)
        wait_until(
            lambda client=client: client.cluster("info")["cluster_state"] == "ok", "the cluster to form"
        )
    return nodes


@pytest.mark.parametrize(
    ("trace", "store"),
    [
        ("simulated", "one server"),
        pytest.param("Paris", "three-node cluster", marks=[pytest.mark.slow, pytest.mark.real_data]),
    ],
)
def test_a_feed_unkeyed_and_out_of_order_leaves_the_gaps_of_replay(
    trace, store, services, own, deploy, tmp_path, request
):
    if trace == "Paris":
        path = request.getfixturevalue("real_data")("data/gowalla_snap_paris/checkins.csv.gz")
    else:
        path = tmp_path / "simulated.csv"
        simulate(15_000).checkins().write_csv(path)
    nodes = three_node_cluster(own) if store == "three-node cluster" else []
    live = deploy(services._replace(redis=nodes[0].url) if nodes else services, refit_seconds=1, partitions=8)
    if nodes:
        live.redis = redis.RedisCluster.from_url(nodes[0].url)
    checkins = read_checkins([path]).checkins.sort("time")
    live.sent = checkins.select("user_id", "time", "venue_id").rows()
    chance = random.Random(0)
    late = pl.Series([chance.random() < 0.05 for _ in live.sent])

    def homes_count(checkins):
        distinct = checkins.n_unique(["user_id", "time", "venue_id"])
        homes = live.homes()
        return sum(home["checkins"] for home in homes.values()) == distinct and homes

    live.produce(Topic.CHECKINS, checkin_values(checkins.filter(~late)))
    worker = live.start_worker().ready()
    first_homes = wait_until(lambda: homes_count(checkins.filter(~late)), "homes", seconds=300)
    live.settle()
    open_before = open_gaps(live.values(Topic.GAPS))

    live.produce(Topic.CHECKINS, checkin_values(checkins.filter(late)))
    assert live.verdict() == FLAWLESS
    open_after = open_gaps(live.values(Topic.GAPS))
    assert len(open_before.keys() - open_after.keys()) > 500

    assert live.run("replay", path, "--out", tmp_path / "replay").returncode == 0
    replayed = (tmp_path / "replay/gaps.jsonl").read_text().splitlines()
    assert open_after.keys() == {json.loads(line)["id"] for line in replayed}

    homes = wait_until(lambda: homes_count(checkins), "updated homes")
    assert homes.keys() == set(checkins["user_id"])
    assert homes != first_homes
    worker.wait_for_log(r"(?s)(serving fused-\d.*){2}")
    assert all(redis.from_url(node.url).dbsize() for node in nodes)
