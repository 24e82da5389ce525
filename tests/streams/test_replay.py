from functools import cache

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sojourn.infra.core.trace import build_trace
from sojourn.infra.records import finding_records, gap_ids
from sojourn.infra.settings import EngineSettings
from sojourn.simulation import simulate
from sojourn.streams.replay import Replay

WORLD = simulate(1500, users=25, venues=150)
pytestmark = pytest.mark.parametrize("method", ["fused", "paper"])


@cache
def said(method, size=None, checkins=None):
    """Every gap and its prediction, for the trace or for its first few check-ins."""
    trace = build_trace(WORLD.checkins()[:checkins], WORLD.friendships())
    replay = Replay(trace, EngineSettings(method=method, all_gaps=True))
    records = (
        finding_records(batch.findings, trace.users.of, trace.venues.of) for batch in replay.batches(size)
    )
    return pl.concat(gaps.hstack(found.select("venues", "unseen")) for gaps, found in records).to_dicts()


@settings(derandomize=True, deadline=None, max_examples=4)
@given(size=st.integers(3, 200))
def test_batch_size_changes_nothing(method, size):
    assert said(method, size) == said(method)


@pytest.mark.parametrize("checkins", [333, 1200])
def test_later_checkins_change_nothing_that_was_said(method, checkins):
    early = said(method, checkins=checkins)
    assert len(early) > checkins - 26
    assert early == said(method)[: len(early)]


def test_snapshots_follow_the_trace_as_it_grows(method):
    first, *later = dict.fromkeys(gap["model"] for gap in said(method))
    sizes = [int(name.split("-")[1]) for name in later]
    assert sizes == sorted(sizes)
    assert 1250 <= sizes[-1] < 1500
    assert first == f"{method}-default"


def test_a_venue_has_one_probability_and_it_is_no_higher_than_its_gaps(method):
    for gap in said(method):
        venues, unseen = (
            {v["venue_id"]: v["probability"] for v in gap[name]} for name in ("venues", "unseen")
        )
        if method == "paper":
            assert {*venues.values(), *unseen.values()} <= {None}
        else:
            assert all(unseen[venue] == venues[venue] for venue in unseen.keys() & venues.keys())
            assert [*venues.values()] == sorted(venues.values(), reverse=True)
            assert max(venues.values(), default=0) <= gap["probability"] + 1e-4


def test_the_alerts_are_the_same_however_much_is_emitted(method):
    trace = build_trace(WORLD.checkins(), WORLD.friendships())
    batches = Replay(trace, EngineSettings(method=method, top=1)).batches()
    alerts = pl.concat(gap_ids(batch.findings.pairs) for batch in batches).to_list()
    assert alerts == [gap["id"] for gap in said(method) if gap["alert"]]
