"""Trajectories in Redis: the recent check-ins in one string, and older ones in pages.

Every page, and the string if there is a page, holds one to two times `HISTORY` check-ins; only the
oldest page may hold fewer. So no check-in, however late, needs more than three pages.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from sojourn.infra.store.connection import Store
from sojourn.infra.store.partitions import Edit
from sojourn.models.arrays import Ints, Rows
from sojourn.models.trajectories import CHECKIN, HISTORY

ROW = CHECKIN.itemsize
# A page is named by its first check-in and its size. Big-endian, so that names sort as pages do.
PAGE_NAME = struct.Struct(">qQH")
_IDENTITY = struct.Struct("<qQ")


async def read_recent(store: Store, partition: int, users: Sequence[int]) -> list[bytes]:
    found = await store.call("MGET", *(store.user_key(partition, "recent", user) for user in users))
    return [rows or b"" for rows in found]


async def page_names(store: Store, partition: int, user: int) -> list[bytes]:
    return sorted(await store.call("HKEYS", store.user_key(partition, "archive", user)))


async def read_pages(store: Store, partition: int, user: int, names: Sequence[bytes]) -> list[bytes]:
    """Leaves out a page that another writer has just replaced; a commit would then be refused."""
    found = await store.call("HMGET", store.user_key(partition, "archive", user), *names) if names else []
    return [rows for rows in found if rows]


async def pages_around(store: Store, partition: int, user: int, arrivals: Rows, recent: bytes) -> list[bytes]:
    """The page that each arrival falls in, with the one before it and the one after."""
    names = await page_names(store, partition, user)
    firsts = [PAGE_NAME.unpack(name)[:2] for name in names] + [_IDENTITY.unpack_from(recent)]
    hit = {bisect_right(firsts, arrival) - 1 for arrival in arrivals[["time", "venue"]].tolist()}
    wanted = {page + step for page in hit for step in (-1, 0, 1)}
    return await read_pages(
        store, partition, user, [name for page, name in enumerate(names) if page in wanted]
    )


def rewrite(user: int, pages: Sequence[bytes], merged: Rows, added: Ints) -> tuple[list[bytes], bytes]:
    """The edits that turn `pages`, the recent string last, into `merged`; and the new recent string."""
    known_before = added - np.arange(len(added))
    seams = np.cumsum([len(page) // ROW for page in pages[:-1]], dtype=np.int64)
    bounds = [0, *(seams + np.searchsorted(known_before, seams, side="right")).tolist(), len(merged)]
    *grown, recent = (merged[start:end].tobytes() for start, end in pairwise(bounds))
    *new_pages, recent = _paginate(recent)

    edits = [Edit.SET_RECENT.of(user, recent)] if recent != pages[-1] else []
    for old, new in zip(pages[:-1], grown, strict=True):
        if len(new) > len(old):
            edits.append(Edit.DROP_PAGE.of(user, _name(old)))
            new_pages += _paginate(new)
    return edits + [Edit.PUT_PAGE.of(user, _name(page) + page) for page in new_pages], recent


def _paginate(rows: bytes) -> Iterator[bytes]:
    size = HISTORY * ROW
    cuts = range(size, len(rows) - size + 1, size)
    return (rows[start:end] for start, end in pairwise([0, *cuts, len(rows)]))


def _name(page: bytes) -> bytes:
    return PAGE_NAME.pack(*_IDENTITY.unpack_from(page), len(page) // ROW)
