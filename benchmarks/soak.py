"""Three workers under random faults, then an independent count of what was lost or counted twice."""

import argparse
import random
import signal
import sys
import tempfile
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.faults import FAULTS, SESSION_SECONDS, Chaos
from benchmarks.harness import print_table, simulated
from sojourn.infra.files import read_checkins
from sojourn.infra.kafka.topics import Topic
from sojourn.streams.feed import checkin_values
from tests.services import Services
from tests.services.kafka_cluster import LocalKafkaCluster
from tests.services.redis_failover import LocalReplicatedCluster
from tests.streams.live.deployment import Deployment
from tests.streams.live.verifier import FLAWLESS

LATE_SHARE, REPEATED_SHARE = 0.02, 0.02


def disorder(checkins, seed):
    """Some check-ins come late, and some come twice."""
    chance = np.random.default_rng(seed)
    rows = np.arange(len(checkins))
    rows = np.append(rows, rows[chance.random(len(rows)) < REPEATED_SHARE])
    late = (chance.random(len(rows)) < LATE_SHARE) | (np.arange(len(rows)) >= len(checkins))
    return checkins[rows[np.argsort(rows + late * chance.exponential(len(rows) / 20, len(rows)))]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=1_000_000)
    parser.add_argument("--faults", type=int, default=3 * len(FAULTS))
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, default=FAULTS, help="of fault")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without-offset-check", action="store_true", help="to see the verifier fail")
    arguments = parser.parse_args()
    checkins = disorder(read_checkins([simulated(arguments.checkins)]).checkins.sort("time"), arguments.seed)
    chance = random.Random(arguments.seed)
    faults = chance.sample(list(islice(cycle(arguments.kinds), arguments.faults)), arguments.faults)
    planted = "drop_the_offset_check" if arguments.without_offset_check else None

    settings = {"session_seconds": SESSION_SECONDS, "refit_seconds": 20}
    with (
        LocalKafkaCluster() as kafka,
        LocalReplicatedCluster() as redis,
        tempfile.TemporaryDirectory() as folder,
        Deployment(Services(kafka.address, redis.url), "soak", Path(folder), **settings) as live,
    ):
        chaos = Chaos(live, kafka, redis, planted, chance)
        for fault, part in zip(faults, np.array_split(np.arange(len(checkins)), len(faults)), strict=True):
            chaos.recover()
            live.produce(Topic.CHECKINS, checkin_values(checkins[part]))
            print(fault.replace("_", " "), file=sys.stderr)
            getattr(chaos, fault)()
        live.sent = checkins.select("user_id", "time", "venue_id").rows()
        live.redis = redis.client()
        verdict = live.verdict()
        expected_ends = (None, 0, -signal.SIGKILL, -signal.SIGTERM)
        crashed = [one.log() for one in live.workers if one.process.poll() not in expected_ends]

    rows = [(f"Fault: {name.replace('_', ' ')}", count) for name, count in sorted(Counter(faults).items())]
    rows += [(name.replace("_", " ").capitalize(), count) for name, count in verdict._asdict().items()]
    rows += [("Workers that stopped by themselves", len(crashed))]
    print_table(f"Soak: {arguments.checkins:,} check-ins through three workers", ["What", "Count"], rows)
    if verdict != FLAWLESS or crashed:
        sys.exit("".join(crashed) + "the soak failed")


if __name__ == "__main__":
    main()
