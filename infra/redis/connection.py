"""The store: the names of its keys, its Lua scripts, and its format."""

from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from redis.exceptions import AuthenticationError, RedisClusterException, RedisError, ResponseError

from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.errors import SojournError, Unreachable
from sojourn.infra.redis.client import open_client
from sojourn.infra.settings import ServiceSettings

FORMAT = 2
BUCKETS = 4096  # of each table in a partition: Redis packs a small hash five times tighter
SHARED = "shared"  # in place of a partition, for the keys that belong to none

Key = str | bytes

# Every script declares these, as `layout.lua` lists them. `absent` never exists, so a cluster holds
# all scripts back while their slot moves. It would otherwise stop one midway, at a key just emptied.
_FIXED_KEYS = ("absent", "state", "users", "homes", "outbox", "alerts", "hours")


class Store:
    def __init__(self, settings: ServiceSettings, redis: Any) -> None:
        self.settings = settings
        self.redis = redis
        self._partitions = 0
        self._scripts: dict[str, Any] = {}

    def key(self, partition: int | str, name: str) -> str:
        """The braces put all the keys of a partition on one node of a cluster."""
        return f"{self.settings.prefix}:{{{partition}}}:{name}"

    def user_key(self, partition: int, name: str, user: int) -> bytes:
        return self.user_pattern(partition, name) % user

    def user_pattern(self, partition: int, name: str) -> bytes:
        return self.key(partition, f"{name}:%016x").encode()

    def user_keys(self, partition: int, names: Iterable[str], users: Iterable[int]) -> list[bytes]:
        """Each user's keys of these names, user by user."""
        patterns = [self.user_pattern(partition, name) for name in names]
        return [pattern % user for user in users for pattern in patterns]

    def bucket_keys(self, partition: int, tables: Iterable[str], keys: Iterable[int]) -> list[bytes]:
        """For each user's or venue's key, the bucket that it falls in, in each of these tables."""
        patterns = [self.key(partition, f"{table}:%d").encode() for table in tables]
        return [pattern % (key % BUCKETS) for key in keys for pattern in patterns]

    async def call(self, *command: Any) -> Any:
        with reaching_redis(self.settings):
            return await self.redis.execute_command(*command)

    async def run(self, script: str, partition: int | str, *arguments: Any, keys: Iterable[Key] = ()) -> Any:
        """Run `lua/SCRIPT.lua` atomically. It takes `keys` in order, and must be safe to repeat."""
        if script not in self._scripts:
            self._scripts[script] = self.redis.register_script(_source(script))
        declared = [*(self.key(partition, name) for name in _FIXED_KEYS), *keys]
        with reaching_redis(self.settings):
            return await self._scripts[script](declared, arguments)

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
            await self.run("claim", SHARED, FORMAT, partitions, keys=[self.key(SHARED, "layout")])
        self._partitions = await self._stored_partitions() or partitions
        if self._partitions != partitions:
            raise SojournError(
                f"Redis holds {self._partitions} partitions, but {self.settings.topic('by-user')} has "
                f"{partitions}: start afresh under a new --prefix and feed the history in again"
            )

    async def _stored_partitions(self) -> int:
        layout = self.key(SHARED, "layout")
        stored, partitions, migrating = await self.call("HMGET", layout, "format", "partitions", "migrating")
        check_format(int(stored or FORMAT))
        if migrating:
            raise SojournError(
                "Redis's state is being migrated: wait for the worker, or start one to finish it"
            )
        return int(partitions or 0)


def check_format(stored: int) -> None:
    if stored < FORMAT:
        raise SojournError("Redis holds state in an older format: start `sojourn worker`, which migrates it")
    if stored > FORMAT:
        raise SojournError(
            f"Redis holds state in format {stored}, and this release reads format {FORMAT}: "
            "upgrade Sojourn, or use another --prefix"
        )


@asynccontextmanager
async def open_store(settings: ServiceSettings) -> AsyncIterator[Store]:
    async with AsyncExitStack() as stack:
        with reaching_redis(settings):
            client = await stack.enter_async_context(open_client(settings.redis))
        yield Store(settings, client)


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


def _source(script: str) -> str:
    """Lua in Redis has no imports, so the shared functions go in below each script's first line."""
    folder = files(__package__) / "lua"
    shebang, body = (folder / f"{script}.lua").read_text().split("\n", 1)
    return "\n".join([shebang, (folder / "layout.lua").read_text(), body])
