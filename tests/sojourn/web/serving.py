"""A running `sojourn serve`, and a worker behind it."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import httpx

from sojourn.infra.kafka.topics import DEFAULT_PARTITIONS
from tests.services.waiting import wait_until

START = 1_700_000_000
BEGINNING = ".".join("0" * DEFAULT_PARTITIONS)  # as an event id
MARKUP = '</script><img src=x onerror="document.title=1"><b>$data'


class Site(NamedTuple):
    link: str  # as printed, with the token
    client: httpx.Client
    process: subprocess.Popen

    @property
    def address(self):
        return self.link.partition("#")[0]

    def get(self, path, **query):
        return self.client.get(path, params=query).raise_for_status().json()

    def add(self, checkins):
        """Post one user's check-ins, and wait until a worker has stored them."""
        self.client.post("/v1/checkins", json=checkins).raise_for_status()
        last = checkins[-1]
        query = {"user_id": last["user_id"], "limit": 10}
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(last["timestamp"]))

        def stored():
            items = self.client.get("/v1/trajectory", params=query).json().get("items", [])
            return any(item["timestamp"] == stamp for item in items)

        wait_until(stored, "the check-ins to be stored")

    def await_refit(self):
        """Wait until the server ranks with a snapshot of all that is stored. No refit follows that one."""

        def covered():
            overview = self.get("/page/overview")
            return f"-{overview['totals']['checkins']}-" in overview["model"]

        wait_until(covered, "the server to take up a refit")


def checkin(user_id, hour, venue_id, step=0):
    """`step` moves the venue about 100 m north."""
    position = {"lat": 48.85 + step / 1000, "lon": 2.35}
    return {"user_id": user_id, "timestamp": START + 3600 * hour, "venue_id": venue_id, **position}


def routine(user_id, count, first_hour=0):
    """A round of five venues, one every five hours. The last check-in is at a venue of its own."""
    rounds = [checkin(user_id, first_hour + 5 * n, f"v{n % 5}", n % 5) for n in range(count - 1)]
    return [*rounds, checkin(user_id, first_hour + 5 * len(rounds), "last", 6)]


def events_in(response):
    event, deadline = {}, time.monotonic() + 120
    for line in response.iter_lines():
        assert time.monotonic() < deadline, "no such event came"  # heartbeats keep a timeout away
        if line:
            event.update([line.split(": ", 1)])
        else:
            yield event
            event = {}


def events_after(site, event_id, count):
    with site.client.stream("GET", "/v1/alerts/stream", headers={"Last-Event-ID": event_id}) as response:
        events = (event for event in events_in(response) if "data" in event)
        return [event | {"data": json.loads(event["data"])} for event in islice(events, count)]


@contextmanager
def running(*arguments, environment, **options):
    command = [sys.executable, "-m", "sojourn", *arguments]
    with subprocess.Popen(command, env=os.environ | environment, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(environment, **options):
    with running("serve", "--port=0", environment=environment, stdout=subprocess.PIPE, **options) as process:
        link = process.stdout.readline().split()[-1]
        address, _, token = link.partition("#token=")
        headers = {"Authorization": f"Bearer {token or environment['SOJOURN_TOKEN']}"}
        with httpx.Client(base_url=address, headers=headers, timeout=60, trust_env=False) as client:
            yield Site(link, client, process)
