"""Worker CPU for each check-in, beside Faust and Quix Streams; `feed`; and how two workers share."""

import argparse

from benchmarks.harness import ROOT, measure, peer_python, print_table, ratio, simulated
from benchmarks.live_setup import backfill, cpu_seconds, deployment, feed, refit_once, stop, wait_for_checkins
from sojourn.infra.files import read_checkins
from tests.services.waiting import wait_until

PEERS = ROOT / "benchmarks" / "peers"
FAUST = ("faust-streaming==0.15.3", "aiokafka==0.14.0", "redis[hiredis]")
QUIX = ("quixstreams==3.28.0",)
FAUST_EVENTS = 30_000  # it is slow, and its cost for each is steady


def redis_cpu_seconds(live):
    used = live.redis.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def one_worker(live, checkins, **settings):
    """CPU seconds for each check-in: the worker's, with its cache cold, and Redis's."""
    worker = live.start_worker(**settings).ready()
    before = cpu_seconds(worker), redis_cpu_seconds(live)
    feed(live, checkins)
    wait_for_checkins([worker], len(checkins))
    after = cpu_seconds(worker), redis_cpu_seconds(live)
    live.settle()
    stop(worker)
    return [(end - start) / len(checkins) for start, end in zip(before, after, strict=True)]


def two_workers(live, checkins):
    workers = [live.start_worker(), live.start_worker()]
    wait_until(
        lambda: all(one.healthy() and one.metric("sojourn_partitions") == 4 for one in workers), "shares"
    )
    before = list(map(cpu_seconds, workers))
    feed(live, checkins)
    wait_for_checkins(workers, len(checkins))
    rows = [
        (
            f"Worker {n}",
            int(one.metric("sojourn_checkins_total")),
            cpu_seconds(one) - start,
            one.metric("sojourn_cache_bytes") / 1e6,
        )
        for n, (one, start) in enumerate(zip(workers, before, strict=True), 1)
    ]
    for worker in workers:
        stop(worker)
    return rows


def peers(live, events):
    kafka, topic = live.settings.kafka, live.settings.topic("checkins")
    faust = [peer_python(*FAUST), PEERS / "faust_count.py", kafka, live.settings.redis, topic]
    quix = [peer_python(*QUIX), PEERS / "quix_count.py", kafka, topic]
    commands = [*faust, min(events, FAUST_EVENTS)], [*quix, events]
    return [measure(command).as_printed().seconds for command in commands]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=1_000_000)
    parser.add_argument("--trace", help="a file to use in place of simulated check-ins")
    arguments = parser.parse_args()
    checkins = read_checkins([arguments.trace or simulated(arguments.checkins)]).checkins.sort("time")
    twentieth = len(checkins) // 20
    history, timed = checkins[: 10 * twentieth], checkins[10 * twentieth : 17 * twentieth]
    every_gap, shared = checkins[17 * twentieth : 18 * twentieth], checkins[18 * twentieth :]

    with deployment() as (live, _, _):
        fed = backfill(live, history)
        stop(refit_once(live))
        ours, in_redis = one_worker(live, timed)
        all_gaps, all_gaps_in_redis = one_worker(live, every_gap, all_gaps=True)
        shares = two_workers(live, shared)
        faust, quix = peers(live, len(timed))

    print_table(
        f"One worker: {len(timed):,} check-ins on top of {len(history):,}",
        ["What", "Worker µs", "Redis µs", "Check-ins per CPU second", "Sojourn's speed"],
        [
            ("Sojourn, default settings", ours * 1e6, in_redis * 1e6, 1 / ours, ""),
            ("Sojourn, --all-gaps", all_gaps * 1e6, all_gaps_in_redis * 1e6, 1 / all_gaps, ""),
            ("Faust, counting in Redis", faust * 1e6, "", 1 / faust, ratio(faust, ours)),
            ("Quix Streams, counting", quix * 1e6, "", 1 / quix, ratio(quix, ours)),
        ],
    )
    print_table("Two workers", ["Who", "Check-ins", "CPU seconds", "Cache MB"], shares)
    print_table(
        "Feed",
        ["What", "Seconds", "Check-ins a second"],
        [(f"{len(history):,} check-ins", fed.seconds, len(history) / fed.seconds)],
    )


if __name__ == "__main__":
    main()
