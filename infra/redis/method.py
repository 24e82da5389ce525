"""The method that the running workers share. With two, each would replace the other's snapshots and homes."""

import asyncio
import time

from sojourn.infra.errors import SojournError
from sojourn.infra.redis.connection import SHARED, Store
from sojourn.infra.settings import MethodName

_POLL_SECONDS = 0.25


async def hold_method(store: Store, method: MethodName, seconds: float) -> None:
    """Claim or renew the method for this long. A claim of workers that have stopped is waited out."""
    deadline = None
    while other := await store.run(
        "method", SHARED, method, round(seconds * 1000), keys=[store.key(SHARED, "method")]
    ):
        name, milliseconds_left = other
        if deadline is None:
            deadline = time.monotonic() + milliseconds_left / 1000 + _POLL_SECONDS
        elif time.monotonic() > deadline:
            raise SojournError(
                f"other workers run with --method {name.decode()}: give this one the same, or stop them first"
            )
        await asyncio.sleep(_POLL_SECONDS)
