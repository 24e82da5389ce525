"""What the workers' health checks say, where `sojourn status` can read it."""

from collections.abc import Iterable

from sojourn.infra.redis.connection import SHARED, Store

_KEEP_SECONDS = 5  # a problem lapses unless a worker repeats it
# A script, because a full Redis refuses a plain SET, and that is a problem to report too.
_SET = "#!lua flags=allow-oom\nreturn redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])"


async def write_problem(store: Store, part: str, problem: str) -> None:
    await store.call("EVAL", _SET, 1, _key(store, part), problem, _KEEP_SECONDS)


async def read_problems(store: Store, parts: Iterable[str]) -> dict[str, str]:
    stored = {part: await store.call("GET", _key(store, part)) for part in parts}
    return {part: problem.decode() for part, problem in stored.items() if problem}


def _key(store: Store, part: str) -> str:
    return store.key(SHARED, f"problem:{part}")
