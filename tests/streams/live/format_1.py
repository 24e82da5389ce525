"""Writes `format_1.msgpack.zst`: Redis keys and by-user records, as format 1 stores them.

Run it as `python -m tests.streams.live.format_1`.
Once format 1 is released, never run this again: a later release must open the file as it is.
"""

import asyncio
import uuid
from pathlib import Path

import cramjam
import msgspec
import polars as pl
import redis

from sojourn.infra.kafka.batches import checkin_batches, friendship_batches
from sojourn.infra.reading import decode_checkins
from sojourn.infra.settings import EngineSettings, ServiceSettings
from tests.services.local import LocalRedis
from tests.streams.live.deployment import START, encode, wander
from tests.streams.live.direct import open_direct

PATH = Path(__file__).with_name("format_1.msgpack.zst")
STORED = wander(200, users=5) + [("regular", START + 7200 * n, f"v{n % 5}") for n in range(1100)]
QUEUED = [("regular", START + 3600, "v9"), ("u1", START + 10**7, "v2")]
STORED_FRIENDS, QUEUED_FRIENDS = ("u1", "u2"), ("u3", "regular")


def _befriend(user, friend):
    return list(friendship_batches(pl.DataFrame({"user_id": [user], "friend_id": [friend]}), 2))


async def _fill(settings, method):
    async with open_direct(settings, EngineSettings(method=method, all_gaps=True)) as direct:
        await direct.take(STORED)
        await direct.take_batches(_befriend(*STORED_FRIENDS))
        await direct.refit()


def _keys(url, method):
    prefix = f"test-{uuid.uuid4().hex[:8]}"
    asyncio.run(_fill(ServiceSettings(redis=url, prefix=prefix, partitions=2), method))
    with redis.from_url(url) as client:
        return {name.decode().removeprefix(prefix): client.dump(name) for name in client.keys(f"{prefix}:*")}


def read_fixture():
    return msgspec.msgpack.decode(cramjam.zstd.decompress(PATH.read_bytes()))


if __name__ == "__main__":
    queued = decode_checkins([encode(*checkin) for checkin in QUEUED], START + 10**8).valid
    with LocalRedis() as server:
        fixture = {method: _keys(server.url, method) for method in ("fused", "paper")}
    fixture["batches"] = [*checkin_batches(queued, START, 2), *_befriend(*QUEUED_FRIENDS)]
    PATH.write_bytes(cramjam.zstd.compress(msgspec.msgpack.encode(fixture), level=19))
