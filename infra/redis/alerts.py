"""The open alerts by closing time. Redis lists only their names; the rest is in trajectories and gaps."""

import asyncio

import numpy as np

from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.pages import IDENTITY, ROW, pages_around, read_heads, rows_through
from sojourn.infra.redis.partitions import GAP_NAME
from sojourn.models.core.arrays import Rows
from sojourn.models.core.results import Pairs
from sojourn.models.core.trajectories import CHECKIN


async def newest_alerts(store: Store, limit: int, user: int | None = None) -> Rows:
    """Rows of `GAP_NAME`, newest first."""
    partitions = await store.partitions()
    if user is None or not partitions:
        lists = [store.key(partition, "alerts").encode() for partition in partitions]
    else:
        lists = [store.user_key(await store.partition_of(user), "alerts", user)]
    found = await asyncio.gather(*(store.call("ZRANGE", key, 0, limit - 1, "REV") for key in lists))
    alerts = np.frombuffer(b"".join(name for names in found for name in names), GAP_NAME)
    return alerts[np.argsort(-alerts["time"], kind="stable")[:limit]]


async def pairs_closed_by(store: Store, partition: int, gaps: Rows) -> Pairs:
    """The two check-ins of each of these gaps, unless one has just been erased."""
    users = sorted({*gaps["user"].tolist()})
    rows_by_user = {}
    for user, (recent, archived) in zip(users, await read_heads(store, partition, users), strict=True):
        own = gaps[gaps["user"] == user]
        reaches_back = archived and own["time"].min() <= IDENTITY.unpack_from(recent)[0]
        pages = await pages_around(store, partition, user, own, recent) if reaches_back else []
        rows_by_user[user] = b"".join([*pages, recent])

    owners, ends = [], []
    for user, time, venue in gaps.tolist():
        rows = rows_by_user[user]
        end = rows_through(rows, (time, venue)) * ROW
        if end >= 2 * ROW and IDENTITY.unpack_from(rows, end - ROW) == (time, venue):
            owners.append(user)
            ends.append(rows[end - 2 * ROW : end])
    checkins = np.frombuffer(b"".join(ends), CHECKIN)
    return Pairs(np.array(owners, np.uint64), checkins[::2].copy(), checkins[1::2].copy())
