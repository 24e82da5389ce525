"""The commands that work on Kafka and Redis."""

import argparse
import sys

from sojourn.cli.flags import AddCommand, add_settings, read_settings
from sojourn.cli.inputs import add_inputs, read_inputs
from sojourn.infra.core.wording import counted
from sojourn.infra.settings import (
    EngineSettings,
    FeedSettings,
    ServiceSettings,
    WebhookSettings,
    WorkerSettings,
)

_WORKER_SETTINGS = (ServiceSettings, EngineSettings, WorkerSettings, WebhookSettings)
_TOPICS = ("gaps", "predictions", "homes", "rejected", "checkins", "friends")


def register(add_command: AddCommand) -> None:
    command = add_command("worker", worker)
    for settings in _WORKER_SETTINGS:
        add_settings(command, settings)

    feeding, tailing = add_command("feed", feed), add_command("tail", tail)
    reporting, forgetting = add_command("status", status), add_command("forget", forget)
    add_inputs(feeding)
    add_settings(feeding, FeedSettings)
    tailing.add_argument("topic", metavar="TOPIC", help=f"one of {', '.join(_TOPICS)}")
    tailing.add_argument("--new", action="store_true", help="skip the records that are there already")
    tailing.add_argument("--exit", action="store_true", help="stop at the end of the topic")
    reporting.add_argument("--json", action="store_true", help="print one JSON object")
    forgetting.add_argument("user", metavar="USER", help="the user's id")
    for command in (feeding, tailing, reporting, forgetting):
        add_settings(command, ServiceSettings)


def worker(arguments: argparse.Namespace) -> None:
    """Process the live feed: flag gaps, predict venues, refit, and publish homes."""
    import asyncio
    import logging

    settings = [read_settings(arguments, each) for each in _WORKER_SETTINGS]
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sojourn").setLevel(logging.INFO)
    from sojourn.streams.worker import run_worker

    asyncio.run(run_worker(*settings))  # type: ignore[arg-type]


def feed(arguments: argparse.Namespace) -> None:
    """Play check-in files into Kafka, flat out or at a multiple of real time."""
    import asyncio

    from sojourn.infra.files import read_checkins, read_friendships
    from sojourn.progress import progress_bar
    from sojourn.streams.feed import feed_trace

    services, settings = read_settings(arguments, ServiceSettings), read_settings(arguments, FeedSettings)
    files, inputs = read_inputs(arguments)
    reading = read_checkins(files, inputs)
    friendships = read_friendships(inputs.friends, inputs) if inputs.friends else None
    with progress_bar("Feeding", len(reading.checkins)) as advance:
        rejected = asyncio.run(feed_trace(services, reading, friendships, settings, advance))
    friends = f" and {counted(len(friendships.valid), 'friendship')}" if friendships else ""
    print(f"Sent {counted(len(reading.checkins), 'check-in')}{friends}.")
    for line in [*reading.notes, *(f"Warning: {warning}" for warning in reading.warnings)]:
        print(line)
    if rejected:
        print(f"Rejected {counted(rejected, 'row')}: see `sojourn tail rejected`.")


def tail(arguments: argparse.Namespace) -> None:
    """Print a topic as JSON Lines, from its start, and follow it."""
    import asyncio
    from contextlib import aclosing

    from sojourn.infra.errors import SojournError
    from sojourn.infra.kafka.tail import tail_topic

    services = read_settings(arguments, ServiceSettings)
    topic = arguments.topic.removeprefix(services.topic(""))
    if topic not in _TOPICS:
        raise SojournError(f"TOPIC: expected one of {', '.join(_TOPICS)}")

    async def show() -> None:
        # Buffered whatever PYTHONUNBUFFERED says, since a raw write may take a part and raise nothing.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            records = tail_topic(services, topic, new=arguments.new, follow=not arguments.exit)
            async with aclosing(records):
                async for lines in records:
                    output.write(lines)
                    output.flush()

    asyncio.run(show())


def status(arguments: argparse.Namespace) -> None:
    """Show the lag, the counts and the snapshot's age."""
    import asyncio
    import json

    from sojourn.streams.monitoring.status import read_status

    figures = asyncio.run(read_status(read_settings(arguments, ServiceSettings)))._asdict()
    if arguments.json:
        print(json.dumps(figures))
        return
    problems = figures.pop("problems")
    for name, value in figures.items():
        shown = f"{value:,}" if isinstance(value, int) else value or "none yet"
        print(f"{name.replace('_', ' ').replace('checkins', 'check-ins'):<22}{shown}")
    for problem in problems:
        print(f"{'problem':<22}{problem}")


def forget(arguments: argparse.Namespace) -> None:
    """Erase a user's trajectory, counts, friendships and home, for good."""
    import asyncio

    from sojourn.infra.errors import SojournError
    from sojourn.streams.state.erasure import connect_and_forget

    if not arguments.user:  # as from a variable that is not set, which must not pass for success
        raise SojournError("USER: expected an id, not empty text")
    try:
        arguments.user.encode()
    except UnicodeEncodeError:  # as from a script in Latin-1
        raise SojournError("USER: expected an id in UTF-8") from None
    erased = asyncio.run(connect_and_forget(read_settings(arguments, ServiceSettings), arguments.user))
    print(f"Forgotten: {counted(erased, 'check-in')} erased.")
