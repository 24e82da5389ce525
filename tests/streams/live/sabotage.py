"""Runs `sojourn` with a fault planted in it: `python -m tests.streams.live.sabotage FAULT worker`."""

import asyncio
import os
import signal
import sys

from sojourn.cli.main import main
from sojourn.infra.kafka.clients import Producer
from sojourn.infra.redis import connection, partitions
from sojourn.streams.pipeline.agent import Agent
from sojourn.streams.pipeline.intake import Intake
from sojourn.streams.pipeline.processor import Processor
from sojourn.streams.refit import schedule


def strike(owner, name, *, after, number=signal.SIGKILL, when=lambda *_: True):
    """Signal this process, once, before or after a call."""
    original, struck = getattr(owner, name), []

    async def wrapper(*arguments, **options):
        due = not struck and when(*arguments)
        struck.extend([True] * bool(due))
        if due and not after:
            os.kill(os.getpid(), number)
        result = await original(*arguments, **options)
        if due and after:
            os.kill(os.getpid(), number)
        return result

    setattr(owner, name, wrapper)


def die_after_forwarding():
    strike(Intake, "_forward", after=True)


def die_before_commit():
    strike(partitions, "commit", after=False)


def die_after_commit():
    strike(partitions, "commit", after=True, when=lambda *arguments: arguments[-1].outbox_entries)


def die_between_gaps_and_predictions():
    send = Producer.send

    async def hold_predictions(producer, topic, *rest):
        await (asyncio.Event().wait() if topic == "predictions" else send(producer, topic, *rest))

    Producer.send = hold_predictions
    strike(Producer, "send", after=True, when=lambda _, topic, *rest: topic == "gaps")


def die_before_clearing_the_outbox():
    strike(partitions, "clear_outbox", after=False)


def die_in_the_migration():
    strike(connection.Store, "run", after=True, when=lambda *arguments: "total_venues" in arguments)


def freeze_before_commit():
    strike(partitions, "commit", after=False, number=signal.SIGSTOP)


def freeze_after_forwarding():
    strike(Intake, "_forward", after=True, number=signal.SIGSTOP)


def stall():
    Processor.process = lambda *_, **__: asyncio.Event().wait()


def fail_on_what_faust_delivers():
    apply = Agent._apply

    async def failing(agent, records):
        if sys._getframe(1).f_code.co_name == "take":
            raise KeyError("a position")
        await apply(agent, records)

    Agent._apply = failing


def crash_refits():
    schedule.REFIT_COMMAND[1:] = ["-c", "import os; input(); os.abort()"]


def drop_the_offset_check():
    source, check = connection._source, "(stored[1] or '0') == offset and "
    assert check in source("commit")
    connection._source = lambda script: source(script).replace(check, "")


def freeze_with_no_offset_check():
    drop_the_offset_check()
    freeze_before_commit()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    sys.exit(main(sys.argv[2:]))
