from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.infra.settings import EngineSettings
from sojourn.models.core.arrays import starts_of
from sojourn.models.core.trajectories import CHECKIN, Trajectories, collect
from sojourn.streams.engine import step
from sojourn.streams.snapshot import first_snapshot

USERS = np.array([1, 2, 3], np.uint64)
checkins = st.lists(st.tuples(st.integers(1, 3), st.integers(0, 12), st.integers(1, 3)), max_size=25)


def trajectories_of(rows):
    """Rows are (user, time, venue). Every user is present, as the engine asks."""
    packed = np.zeros(len(rows), CHECKIN)
    users, packed["time"], packed["venue"] = np.array(rows, np.uint64).reshape(-1, 3).T
    collected = collect(np.ascontiguousarray(users), packed)
    sizes = [len({row for row in rows if row[0] == user}) for user in USERS]
    return Trajectories(USERS, starts_of(np.array(sizes)), collected.checkins)


def consecutive(rows):
    return {pair for pair in pairwise(sorted(set(rows))) if pair[0][0] == pair[1][0]}


def listed(pairs):
    ends = (end[["time", "venue"]].tolist() for end in (pairs.opening, pairs.closing))
    return sorted(((user, *a), (user, *b)) for user, a, b in zip(pairs.user.tolist(), *ends, strict=True))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(checkins, checkins)
def test_a_step_joins_and_splits_exactly_the_pairs_that_change(known, arrivals):
    every_gap = EngineSettings(all_gaps=True)
    done = step(trajectories_of(known), trajectories_of(arrivals), first_snapshot("fused"), every_gap)
    before, after = consecutive(known), consecutive(known + arrivals)

    merged = done.trajectories.checkins[["time", "venue"]].tolist()
    assert merged == [row[1:] for row in sorted(set(known + arrivals))]
    assert len(done.added) == len(set(arrivals) - set(known))
    assert listed(done.results.pairs) == sorted(after - before)
    assert listed(done.split) == sorted(before - after)
