"""Which of each user's gaps the receiver has been sent. It outlives restarts and rebalances."""

from enum import Enum, auto

from sojourn.infra.core.ids import key_of
from sojourn.infra.redis.connection import Store, reaching_redis

_GAPS_PER_USER = 256
_KEEP_SECONDS = 7 * 24 * 3600
_CLOSED = float("-inf")


class DeliveryState(Enum):
    UNSENT = auto()
    SENT = auto()
    CLOSED = auto()  # retracted or refused: nothing more is sent, and it starts no cool-down


class Ledger:
    """One user's latest gaps, as a sorted set. A sent alert's score is the time that its gap closed."""

    def __init__(self, store: Store, partition: int, user: int) -> None:
        self._store = store
        self._key = store.user_key(partition, "webhook", user)
        self._erased_key = store.user_key(partition, "erased", user)

    async def state_of(self, gap_id: str) -> DeliveryState:
        score = await self._store.call("ZSCORE", self._key, gap_id)
        if score is None:
            return DeliveryState.UNSENT
        return DeliveryState.CLOSED if float(score) == _CLOSED else DeliveryState.SENT

    async def sent_near(self, time: float, seconds: float) -> bool:
        """Looks both ways, since a late check-in makes a gap that is older than the last alert."""
        return bool(await self._store.call("ZCOUNT", self._key, f"({time - seconds}", f"({time + seconds}"))

    async def forgotten_since(self, time: float) -> bool:
        return int(await self._store.call("GET", self._erased_key) or 0) / 1e6 >= time

    async def mark_sent(self, gap_id: str, time: float) -> None:
        await self._mark(gap_id, time)

    async def mark_closed(self, gap_id: str) -> None:
        await self._mark(gap_id, _CLOSED)

    async def _mark(self, gap_id: str, score: float) -> None:
        pipeline = self._store.redis.pipeline()
        pipeline.zremrangebyrank(self._key, 0, -_GAPS_PER_USER)
        pipeline.zadd(self._key, {gap_id: score})
        pipeline.expire(self._key, _KEEP_SECONDS)
        with reaching_redis(self._store.settings):
            await pipeline.execute()


async def ledger_of(store: Store, user_id: str) -> Ledger:
    user = key_of(user_id)
    return Ledger(store, await store.partition_of(user), user)
