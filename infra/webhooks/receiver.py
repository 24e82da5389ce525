"""Signed POSTs in the Standard Webhooks scheme, repeated until the receiver takes or refuses them."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

import aiohttp
from standardwebhooks.webhooks import Webhook

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import WebhookSettings

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 15
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_LONGEST_RETRY_AFTER_SECONDS = 3600.0
# These say that the receiver is busy, or that its address or secret is wrong: nothing about the message.
_PASSING_CLIENT_ERRORS = {401, 403, 404, 405, 407, 408, 425, 429}


class Refused(Exception):
    """The receiver will never take this message."""


class Receiver:
    def __init__(self, session: aiohttp.ClientSession, settings: WebhookSettings) -> None:
        self._session = session
        self._url = settings.webhook_url
        self._signer = Webhook(settings.webhook_secret)
        self._quiet_until = 0.0

    async def send(self, message_id: str, body: bytes, withdrawn: Callable[[], Awaitable[bool]]) -> bool:
        """Try until the receiver takes the message, however long that is. False if it is withdrawn first."""
        pause = _FIRST_PAUSE_SECONDS
        while True:
            await self._keep_quiet()
            if await withdrawn():
                return False
            if not (failure := await self._attempt(message_id, body)):
                return True
            log.warning("The webhook failed (%s) and will be tried again", failure)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def _keep_quiet(self) -> None:
        """A `Retry-After` holds back every message, not only the one that met it."""
        while (remaining := self._quiet_until - time.monotonic()) > 0:
            await asyncio.sleep(remaining)

    async def _attempt(self, message_id: str, body: bytes) -> str | None:
        """What went wrong, in words that cannot hold the URL, which is often a secret itself."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }
        try:
            # A redirect would hand somebody's positions to a host that the operator never named.
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as response:
                status, retry_after = response.status, response.headers.get("retry-after", "")
        except aiohttp.InvalidURL:
            raise SojournError("--webhook-url: this is not a valid URL") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            return type(error).__name__
        if 200 <= status < 300:
            return None
        if 400 <= status < 500 and status not in _PASSING_CLIENT_ERRORS:
            raise Refused(f"the webhook refused it with status {status}")
        asked = seconds_to_wait(retry_after, now.timestamp())
        self._quiet_until = max(self._quiet_until, time.monotonic() + asked)
        return f"status {status}"


@asynccontextmanager
async def open_receiver(settings: WebhookSettings) -> AsyncIterator[Receiver]:
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "Sojourn"},
    ) as session:
        yield Receiver(session, settings)


def seconds_to_wait(retry_after: str, now: float) -> float:
    """A `Retry-After` header is a number of seconds or a date. Anything else asks for nothing."""
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - now if date else int(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER_SECONDS)
