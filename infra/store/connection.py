"""The connection to Redis, the names of its keys, and the Lua scripts."""

import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from redis.asyncio import Redis, RedisCluster
from redis.exceptions import AuthenticationError, RedisClusterException, RedisError, ResponseError

from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.partitioning import partition_of
from sojourn.infra.settings import ServiceSettings

FORMAT = 1
BUCKETS = 4096  # of each table in a partition: Redis packs a small hash five times tighter
SHARED = "shared"  # in place of a partition, for the keys that belong to none

_OPTIONS: dict[str, Any] = {"socket_timeout": 10, "socket_connect_timeout": 3, "max_connections": 4096}


class Store:
    def __init__(self, settings: ServiceSettings, redis: Any) -> None:
        self.settings = settings
        self.redis = redis
        self._partitions = 0
        self._scripts: dict[str, Any] = {}

    def key(self, partition: int | str, name: str) -> str:
        """The braces put all the keys of a partition on one node of a cluster."""
        return f"{self.settings.prefix}:{{{partition}}}:{name}"

    def user_key(self, partition: int, name: str, user: int) -> str:
        return self.key(partition, f"{name}:{user:016x}")

    async def call(self, *command: Any) -> Any:
        with reaching_redis(self.settings):
            return await self.redis.execute_command(*command)

    async def run(self, script: str, partition: int | str, *arguments: Any) -> Any:
        """Run `lua/SCRIPT.lua`, atomically, on the keys of one partition."""
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(_source(script))
        with reaching_redis(self.settings):
            return await self._scripts[script]([self.key(partition, "")], arguments)

    async def partitions(self) -> range:
        """Empty until a worker has started."""
        if not self._partitions:
            self._partitions = await self._stored_partitions()
        return range(self._partitions)

    async def partition_of(self, user: int) -> int:
        return int(partition_of(np.array([user], np.uint64), len(await self.partitions()))[0])

    async def claim(self, partitions: int) -> None:
        """Mark an empty store as ours, and refuse one that is laid out in another way."""
        if not await self._stored_partitions():
            await self.run("claim", SHARED, FORMAT, partitions)
        self._partitions = await self._stored_partitions() or partitions
        if self._partitions != partitions:
            raise SojournError(
                f"Redis holds {self._partitions} partitions, but {self.settings.topic('by-user')} has "
                f"{partitions}: start afresh under a new --prefix and feed the history in again"
            )

    async def _stored_partitions(self) -> int:
        stored, partitions = await self.call("HMGET", self.key(SHARED, "layout"), "format", "partitions")
        if stored and int(stored) != FORMAT:
            raise SojournError(
                f"Redis holds state in format {int(stored)}, and this release reads format {FORMAT}: "
                "upgrade Sojourn, or use another --prefix"
            )
        return int(partitions or 0)


@asynccontextmanager
async def open_store(settings: ServiceSettings) -> AsyncIterator[Store]:
    client = _client(settings.redis)
    try:
        with reaching_redis(settings):
            server = await client.info()
            _check_server(server)
            if server.get("cluster_enabled"):
                await client.aclose()
                client = RedisCluster.from_url(settings.redis, **_OPTIONS)
                await client.initialize()
        yield Store(settings, client)
    finally:
        await client.aclose()


@contextmanager
def reaching_redis(settings: ServiceSettings) -> Iterator[None]:
    """The library's own messages may quote a command, and so a position or a password."""
    try:
        yield
    except (RedisError, RedisClusterException, OSError) as error:
        address = urlsplit(settings.redis).netloc.rpartition("@")[2]
        cause = type(error).__name__
        if isinstance(error, AuthenticationError):
            cause = "the password is missing or wrong"
        elif type(error) is ResponseError:
            cause = str(error).split()[0]
        raise Unreachable(f"cannot use Redis at {address} ({cause})") from None


def _client(url: str) -> Any:
    # After a bare /, ? or # the start of a password would pass for the address, which errors name.
    if re.match(r"rediss?://[^/?#]*([/#][^?]*|\?[^=]*)@", url):
        raise SojournError("--redis: percent-encode the password")
    try:
        client: Any = Redis.from_url(url, **_OPTIONS)
        client.connection_pool.make_connection()  # which checks the options, and connects to nothing
    except ValueError:
        raise SojournError("--redis: expected a URL such as redis://:PASSWORD@HOST:6379") from None
    except TypeError:
        raise SojournError("--redis: the URL has an unknown option; those of TLS need rediss://") from None
    return client


def _check_server(server: dict[str, Any]) -> None:
    if int(str(server["redis_version"]).split(".")[0]) < 7:
        raise SojournError(f"Redis {server['redis_version']} is too old: Sojourn needs 7.0 or later")
    if server.get("maxmemory") and server["maxmemory_policy"].startswith("allkeys"):
        raise SojournError("Redis may evict trajectories: set its maxmemory-policy to noeviction")


def _source(script: str) -> str:
    """Lua in Redis has no imports, so the shared functions go in below each script's first line."""
    folder = files(__package__) / "lua"
    shebang, body = (folder / f"{script}.lua").read_text().split("\n", 1)
    return "\n".join([shebang, (folder / "layout.lua").read_text(), body])
