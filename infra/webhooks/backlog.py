"""The webhooks' consumer group, seen from outside."""

from typing import Any

from sojourn.infra.kafka.topics import Topic
from sojourn.infra.settings import ServiceSettings


def webhook_group(prefix: str) -> str:
    return f"{prefix}.webhooks"


async def webhook_lag(settings: ServiceSettings, admin: Any, gaps: dict[int, range]) -> int | None:
    """How many of the records that the gaps topic holds are waiting. None if webhooks are not in use."""
    committed = await admin.list_consumer_group_offsets(webhook_group(settings.prefix))
    done = {
        at.partition: one.offset for at, one in committed.items() if at.topic == settings.topic(Topic.GAPS)
    }
    if not done:
        return None
    return sum(max(held.stop - max(done.get(at, 0), held.start), 0) for at, held in gaps.items())
