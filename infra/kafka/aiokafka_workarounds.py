"""All that Sojourn changes or reads in aiokafka's internals. Check each when the pin on 0.14 moves.

The two patches are process-wide because Faust builds its own consumer, which we cannot subclass.
"""

import asyncio
from collections.abc import Collection
from functools import partialmethod
from typing import Any

from aiokafka.consumer.fetcher import Fetcher
from aiokafka.protocol.metadata import MetadataRequest

_close_fetcher = Fetcher.close
_init_metadata_request = MetadataRequest.__init__


def patch_aiokafka() -> None:
    # In an outage, `Fetcher.close` cancels a fetch that waits to retry, and lets the CancelledError out of
    # `consumer.stop()`. That would end our task or Faust's thread.
    Fetcher.close = _close_quietly
    # There is no setting for this. A broker would create any topic that a client names, with the wrong
    # number of partitions.
    MetadataRequest.__init__ = partialmethod(_init_metadata_request, allow_auto_topic_creation=False)


def limit_metadata(consumer: Any, topics: Collection[str]) -> None:
    """A consumer with no assignment would otherwise ask for the metadata of the whole cluster."""
    consumer._client.set_topics(topics)


async def _close_quietly(fetcher: Any) -> None:
    await asyncio.gather(_close_fetcher(fetcher), return_exceptions=True)
