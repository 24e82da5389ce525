"""The commands that work on Kafka and Redis."""

import re
import sys

import click

from sojourn.cli.flags import Command
from sojourn.cli.inputs import FILES_HELP, files_argument
from sojourn.infra.core.wording import counted
from sojourn.infra.errors import SojournError
from sojourn.infra.settings import (
    EngineSettings,
    FeedSettings,
    InputSettings,
    ServiceSettings,
    WebhookSettings,
    WorkerSettings,
)

_TOPICS = ("gaps", "predictions", "homes", "rejected", "checkins", "friends")


@click.command(cls=Command)
def worker(
    services: ServiceSettings, engine: EngineSettings, settings: WorkerSettings, webhook: WebhookSettings
) -> None:
    """Process the live feed: flag gaps, predict venues, refit, and publish homes."""
    import asyncio
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("sojourn").setLevel(logging.INFO)
    from sojourn.methods import find_method
    from sojourn.streams.worker import run_worker

    find_method(engine.method)  # a wrong name is reported before anything is stored
    asyncio.run(run_worker(services, engine, settings, webhook))


@click.command(cls=Command, epilog=FILES_HELP)
@files_argument
def feed(
    files: tuple[str, ...], inputs: InputSettings, settings: FeedSettings, services: ServiceSettings
) -> None:
    """Play check-in files into Kafka, flat out or at a multiple of real time."""
    import asyncio

    from sojourn.infra.files import read_checkins, read_friendships
    from sojourn.progress import progress_bar
    from sojourn.streams.feed import feed_trace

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


@click.command(cls=Command, epilog=f"TOPIC is one of {', '.join(_TOPICS)}.")
@click.argument(
    "topic", shell_complete=lambda _, __, typed: [one for one in _TOPICS if one.startswith(typed)]
)
@click.option("--new", is_flag=True, help="skip the records that are there already")
@click.option("--exit", "to_end", is_flag=True, help="stop at the end of the topic")
def tail(topic: str, new: bool, to_end: bool, services: ServiceSettings) -> None:
    """Print a topic as JSON Lines, from its start, and follow it."""
    import asyncio
    from contextlib import aclosing

    from sojourn.infra.kafka.tail import tail_topic

    topic = topic.removeprefix(services.topic(""))
    if topic not in _TOPICS:
        raise SojournError(f"TOPIC: expected one of {', '.join(_TOPICS)}")

    async def show() -> None:
        # Buffered whatever PYTHONUNBUFFERED says, since a raw write may take a part and raise nothing.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            records = tail_topic(services, topic, new=new, follow=not to_end)
            async with aclosing(records):
                async for lines in records:
                    output.write(lines)
                    output.flush()

    asyncio.run(show())


@click.command(cls=Command)
@click.option("--json", "as_json", is_flag=True, help="print one JSON object")
def status(as_json: bool, services: ServiceSettings) -> None:
    """Show the lag, the counts and the snapshot's age."""
    import asyncio
    import json

    from sojourn.streams.monitoring.status import read_status

    figures = asyncio.run(read_status(services))._asdict()
    if as_json:
        print(json.dumps(figures))
        return
    problems = figures.pop("problems")
    for name, value in figures.items():
        shown = f"{value:,}" if isinstance(value, int) else value or "none yet"
        print(f"{name.replace('_', ' ').replace('checkins', 'check-ins'):<22}{shown}")
    for problem in problems:
        print(f"{'problem':<22}{problem}")


class _TakesNegativeIds(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An id such as -1001 is no flag. A mistyped flag must still never be taken for the id."""
        ctx.ignore_unknown_options = any(re.fullmatch(r"-\d*\.?\d+", argument) for argument in args)
        return super().parse_args(ctx, args)


@click.command(cls=_TakesNegativeIds, epilog="USER is the user's id.")
@click.argument("user")
def forget(user: str, services: ServiceSettings) -> None:
    """Erase a user's trajectory, counts, friendships and home, for good."""
    import asyncio

    from sojourn.streams.state.erasure import connect_and_forget

    if not user:  # as from a variable that is not set, which must not pass for success
        raise SojournError("USER: expected an id, not empty text")
    try:
        user.encode()
    except UnicodeEncodeError:  # as from a script in Latin-1
        raise SojournError("USER: expected an id in UTF-8") from None
    erased = asyncio.run(connect_and_forget(services, user))
    print(f"Forgotten: {counted(erased, 'check-in')} erased.")
