"""Check-ins as packed rows, grouped by user and ordered by (time, venue)."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Keys, Row, Rows, distinct, inner, kernel, starts_of
from sojourn.models.core.keys import number

CHECKIN = np.dtype(
    [
        ("time", "<i8"),  # seconds since 1970, UTC
        ("venue", "<u8"),
        ("lat_e7", "<i4"),
        ("lon_e7", "<i4"),
        ("offset", "<i2"),  # minutes from UTC to local time
        ("category", "<u2"),  # a hash of the category's name; 0 without one
        ("role", "u1"),
    ]
)

# No model reads further back than this many check-ins, so the cost of each one stays flat.
HISTORY = 512

HOUR = 3600
DAY = 24 * HOUR
WEEK = 7 * DAY
TIME_BITS = 33


class Trajectories(NamedTuple):
    """User `users[u]` made `checkins[starts[u]:starts[u + 1]]`. Users ascend by key."""

    users: Keys
    starts: Ints
    checkins: Rows

    def users_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def closing(self, rows: Ints) -> Ints:
        """Those of the rows that close a pair: all but each user's first."""
        return rows.compress(rows != self.starts[self.users_of(rows)])

    def last_times(self) -> Ints:
        return self.checkins["time"][self.starts[1:] - 1]

    def watermark(self) -> int:
        """The time that the feed has reached. A few users whose clocks run ahead cannot move it."""
        ahead = min(1 + len(self.users) // 200, (len(self.users) - 1) // 2)
        return int(np.sort(self.last_times())[-1 - ahead]) if len(self.users) else 0

    def keep(self, rows: Ints) -> "Trajectories":
        """Only these rows, which ascend. Users who have none left are dropped."""
        sizes = np.diff(np.searchsorted(rows, self.starts))
        return Trajectories(self.users[sizes > 0], starts_of(sizes[sizes > 0]), self.checkins.take(rows))


def no_trajectories() -> Trajectories:
    return Trajectories(np.empty(0, np.uint64), np.zeros(1, np.int64), np.empty(0, CHECKIN))


def collect(users: Keys, checkins: Rows) -> Trajectories:
    """Group check-ins, given in any order, into trajectories, and drop the repeats.

    A check-in's identity is (user, time, venue). Of repeats that differ in another field the
    least is kept, so the result never depends on the order of the input.
    """
    table, numbers = number(users)
    by_key = np.argsort(table.keys)
    moment = np.argsort(by_key)[numbers] << TIME_BITS | checkins["time"]
    order = np.argsort(moment)
    moment = moment[order]

    follows = np.flatnonzero(moment[1:] == moment[:-1]) + 1
    tied = distinct(np.concatenate([follows - 1, follows]))
    rivals = checkins.take(order[tied])
    fields = [rivals[name] for name in reversed(CHECKIN.names or ())]
    order[tied] = order[tied][np.lexsort([*fields, moment[tied]])]

    repeats = follows[checkins["venue"][order[follows]] == checkins["venue"][order[follows - 1]]]
    sizes = np.bincount(np.delete(moment, repeats) >> TIME_BITS, minlength=len(by_key))
    return Trajectories(table.keys[by_key], starts_of(sizes), checkins.take(np.delete(order, repeats)))


def merge(known: Trajectories, arrivals: Trajectories) -> tuple[Trajectories, Ints]:
    """Merge two sets of trajectories of the same users. Also returns the rows that are new."""
    checkins = np.empty(len(known.checkins) + len(arrivals.checkins), CHECKIN)
    starts = np.zeros_like(known.starts)
    added = np.empty(len(arrivals.checkins), np.int64)
    count = _merge(known, arrivals, Trajectories(known.users, starts, checkins), added)
    return Trajectories(known.users, starts, checkins[: starts[-1]]), added[:count]


@kernel
def _merge(known: Trajectories, arrivals: Trajectories, merged: Trajectories, added: Ints) -> int:
    row = count = 0
    for user in range(len(known.users)):
        old, new = known.starts[user], arrivals.starts[user]
        old_end, new_end = known.starts[user + 1], arrivals.starts[user + 1]
        while old < old_end or new < new_end:
            if new == new_end or (old < old_end and _precedes(known.checkins[old], arrivals.checkins[new])):
                merged.checkins[row] = known.checkins[old]
                old += 1
                row += 1
            elif old == old_end or _precedes(arrivals.checkins[new], known.checkins[old]):
                merged.checkins[row] = arrivals.checkins[new]
                added[count] = row
                count += 1
                new += 1
                row += 1
            else:
                new += 1
        merged.starts[user + 1] = row
    return count


@inner
def _precedes(first: Row, second: Row) -> bool:
    return bool(first.time < second.time or (first.time == second.time and first.venue < second.venue))


@inner
def local_time(checkin: Row) -> int:
    return int(checkin.time + 60 * checkin.offset)
