"""From a check-in's producer to its alert's consumer, at a steady rate, with and without refits."""

import argparse
import asyncio
import gc
import time
from datetime import datetime

import msgspec
import numpy as np
from aiokafka import TopicPartition

from benchmarks.harness import print_table, simulated
from benchmarks.live_setup import NEVER, backfill, deployment, refit_once, stop
from sojourn.infra.files import read_checkins
from sojourn.infra.kafka.clients import open_consumer, open_producer
from sojourn.infra.kafka.topics import DEFAULT_PARTITIONS, Topic
from sojourn.streams.feed import checkin_values

TICK_SECONDS = 0.005


async def play(producer, checkins, rate):
    """Returns when each check-in was due, so that a delay in sending counts as latency too."""
    users, values = checkins["user_id"].to_list(), checkin_values(checkins)
    names = list(checkins.select("user_id", "time").iter_rows())
    gc.freeze()
    due = time.perf_counter() + np.arange(len(values)) / rate
    sent = 0
    while sent < len(values):
        ready = int(np.searchsorted(due, time.perf_counter()))
        sending = producer.send_keyed(Topic.CHECKINS, users[sent:ready], values[sent:ready])
        await asyncio.gather(sending, asyncio.sleep(TICK_SECONDS))
        sent = ready
    return names, due


async def latencies_ms(live, checkins, rate):
    heard = []

    async def listen():
        while True:
            fetched = await consumer.getmany(timeout_ms=1000)
            heard.extend(
                (time.perf_counter(), record.value) for share in fetched.values() for record in share
            )

    async with open_producer(live.settings) as producer, open_consumer(live.settings) as consumer:
        consumer.assign(
            [TopicPartition(live.settings.topic(Topic.GAPS), n) for n in range(DEFAULT_PARTITIONS)]
        )
        await consumer.seek_to_end()
        listening = asyncio.create_task(listen())
        due = dict(zip(*await play(producer, checkins, rate), strict=True))
        await asyncio.to_thread(live.settle)
        listening.cancel()

    gaps = [(moment, msgspec.json.decode(value)) for moment, value in heard]
    closed = [
        (at, (gap["user_id"], datetime.fromisoformat(gap["to"]["timestamp"]).timestamp())) for at, gap in gaps
    ]
    return [1000 * (moment - due[name]) for moment, name in closed if name in due]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkins", type=int, default=500_000, help="of history")
    parser.add_argument("--rate", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    timed, warm_up = arguments.rate * arguments.seconds, arguments.rate * 2
    checkins = read_checkins([simulated(arguments.checkins + 2 * (warm_up + timed))]).checkins.sort("time")
    phases = checkins[arguments.checkins :].iter_slices(warm_up + timed)

    rows = []
    with deployment() as (live, _, _):
        backfill(live, checkins[: arguments.checkins])
        stop(refit_once(live))
        for (label, pause), phase in zip(
            [("No refit", NEVER), ("Refits back to back", 0.01)], phases, strict=True
        ):
            worker = live.start_worker(refit_seconds=pause).ready()
            asyncio.run(latencies_ms(live, phase[:warm_up], arguments.rate))
            measured = asyncio.run(latencies_ms(live, phase[warm_up:], arguments.rate))
            refits = int(worker.metric("sojourn_refits_total", outcome="published"))
            rows.append((label, len(measured), refits, *np.percentile(measured, [50, 99, 100])))
            stop(worker)
    title = f"Check-in to alert at {arguments.rate:,} a second, on {arguments.checkins:,} of history"
    print_table(
        title, ["When", "Alerts", "Refits ended", "Median ms", "99th percentile ms", "Worst ms"], rows
    )


if __name__ == "__main__":
    main()
