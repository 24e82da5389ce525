"""A client for one server, a cluster, or the primary that Sentinel names."""

import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import hiredis
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ReadOnlyError

from sojourn.infra.errors import SojournError

_OPTIONS: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 3, "max_connections": 4096}
_SENTINEL = "+sentinel"
_SENTINEL_PORT = 26379


@asynccontextmanager
async def open_client(url: str) -> AsyncIterator[Any]:
    async with AsyncExitStack() as stack:
        client = _client(url, stack)
        server = await client.info()
        _check_server(server)
        if server.get("cluster_enabled"):
            await client.aclose()
            client = await stack.enter_async_context(RedisCluster.from_url(url, **_OPTIONS))
            for node in client.get_primaries():
                _check_server(await client.info(target_nodes=node))
        yield client


def _client(url: str, stack: AsyncExitStack) -> Any:
    # After a bare /, ? or # the start of a password would pass for the address, which errors name.
    if re.match(r"[\w+]+://[^/?#]*([/#][^?]*|\?[^=]*)@", url):
        raise SojournError("--redis: percent-encode the password")
    try:
        client = _through_sentinel(url, stack) if urlsplit(url).scheme.endswith(_SENTINEL) else _direct(url)
        pool = client.connection_pool
        pool.connection_class = _packing_in_c(pool.connection_class)
        pool.make_connection()  # which checks the options, and connects to nothing
    except ValueError:
        raise SojournError(
            "--redis: expected a URL such as redis://:PASSWORD@HOST:6379 or redis+sentinel://HOST,HOST/NAME"
        ) from None
    except TypeError:
        raise SojournError("--redis: the URL has an unknown option; those of TLS need rediss://") from None
    stack.push_async_callback(client.aclose)
    return client


def _direct(url: str) -> Any:
    """In a failover the address moves, and open connections are left with what is now a replica.

    One that is refused a write connects again. Once any has reached another server, all the others
    follow, or a commit to the primary could rest on a stale read from the replica.
    """
    last_server: list[bytes] = []

    async def on_connect(connection: Any) -> None:
        await connection.on_connect()
        await connection.send_command("INFO", "server")
        server = re.findall(rb"run_id:\w+", await connection.read_response())
        if server != last_server:
            last_server[:] = server
            await client.connection_pool.update_active_connections_for_reconnect()
            await client.connection_pool.disconnect(inuse_connections=False)

    retry = Retry(NoBackoff(), 1, supported_errors=(ReadOnlyError,))
    client: Any = Redis.from_url(url, retry=retry, redis_connect_func=on_connect, **_OPTIONS)
    return client


def _through_sentinel(url: str, stack: AsyncExitStack) -> Any:
    """The URL is a server's, but with the Sentinels for its address, and the primary's name in its path."""
    parts = urlsplit(url)
    login, _, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path.removeprefix("/").partition("/")
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not (name and all(address.hostname for address in addresses)):
        raise ValueError
    scheme = parts.scheme.removesuffix(_SENTINEL)
    options: dict[str, Any] = _OPTIONS | dict(parse_url(f"{scheme}://{login}@/{database}?{parts.query}"))
    options["ssl"] = bool(options.pop("connection_class", None))
    own = {key: value for key, value in options.items() if key.startswith(("ssl", "socket_"))}
    own |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    sentinels = [(str(address.hostname), address.port or _SENTINEL_PORT) for address in addresses]
    sentinel = Sentinel(sentinels, sentinel_kwargs=own, **options)
    stack.push_async_callback(sentinel.aclose)
    return sentinel.master_for(unquote(name))


def _packing_in_c(connection_class: Any) -> Any:
    """A commit declares thousands of keys, and the library's checks of each cost more than packing it."""

    def pack_command(connection: Any, *command: Any) -> Any:
        if command[0] in ("EVALSHA", "MGET"):
            return [hiredis.pack_command(command)]
        return connection_class.pack_command(connection, *command)

    return type(connection_class.__name__, (connection_class,), {"pack_command": pack_command})


def _check_server(server: dict[str, Any]) -> None:
    if int(str(server["redis_version"]).split(".")[0]) < 7:
        raise SojournError(f"Redis {server['redis_version']} is too old: Sojourn needs 7.0 or later")
    if server.get("maxmemory") and (policy := server["maxmemory_policy"]) != "noeviction":
        raise SojournError(
            f"Redis may evict Sojourn's keys: set its maxmemory-policy to noeviction, not {policy}"
        )
