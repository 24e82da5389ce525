"""Real worker processes on real services, driven from outside as an operator would."""

import asyncio
import json
import os
import random
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import suppress

import msgspec
import redis
from aiokafka import AIOKafkaConsumer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from sojourn.infra.errors import SojournError
from sojourn.infra.kafka.clients import client_options, open_producer
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.settings import ServiceSettings
from sojourn.streams.monitoring.status import read_status
from tests.services.waiting import wait_until
from tests.streams.live import verifier

START = 1_600_000_000
QUICK = {"session_seconds": 2, "refit_seconds": 3600, "partitions": 4, "all_gaps": True, "top": 2}


def wander(count, users=40, start=START, seed=0):
    """Check-ins as (user, seconds, venue), ten minutes apart."""
    chance = random.Random(seed)
    return [
        (f"u{chance.randrange(users)}", start + 600 * n, f"v{chance.randrange(60)}") for n in range(count)
    ]


def encode(user, time, venue):
    spot = verifier.key(venue)
    position = {"lat": 48.8 + spot % 997 / 1e4, "lon": 2.3 + spot % 991 / 1e4}
    return msgspec.json.encode({"user_id": user, "timestamp": time, "venue_id": venue, **position})


class Worker:
    def __init__(self, command, environment, log_path):
        self._log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def log(self):
        return self._log_path.read_text()

    def wait_for_log(self, pattern):
        def found():
            running = self.process.poll() is None
            match = re.search(pattern, self.log())
            assert match or running, self.log()
            return match

        return wait_until(found, f"the log to show {pattern}", seconds=300)

    def get(self, path):
        address = self.wait_for_log(r"metrics at (\S+)")[1]
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                address + path
            ) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def healthy(self):
        return self.get("/healthz")[0] == 200

    def ready(self):
        self.wait_for_log("agent: running")
        wait_until(self.healthy, "the worker to be healthy")
        return self

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_to_freeze(self):
        wait_until(lambda: os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WNOHANG), "it to freeze")

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Deployment:
    def __init__(self, services, prefix, folder, **settings):
        self.prefix, self.folder = prefix, folder
        self.variables = {"kafka": services.kafka, "redis": services.redis, "prefix": prefix, **settings}
        self.settings = msgspec.convert(self.variables, ServiceSettings)
        self.redis = redis.from_url(services.redis)
        self.workers = []
        self.sent = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.redis.close()

    def environment(self, **settings):
        given = {name: value for name, value in (self.variables | settings).items() if value is not None}
        return os.environ | {f"SOJOURN_{name.upper()}": str(value) for name, value in given.items()}

    def start_worker(self, fault=None, **settings):
        """`fault` names one of the functions in `sabotage.py`."""
        program = ["tests.streams.live.sabotage", fault] if fault else ["sojourn"]
        log_path = self.folder / f"{self.prefix}-{len(self.workers)}.log"
        self.workers.append(
            Worker([sys.executable, "-m", *program, "worker"], self.environment(**settings), log_path)
        )
        return self.workers[-1]

    def run(self, *arguments, **settings):
        command = [sys.executable, "-m", "sojourn", *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment(**settings), capture_output=True, text=True, timeout=300
        )

    def send(self, checkins):
        self.produce(Topic.CHECKINS, [encode(*checkin) for checkin in checkins])
        self.sent += checkins

    def produce(self, topic, values):
        """With no key, spread over the partitions."""

        async def produce():
            partitions = (await ensure_topics(self.settings, [topic]))[topic]
            async with open_producer(self.settings) as producer:
                for start in range(0, len(values), 4000):
                    shares = [values[start + n : start + 4000 : partitions] for n in range(partitions)]
                    await asyncio.gather(
                        *(
                            producer.send(topic, n, [None] * len(share), share)
                            for n, share in enumerate(shares)
                        )
                    )

        asyncio.run(produce())

    def records(self, topic):
        async def consume():
            count = (await ensure_topics(self.settings, [topic]))[topic]
            places = [TopicPartition(self.settings.topic(topic), number) for number in range(count)]
            options = {
                "auto_offset_reset": "earliest",
                "fetch_max_wait_ms": 20,
                **client_options(self.settings),
            }
            async with AIOKafkaConsumer(**options) as consumer:
                consumer.assign(places)
                ends, records = await consumer.end_offsets(places), []
                while any([await consumer.position(place) < ends[place] for place in places]):
                    for share in (await consumer.getmany(timeout_ms=200)).values():
                        records += share
                return records

        return asyncio.run(consume())

    def values(self, topic):
        return [record.value for record in self.records(topic)]

    def homes(self):
        """The last record of each user; None for a tombstone."""
        return {one.key.decode(): one.value and json.loads(one.value) for one in self.records(Topic.HOMES)}

    def status(self):
        return asyncio.run(read_status(self.settings))

    def settle(self, seconds=300):
        """Wait until all that was sent is stored and published."""

        def settled():
            assert any(worker.process.poll() is None for worker in self.workers), self.workers[-1].log()
            with suppress(SojournError):
                status = self.status()
                return not (status.intake_lag_records or status.agent_lag_batches or status.outbox) and status

        return wait_until(settled, "the workers to catch up", seconds)

    def state(self):
        return verifier.stored_state(self.redis, self.prefix)

    def _audited(self):
        async def ends(count):
            async with open_reader(self.settings) as reader:
                return [held.stop for held in (await reader.held(Topic.GAPS, range(count))).values()]

        states = [f"{self.prefix}:{{{partition}}}:state" for partition in range(self.settle().partitions)]
        marks = [int(self.redis.hget(state, "audited_offset") or 0) for state in states]
        return marks == asyncio.run(ends(len(states)))

    def verdict(self):
        self.settle()
        wait_until(self._audited, "the gaps of a lost stretch to be accounted for")
        outputs = self.values(Topic.GAPS), self.values(Topic.PREDICTIONS)
        return verifier.verify(self.sent, self.state(), *outputs, self.variables.get("all_gaps"))
