"""A large store: one refit, Redis's memory, and a worker's restart. By default it is as large as Gowalla."""

import argparse
import time

from benchmarks.harness import GOWALLA, print_table, simulated
from benchmarks.live_setup import NEVER, backfill, deployment, feed, refit_once, stop, wait_for_checkins
from sojourn.infra.files import read_checkins

HELD_BACK = 1000


def used_memory(live):
    live.redis.client_kill_filter(_type="normal")  # their buffers are not the store's
    return live.redis.info("memory")["used_memory"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=1.0, help="of Gowalla's check-ins, users and venues")
    share = parser.parse_args().share
    path = simulated(**{name: round(size * share) for name, size in GOWALLA.items()})
    checkins = read_checkins([path]).checkins.sort("time")
    stored = len(checkins) - HELD_BACK

    with deployment() as (live, _, _):
        empty = used_memory(live)
        backfill(live, checkins[:stored], "--friends", path.with_name("friends.csv"))
        state = used_memory(live) - empty
        worker = refit_once(live)
        refit_seconds = worker.metric("sojourn_refit_seconds")
        stop(worker)
        whole = used_memory(live) - empty

        feed(live, checkins[stored:])
        began = time.perf_counter()
        worker = live.start_worker(refit_seconds=NEVER)
        wait_for_checkins([worker], HELD_BACK)
        restart_seconds = time.perf_counter() - began
        resident = worker.metric("process_resident_memory_bytes")

    rows = [
        ("One refit, from reading Redis to the homes, s", refit_seconds),
        ("Redis memory for each check-in, without the snapshot and homes, B", state / stored),
        ("The same with them, B", whole / stored),
        ("Restart, until check-ins are processed again, s", restart_seconds),
        ("The worker's memory after it, MB", resident / 1e6),
    ]
    print_table(f"{stored:,} check-ins stored", ["What", "Figure"], rows)


if __name__ == "__main__":
    main()
