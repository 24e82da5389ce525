import polars as pl
from aiokafka import TopicPartition

from sojourn.streams.pipeline import backlog as module
from sojourn.streams.pipeline.backlog import Backlog, DecodedCheckins

FIRST, SECOND = TopicPartition("checkins", 0), TopicPartition("checkins", 1)


def checkins(times, backfill=False):
    return DecodedCheckins(pl.DataFrame({"time": list(times)}), 0.0, backfill)


def release(backlog, *unfinished):
    return [time for part in backlog.release(unfinished) for time in part.rows["time"]]


def test_nothing_passes_a_partition_that_has_yet_to_be_fetched():
    backlog = Backlog()
    backlog.add(FIRST, 70, checkins(range(0, 200, 2)))
    assert release(backlog, SECOND) == []
    backlog.add(SECOND, 0, checkins(range(1, 100, 2)))
    early = release(backlog, SECOND)
    assert early == sorted(early)
    assert 90 < len(early) <= 100
    assert backlog.first_offsets() == {FIRST: 70}
    assert sorted(early + release(backlog)) == sorted([*range(0, 200, 2), *range(1, 100, 2)])
    assert not backlog


def test_one_wrong_clock_neither_holds_its_partition_back_nor_hurries_it():
    backlog = Backlog()
    backlog.add(FIRST, 0, checkins([*range(20), 10**9, *range(20, 200), 0]))
    backlog.add(SECOND, 0, checkins(range(100)))
    assert 180 < len(release(backlog, SECOND)) < 210


def test_a_partition_that_gives_nothing_is_not_awaited_for_ever(monkeypatch):
    backlog = Backlog()
    backlog.add(FIRST, 0, checkins(range(10)))
    assert release(backlog, SECOND) == []
    monkeypatch.setattr(module, "_MAX_WAIT_SECONDS", 0)
    assert release(backlog, SECOND) == list(range(10))


def test_history_and_current_checkins_are_never_in_one_batch():
    backlog = Backlog()
    backlog.add(FIRST, 0, checkins([5]))
    backlog.add(SECOND, 0, checkins([1, 2], backfill=True))
    assert [(part.backfill, len(part.rows)) for part in backlog.release(())] == [(True, 2), (False, 1)]
