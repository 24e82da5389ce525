"""Trajectories in Redis: the recent check-ins in one string, and older ones in pages.

Every page, and the string if there is a page, holds one to two times `HISTORY` check-ins; only the
oldest page may hold fewer. So no check-in, however late, needs more than three pages.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sojourn.infra.redis.connection import Store
from sojourn.infra.redis.partitions import Edit, EditKind
from sojourn.models.core.arrays import Ints, Rows
from sojourn.models.core.trajectories import CHECKIN, HISTORY

ROW = CHECKIN.itemsize
# A page is named by its first check-in and its size. Big-endian, so that names sort as pages do.
PAGE_NAME = struct.Struct(">qQH")
IDENTITY = struct.Struct("<qQ")  # a row starts with its time and venue
_PAGES_AT_ONCE = 64


class Head(NamedTuple):
    recent: bytes
    archived: int  # rows in pages


async def read_recent(store: Store, partition: int, users: Sequence[int]) -> list[bytes]:
    return [rows or b"" for rows in await store.call("MGET", *store.user_keys(partition, ["recent"], users))]


async def read_heads(store: Store, partition: int, users: Sequence[int]) -> list[Head]:
    found = await store.call("MGET", *store.user_keys(partition, ("recent", "archive"), users))
    return [Head(rows or b"", int(count or 0)) for rows, count in zip(found[::2], found[1::2], strict=True)]


async def page_names(store: Store, partition: int, user: int) -> list[bytes]:
    return sorted(await store.call("HKEYS", store.user_key(partition, "pages", user)))


async def read_pages(store: Store, partition: int, user: int, names: Sequence[bytes]) -> list[bytes]:
    """Leaves out a page that another writer has just replaced; a commit would then be refused."""
    key = store.user_key(partition, "pages", user)
    return [
        rows
        for start in range(0, len(names), _PAGES_AT_ONCE)
        for rows in await store.call("HMGET", key, *names[start : start + _PAGES_AT_ONCE])
        if rows
    ]


async def read_whole(store: Store, partition: int, user: int, recent: bytes) -> bytes:
    """The trajectory that ended with `recent`, though a worker may have moved rows into pages since."""
    pages: dict[bytes, bytes] = {}
    while True:
        names = await page_names(store, partition, user)
        found = await read_pages(store, partition, user, [name for name in names if name not in pages])
        pages |= {_name(page): page for page in found}
        if pages.keys() >= set(names):
            break
    archived = b"".join(pages[name] for name in names)
    moved = rows_through(recent, IDENTITY.unpack_from(archived, -ROW)) if archived else 0
    return archived + recent[moved * ROW :]


def rows_through(rows: bytes, identity: tuple[float, float]) -> int:
    """How many of these rows come no later than this time and venue."""
    return bisect_right(range(0, len(rows), ROW), identity, key=lambda at: IDENTITY.unpack_from(rows, at))


async def pages_around(store: Store, partition: int, user: int, arrivals: Rows, recent: bytes) -> list[bytes]:
    """The page that each arrival falls in, with the one before it and the one after."""
    names = await page_names(store, partition, user)
    firsts = [PAGE_NAME.unpack(name)[:2] for name in names] + [IDENTITY.unpack_from(recent)]
    hit = {bisect_right(firsts, arrival) - 1 for arrival in arrivals[["time", "venue"]].tolist()}
    wanted = {page + step for page in hit for step in (-1, 0, 1)}
    return await read_pages(
        store, partition, user, [name for page, name in enumerate(names) if page in wanted]
    )


def rewrite(user: int, pages: Sequence[bytes], merged: Rows, added: Ints) -> tuple[list[Edit], bytes]:
    """The edits that turn `pages`, the recent string last, into `merged`; and the new recent string."""
    known_before = added - np.arange(len(added))
    seams = np.cumsum([len(page) // ROW for page in pages[:-1]], dtype=np.int64)
    bounds = [0, *(seams + np.searchsorted(known_before, seams, side="right")).tolist(), len(merged)]
    *grown, recent = (merged[start:end].tobytes() for start, end in pairwise(bounds))
    *new_pages, recent = _paginate(recent)

    edits = [(EditKind.SET_RECENT, user, recent)] if recent != pages[-1] else []
    for old, new in zip(pages[:-1], grown, strict=True):
        if len(new) > len(old):
            edits.append((EditKind.DROP_PAGE, user, _name(old)))
            new_pages += _paginate(new)
    if new_pages:
        edits += [(EditKind.PUT_PAGE, user, _name(page) + page) for page in new_pages]
        archived = len(added) - (len(recent) - len(pages[-1])) // ROW
        edits.append((EditKind.COUNT_ARCHIVED, user, b"%d" % archived))
    return edits, recent


def _paginate(rows: bytes) -> Iterator[bytes]:
    size = HISTORY * ROW
    cuts = range(size, len(rows) - size + 1, size)
    return (rows[start:end] for start, end in pairwise([0, *cuts, len(rows)]))


def _name(page: bytes) -> bytes:
    return PAGE_NAME.pack(*IDENTITY.unpack_from(page), len(page) // ROW)
