"""Plays check-ins and friendships into Kafka."""

import asyncio
import time
from collections.abc import Callable

import numpy as np
import polars as pl

from sojourn.infra.files import LoadedCheckins, Validated
from sojourn.infra.kafka.batches import BACKFILL_HEADER
from sojourn.infra.kafka.clients import Producer, open_producer
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.records import json_lines
from sojourn.infra.settings import FeedSettings, ServiceSettings

_BATCH_SIZE = 20_000


async def feed_trace(
    settings: ServiceSettings,
    reading: LoadedCheckins,
    friendships: Validated | None,
    feed: FeedSettings,
    advance: Callable[[int], None],
) -> int:
    """Rows that the reader rejected go to the rejected topic. Returns their number."""
    await ensure_topics(settings, [Topic.CHECKINS, Topic.FRIENDS, Topic.REJECTED])
    rejected = pl.concat([reading.rejected, friendships.rejected]) if friendships else reading.rejected
    async with open_producer(settings) as producer:
        await producer.send(Topic.REJECTED, 0, [None] * len(rejected), json_lines(rejected))
        for batch in friendships.valid.iter_slices(_BATCH_SIZE) if friendships else ():
            await producer.send_keyed(Topic.FRIENDS, batch["user_id"].to_list(), json_lines(batch))
        await _play(producer, reading.checkins.sort("time", maintain_order=True), feed, advance)
    return len(rejected)


def checkin_values(checkins: pl.DataFrame) -> list[bytes]:
    """Records for the check-ins topic, without the optional fields that none of them has."""
    stamps = pl.from_epoch("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ")
    unused = [cells.name for cells in checkins if cells.null_count() == len(cells) > 0]
    return json_lines(checkins.drop(unused).with_columns(stamps).rename({"time": "timestamp"}))


async def _play(
    producer: Producer, checkins: pl.DataFrame, feed: FeedSettings, advance: Callable[[int], None]
) -> None:
    times = checkins["time"].to_numpy()
    due = (times - times[:1]) / feed.speed if feed.speed else np.zeros(len(times))
    headers = [BACKFILL_HEADER] if feed.backfill else []
    began, sent = time.monotonic(), 0
    while sent < len(checkins):
        await asyncio.sleep(due[sent] - (time.monotonic() - began))
        ready = int(np.searchsorted(due, time.monotonic() - began, side="right"))
        batch = checkins[sent : min(ready, sent + _BATCH_SIZE)]
        await producer.send_keyed(Topic.CHECKINS, batch["user_id"].to_list(), checkin_values(batch), headers)
        sent += len(batch)
        advance(len(batch))
