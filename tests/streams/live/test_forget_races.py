"""An erasure meets a batch or an output that was already on its way."""

import asyncio
import time

import pytest

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.clients import open_producer
from sojourn.infra.kafka.forgotten import ForgottenUsers, request_erasure
from sojourn.infra.kafka.reader import open_reader
from sojourn.infra.kafka.topics import Topic, ensure_topics
from sojourn.infra.settings import EngineSettings
from sojourn.streams.state import erasure
from tests.streams.live.deployment import START, wander
from tests.streams.live.direct import open_direct
from tests.streams.live.verifier import expected_state, key, open_gaps

OTHERS = wander(100, users=4)
THEIRS = [("ann", START + 9000 * n, f"v{n}") for n in range(3)]


async def forget_ann(settings):
    await ensure_topics(settings, [Topic.FORGOTTEN])
    async with open_producer(settings) as producer, open_reader(settings) as reader:
        await request_erasure(producer, key("ann"), int(time.time()))
        await (forgotten := ForgottenUsers()).refresh(reader)
    return forgotten


@pytest.mark.parametrize("moment", ["during", "after"])
def test_a_worker_that_has_not_seen_an_erasure_makes_it_due_again(live, monkeypatch, moment):
    async def scenario():
        async with open_direct(live.settings, EngineSettings(all_gaps=True)) as worker:
            store, erase = worker.store, erasure.erase
            await worker.take(OTHERS)
            forgotten, theirs = await forget_ann(live.settings), [await store.partition_of(key("ann"))]

            async def erase_then_commit(*arguments, **options):
                await erase(*arguments, **options)
                await worker.take(THEIRS)

            with monkeypatch.context() as patch:
                if moment == "during":
                    patch.setattr(erasure, "erase", erase_then_commit)
                await erasure.apply_erasures(store, forgotten, theirs)  # as `serve` does
            if moment == "after":
                await worker.take(THEIRS)
            assert key("ann") in live.state().trajectories
            assert await erasure.apply_erasures(store, forgotten, theirs)
            assert not await erasure.apply_erasures(store, forgotten, theirs)

    asyncio.run(scenario())
    assert live.state() == expected_state(OTHERS)


def test_outputs_that_waited_in_the_outbox_are_sent_without_the_forgotten_users(live, monkeypatch):
    async def kafka_is_away(*_):
        raise Unreachable

    async def scenario():
        async with open_direct(live.settings, EngineSettings(all_gaps=True)) as worker:
            with monkeypatch.context() as patch:
                patch.setattr(worker, "send", kafka_is_away)
                with pytest.raises(Unreachable):
                    await worker.take(OTHERS + THEIRS)
            worker.processor.forgotten = await forget_ann(live.settings)
            for partition in await worker.store.partitions():
                await worker.processor.publish_waiting(partition)
            return worker.published

    published = asyncio.run(scenario())
    assert len(open_gaps(published["gaps"])) == len(published["predictions"]) == len(OTHERS) - 4
    assert not any(b'"ann"' in record for records in published.values() for record in records)
