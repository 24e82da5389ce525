"""Checks Redis and the output topics against the check-ins that were sent.

It knows only what docs/storage.md says, and imports nothing of Sojourn's.
"""

import json
import struct
from collections import Counter, defaultdict
from datetime import datetime
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from xxhash import xxh3_64_intdigest


class State(NamedTuple):
    """Users and venues are keys, and a check-in is (time, venue)."""

    trajectories: dict
    visits: Counter  # by (venue, user)
    venues: Counter  # by (venue, "checkins" or "visitors")
    gaps: set  # of (user, closing check-in)
    checkins: int


class Verdict(NamedTuple):
    lost: int = 0
    twice: int = 0
    disordered: int = 0
    outputs_missing: int = 0
    outputs_stale: int = 0  # open gaps that a check-in has split
    outputs_unstored: int = 0  # true gaps that were told and that Redis does not hold


FLAWLESS = Verdict()


@cache
def key(text):
    return xxh3_64_intdigest(text.encode())


def expected_state(sent):
    """`sent` holds (user id, seconds, venue id), in any order and with any repeats."""
    distinct = defaultdict(set)
    for user, time, venue in sent:
        distinct[key(user)].add((time, key(venue)))
    trajectories = {user: sorted(checkins) for user, checkins in distinct.items()}
    visits = Counter((venue, user) for user, checkins in trajectories.items() for _, venue in checkins)
    venues = Counter()
    for (venue, _), count in visits.items():
        venues.update({(venue, "checkins"): count, (venue, "visitors"): 1})
    return State(
        trajectories,
        visits,
        venues,
        {(user, closing) for user, checkins in trajectories.items() for closing in checkins[1:]},
        sum(map(len, trajectories.values())),
    )


def stored_state(redis, prefix):
    names = defaultdict(list)
    for name in redis.scan_iter(f"{prefix}:*", count=10_000):
        names[name.split(b":")[2].decode()].append(name)

    def read(command, kind):
        pipeline = redis.pipeline(transaction=False)
        for name in names[kind]:
            getattr(pipeline, command)(name)
        return zip(names[kind], pipeline.execute(), strict=True)

    def user_in(name):
        return int(name[-16:], 16)

    visits, venues = Counter(), Counter()
    for _, bucket in read("hgetall", "visits"):
        visits.update({struct.unpack("<QQ", field): int(count) for field, count in bucket.items()})
    for _, bucket in read("hgetall", "venues"):
        for field, value in bucket.items():
            venue, checkins, visitors = struct.unpack_from("<QII", field + value)
            venues.update({(venue, "checkins"): checkins, (venue, "visitors"): visitors})

    packed = {
        user_in(name): b"".join(map(pages.get, sorted(pages))) for name, pages in read("hgetall", "pages")
    }
    packed |= {user_in(name): packed.get(user_in(name), b"") + rows for name, rows in read("get", "recent")}
    return State(
        {user: list(struct.iter_unpack("<qQ13x", rows)) for user, rows in packed.items()},
        visits,
        venues,
        {(user_in(name), struct.unpack("<qQ", gap)) for name, gaps in read("hkeys", "gaps") for gap in gaps},
        sum(int(state.get(b"checkins", 0)) for _, state in read("hgetall", "state")),
    )


def open_gaps(gap_values):
    """By id. A retraction is final, whatever is repeated after it."""
    gaps = [json.loads(value) for value in gap_values]
    retracted = {gap["id"] for gap in gaps if gap["status"] == "retracted"}
    return {gap["id"]: gap for gap in gaps if gap["id"] not in retracted}


def verify(sent, stored, gap_values, prediction_values, all_gaps):
    expected = expected_state(sent)
    lost, twice = max(expected.checkins - stored.checkins, 0), max(stored.checkins - expected.checkins, 0)
    rows = [
        Counter((user, *checkin) for user, checkins in state.trajectories.items() for checkin in checkins)
        for state in (expected, stored)
    ]
    for wanted, found in (rows, (expected.visits, stored.visits), (expected.venues, stored.venues)):
        lost, twice = max(lost, (wanted - found).total()), max(twice, (found - wanted).total())

    pairs = {(user, b): a for user, checkins in expected.trajectories.items() for a, b in pairwise(checkins)}
    due = {(*gap, pairs.get(gap)) for gap in (expected.gaps if all_gaps else stored.gaps)}
    gaps = open_gaps(gap_values)
    told = {(key(gap["user_id"]), _checkin(gap["to"]), _checkin(gap["from"])) for gap in gaps.values()}
    split = {gap for gap in told if pairs.get(gap[:2]) != gap[2]}
    predicted = {json.loads(value)["gap_id"] for value in prediction_values}
    return Verdict(
        lost,
        twice,
        disordered=sum(checkins != sorted(checkins) for checkins in stored.trajectories.values()),
        outputs_missing=len(due - told) + len(gaps.keys() - predicted),
        outputs_stale=len(split) + len(stored.gaps - expected.gaps),
        outputs_unstored=len(told - due - split),
    )


def _checkin(end):
    return int(datetime.fromisoformat(end["timestamp"]).timestamp()), key(end["venue_id"])
