"""Signed POSTs in the Standard Webhooks scheme, repeated until the receiver takes or refuses them."""

import asyncio
import logging
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus

import aiohttp
from standardwebhooks.webhooks import Webhook

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import WebhookSettings

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 15
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 60.0
_LONGEST_RETRY_AFTER_SECONDS = 3600.0
_FAILURES_TO_REPORT = 3  # in a row; fewer are the ordinary noise of a network


class MessageRejected(Exception):
    """The receiver asks, with status 422, that this message be set aside."""


class Receiver:
    def __init__(
        self, session: aiohttp.ClientSession, settings: WebhookSettings, on_failure: Callable[[], None]
    ) -> None:
        self._session = session
        self._url = settings.webhook_url
        self._signer = Webhook(settings.webhook_secret)
        self._on_failure = on_failure
        self._paused_until = 0.0
        self._refusals = 0  # since a message was last taken
        self._stuck: dict[str, str] = {}  # why, by the id of each message that keeps failing

    def problem(self) -> str | None:
        """What holds messages up, if anything does."""
        if self._paused_until == math.inf:
            return "the receiver answered 410 Gone, so nothing is sent until the worker restarts"
        if self._paused_until - time.monotonic() > _LONGEST_PAUSE_SECONDS:
            return "the receiver asked for a long pause with Retry-After"
        if self._refusals >= _FAILURES_TO_REPORT:
            return "the receiver refuses every message (status 422)"
        return f"the receiver keeps failing ({min(self._stuck.values())})" if self._stuck else None

    async def send(self, message_id: str, body: bytes, withdrawn: Callable[[], Awaitable[bool]]) -> bool:
        """Try until the receiver takes the message, however long that is. False if it is withdrawn first."""
        pause, failures = _FIRST_PAUSE_SECONDS, 0
        try:
            while True:
                await self._wait_out_pause()
                if await withdrawn():
                    return False
                if not (failure := await self._attempt(message_id, body)):
                    return True
                log.warning("The webhook failed (%s); the message is kept", failure)
                self._on_failure()
                if (failures := failures + 1) >= _FAILURES_TO_REPORT:
                    self._stuck[message_id] = failure
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        finally:
            self._stuck.pop(message_id, None)

    async def _wait_out_pause(self) -> None:
        """A `Retry-After` or a 410 holds back every message, not only the one that met it."""
        while (remaining := self._paused_until - time.monotonic()) > 0:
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
            self._refusals = 0
            return None
        if status == HTTPStatus.UNPROCESSABLE_ENTITY:
            self._refusals += 1
            self._on_failure()
            raise MessageRejected(f"the webhook refused it with status {status}")
        asked = math.inf if status == HTTPStatus.GONE else seconds_to_wait(retry_after, now.timestamp())
        self._paused_until = max(self._paused_until, time.monotonic() + asked)
        return f"status {status}"


@asynccontextmanager
async def open_receiver(settings: WebhookSettings, on_failure: Callable[[], None]) -> AsyncIterator[Receiver]:
    async with aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"user-agent": "Sojourn"},
    ) as session:
        yield Receiver(session, settings, on_failure)


def seconds_to_wait(retry_after: str, now: float) -> float:
    """A `Retry-After` header is a number of seconds or a date. Anything else asks for nothing."""
    try:
        date = parsedate_tz(retry_after)
        seconds = mktime_tz(date) - now if date else int(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    return min(max(seconds, 0.0), _LONGEST_RETRY_AFTER_SECONDS)
