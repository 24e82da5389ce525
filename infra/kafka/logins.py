"""TLS, SASL and OAuth: how a client proves who it is."""

import math
import ssl
import time
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from sojourn.infra.errors import SojournError
from sojourn.infra.settings import ServiceSettings

_TOKEN_TIMEOUT_SECONDS = 10
_RENEW_AT = 0.8  # of a token's life, as Kafka's own clients do


class NoToken(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka meets this in its background tasks, and tries again as for any failed connection."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """Asked for a token at each new connection, from our event loop and from Faust's."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._token = ""
        self._renew_at = -math.inf

    async def token(self) -> str:
        if self._settings.kafka_token_file:
            return self._read()
        if time.monotonic() >= self._renew_at:
            grant = await self._request()
            self._token, self._renew_at = grant.access_token, time.monotonic() + _RENEW_AT * grant.expires_in
        return self._token

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.kafka_extensions.split(",") if pair)

    def _read(self) -> str:
        try:
            return Path(self._settings.kafka_token_file).read_text(errors="replace").strip()
        except OSError as error:
            raise NoToken(f"cannot read --kafka-token-file: {error.strerror}") from None

    async def _request(self) -> _Grant:
        """The client credentials grant of RFC 6749, section 4.4."""
        import aiohttp  # which most commands need not wait for

        settings = self._settings
        client = b64encode(f"{settings.kafka_username}:{settings.kafka_password}".encode()).decode()
        form = {"grant_type": "client_credentials"}
        if settings.kafka_scope:
            form["scope"] = settings.kafka_scope
        try:
            async with aiohttp.request(
                "POST",
                settings.kafka_token_url,
                data=form,
                headers={"Authorization": f"Basic {client}"},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(_TOKEN_TIMEOUT_SECONDS),
            ) as response:
                if response.status != 200:
                    raise NoToken(f"--kafka-token-url answered {response.status}")
                return msgspec.json.decode(await response.read(), type=_Grant, strict=False)
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise NoToken(f"--kafka-token-url gave no token ({type(error).__name__})") from None


@cache
def token_provider(settings: ServiceSettings) -> TokenProvider | None:
    """One for the whole process, so that its clients share a token."""
    return TokenProvider(settings) if settings.kafka_token_url or settings.kafka_token_file else None


def tls_context(settings: ServiceSettings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file or None)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file)
    except OSError as error:
        raise SojournError(f"cannot load --kafka-ca-file or --kafka-cert-file: {error.strerror}") from None
    return context


def login_options(settings: ServiceSettings) -> dict[str, Any]:
    context, sasl = tls_context(settings), _sasl_options(settings)
    protocol = ("SASL_" if sasl else "") + ("SSL" if context else "PLAINTEXT")
    return {"security_protocol": protocol, "ssl_context": context, **sasl}


def _sasl_options(settings: ServiceSettings) -> dict[str, Any]:
    if provider := token_provider(settings):
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    if settings.kafka_username:
        return {
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password,
        }
    return {}
