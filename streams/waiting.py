"""Ways to wait that asyncio lacks."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, TypeVar, cast

from sojourn.infra.errors import Unreachable

Result = TypeVar("Result")


async def gather_all(calls: Iterable[Awaitable[Result]]) -> list[Result]:
    """Like `gather`, but when one call fails, none is left running behind the caller's back."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return cast(list[Result], results)


async def wait_at_most(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def first_of(*calls: Coroutine[Any, Any, object]) -> None:
    """Wait for one of the calls to end, and cancel the others."""
    tasks = [asyncio.create_task(call) for call in calls]
    try:
        await next(asyncio.as_completed(tasks))
    finally:
        for task in tasks:
            task.cancel()


async def poll(seconds: float, call: Callable[[], Awaitable[None]]) -> None:
    """Repeat the call until cancelled. An outage is for others to report."""
    while True:
        with suppress(Unreachable):
            await call()
        await asyncio.sleep(seconds)
