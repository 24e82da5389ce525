import asyncio
import json
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sojourn.cli.main import main
from sojourn.infra.kafka.tail import tail_topic
from sojourn.infra.kafka.topics import Topic
from tests.services.waiting import wait_until
from tests.streams.live.verifier import key

CSV = """user_id,timestamp,lat,lon,venue_id,category
ann,2020-03-01T12:00:00Z,48.86,2.34,office,
ann,2020-03-01T08:00:00Z,48.85,2.35,flat,Home
bob,2020-03-01T09:00:00Z,48.85,2.36,cafe,Coffee Shop
bob,2020-03-01T10:00:00Z,north,2.36,cafe,
"""


def test_a_file_goes_in_by_feed_and_shows_in_tail_and_status(live, tmp_path):
    (tmp_path / "checkins.csv").write_text(CSV)
    (tmp_path / "friends.csv").write_text("user_id,friend_id\nann,bob\n")
    assert "no worker has run" in live.run("status").stderr
    assert f"no topic {live.prefix}.gaps" in live.run("tail", "gaps", "--exit").stderr
    live.start_worker()

    began = time.monotonic()
    fed = live.run("feed", tmp_path / "checkins.csv", "--friends", tmp_path / "friends.csv", "--speed", 7200)
    assert time.monotonic() - began >= 2  # four hours of check-ins
    sent, columns, rejected = fed.stdout.splitlines()
    assert sent == "Sent 3 check-ins and 1 friendship."
    assert columns == "Columns: user_id, timestamp, venue_id, lat, lon, category; encoding utf-8"
    assert rejected.startswith("Rejected 1 row:")
    live.settle()

    [gap] = map(json.loads, live.run("tail", "gaps", "--exit").stdout.splitlines())
    assert (gap["user_id"], gap["from"]["venue_id"], gap["to"]["venue_id"]) == ("ann", "flat", "office")
    assert "checkins.csv:5" in live.run("tail", f"{live.prefix}.rejected", "--exit").stdout
    assert live.redis.keys(f"{live.prefix}:*:friends:{key('ann') % 4096}")
    status = json.loads(live.run("status", "--json").stdout)
    assert (
        status.items() >= {"workers": 1, "checkins": 3, "users": 2, "rejected": 1, "snapshot": None}.items()
    )


def test_tail_waits_for_a_topic_that_is_not_there_yet(live, caplog):
    async def first_line():
        return await anext(x async for x in tail_topic(live.settings, "gaps", new=False, follow=True) if x)

    with ThreadPoolExecutor() as pool:
        line = pool.submit(asyncio.run, asyncio.wait_for(first_line(), 60))
        wait_until(lambda: "no topic" in caplog.text, "tail to say that it waits")
        live.produce(Topic.GAPS, [b"{}"])
        assert line.result() == b"{}\n"


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("status --redis {redis}?ssl_ca_certs=ca.pem", "--redis"),
        ("status --redis {redis}/rest-of-a-password@127.0.0.1", "--redis"),
        ("status --kafka 127.0.0.1:90920", "--kafka"),
        ("tail gaps --exit --topic-days inf", "--topic-days"),
        ("worker --retention-days inf", "--retention-days"),
        ("forget Jos\udce9", "USER"),
        ("forget ''", "USER"),
    ],
)
def test_a_mistaken_argument_gives_one_line_that_names_it(live, monkeypatch, capsys, command, named):
    for name, value in live.environment().items():
        monkeypatch.setenv(name, value)
    assert main(shlex.split(command.format(redis=live.settings.redis))) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"sojourn: {named}: ")
