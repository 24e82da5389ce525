"""Three workers under random faults, then an independent count of what was lost or counted twice."""

import argparse
import random
import signal
import sys
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle, islice

import numpy as np
from redis import RedisError

from benchmarks.harness import print_table, simulated
from benchmarks.live_setup import deployment
from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.reading import read_checkins
from sojourn.streams.live.feed import checkin_values
from tests.services.waiting import wait_until
from tests.streams.live.verifier import FLAWLESS

SESSION_SECONDS = 2
LATE_SHARE, REPEATED_SHARE = 0.02, 0.02

FAULTS = [
    "kill_a_worker",
    "terminate_a_worker",
    "freeze_a_worker",
    "restart_redis_behind",
    "fill_redis",
    "restart_kafka",
]


class Chaos:
    def __init__(self, live, kafka, redis, planted, chance):
        self._live, self._kafka, self._redis = live, kafka, redis
        self._planted, self._chance = planted, chance
        self._workers = [live.start_worker(planted) for _ in range(3)]

    def recover(self):
        """Fails if a worker has stopped by itself."""
        for worker in self._workers:
            worker.ready()

    def kill_a_worker(self):
        self._replace(signal.SIGKILL)

    def terminate_a_worker(self):
        self._replace(signal.SIGTERM)

    def freeze_a_worker(self):
        frozen = self._chance.choice(self._workers)
        frozen.signal(signal.SIGSTOP)
        time.sleep(3 * SESSION_SECONDS)
        frozen.signal(signal.SIGCONT)

    def restart_redis_behind(self):
        self._live.redis.save()
        time.sleep(self._chance.uniform(0.2, 1))
        self._redis.kill()
        self._redis.start()
        self._wait_for(self._live.redis.ping)

    def fill_redis(self):
        self._live.redis.config_set("maxmemory", 1)
        time.sleep(2)
        self._live.redis.config_set("maxmemory", 0)

    def restart_kafka(self):
        self._kafka.kill()
        self._kafka.start()
        self._wait_for(self._live.status)

    def _replace(self, number):
        slot = self._chance.randrange(len(self._workers))
        self._workers[slot].signal(number)
        self._workers[slot].process.wait()
        self._workers[slot] = self._live.start_worker(self._planted)

    def _wait_for(self, answer):
        def answers():
            with suppress(RedisError, SojournError):
                return answer()

        wait_until(answers, "the server to be back")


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
    parser.add_argument("--faults", type=int, default=24)
    parser.add_argument("--kinds", nargs="+", choices=FAULTS, default=FAULTS, help="of fault")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without-offset-check", action="store_true", help="to see the verifier fail")
    arguments = parser.parse_args()
    checkins = disorder(read_checkins([simulated(arguments.checkins)]).checkins.sort("time"), arguments.seed)
    chance = random.Random(arguments.seed)
    faults = chance.sample(list(islice(cycle(arguments.kinds), arguments.faults)), arguments.faults)
    planted = "drop_the_offset_check" if arguments.without_offset_check else None

    with deployment(session_seconds=SESSION_SECONDS, refit_seconds=20) as (live, kafka, redis):
        chaos = Chaos(live, kafka, redis, planted, chance)
        for fault, part in zip(faults, np.array_split(np.arange(len(checkins)), len(faults)), strict=True):
            chaos.recover()
            live.produce(Topic.CHECKINS, checkin_values(checkins[part]))
            print(fault.replace("_", " "), file=sys.stderr)
            getattr(chaos, fault)()
        live.sent = checkins.select("user_id", "time", "venue_id").rows()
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
