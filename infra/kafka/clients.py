"""Producers and consumers that carry the TLS and SASL settings, and fail with one line."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from sojourn.infra.core.ids import keys_of
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.aiokafka_workarounds import patch_aiokafka
from sojourn.infra.kafka.logins import NoToken, login_options, token_provider
from sojourn.infra.settings import ServiceSettings

TIMEOUT_SECONDS = 10
BATCH_BYTES = 512 * 1024  # half of what a broker accepts by default
_CLOSE_SECONDS = 1

Headers = Sequence[tuple[str, bytes]]

# It reports every retry, many times a second. Our own line says what an operator needs.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)

patch_aiokafka()


def client_options(settings: ServiceSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": settings.kafka.split(","),
        "client_id": settings.prefix,
        "request_timeout_ms": TIMEOUT_SECONDS * 1000,
        **login_options(settings),
    }


@contextmanager
def reaching_kafka(settings: ServiceSettings) -> Iterator[None]:
    try:
        yield
    except NoToken as error:
        raise Unreachable(f"cannot log in to Kafka: {error.args[0]}") from None
    except (GroupAuthorizationFailedError, TopicAuthorizationFailedError) as error:
        raise Unreachable(f"Kafka denies access ({error}): check the ACLs") from None
    except (KafkaError, TimeoutError) as error:
        raise Unreachable(f"cannot use Kafka at {settings.kafka} ({type(error).__name__})") from None


@asynccontextmanager
async def started(settings: ServiceSettings, client: Any) -> AsyncIterator[Any]:
    """Start an aiokafka client. Stopping it does not wait for a broker that is away."""
    try:
        with reaching_kafka(settings):
            if provider := token_provider(settings):
                await provider.token()  # aiokafka would not pass on why there is none
            try:
                await client.start()
            except (OSError, ValueError) as error:  # from the TLS and SASL handshakes
                raise Unreachable(
                    f"cannot log in to Kafka at {settings.kafka} ({type(error).__name__})"
                ) from None
            yield client
    finally:
        with suppress(KafkaError, TimeoutError):
            stop = getattr(client, "stop", None) or client.close
            await asyncio.wait_for(stop(), _CLOSE_SECONDS)


@asynccontextmanager
async def open_consumer(settings: ServiceSettings, *topics: str, **options: Any) -> AsyncIterator[Any]:
    """A started `AIOKafkaConsumer` of raw bytes, which commits nothing by itself."""
    defaults = {
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
        "isolation_level": "read_committed",
    }
    consumer = AIOKafkaConsumer(*map(settings.topic, topics), **client_options(settings) | defaults | options)
    async with started(settings, consumer):
        yield consumer


class Producer:
    """Each call returns once every in-sync replica has every record."""

    def __init__(self, settings: ServiceSettings, client: Any) -> None:
        self.settings = settings
        self._client = client

    async def send(
        self,
        topic: str,
        partition: int,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        headers: Headers = (),
    ) -> int:
        """Send in order, and return the last offset. On a topic with fewer partitions, the number wraps."""
        last = -1
        with reaching_kafka(self.settings):
            partition %= await self.count_partitions(topic)
            for batch in self._batches(keys, values, list(headers)):
                sending = await self._client.send_batch(
                    batch, self.settings.topic(topic), partition=partition
                )
                last = (await sending).offset + batch.record_count() - 1
        return last

    async def send_keyed(
        self, topic: str, user_ids: Sequence[str], values: Sequence[bytes], headers: Headers = ()
    ) -> None:
        """Send each value to its user's partition."""
        partitions = partition_of(keys_of(user_ids), await self.count_partitions(topic))
        shares: defaultdict[int, list[int]] = defaultdict(list)
        for index, partition in enumerate(partitions.tolist()):
            shares[partition].append(index)
        await asyncio.gather(
            *(
                self.send(
                    topic,
                    partition,
                    [user_ids[i].encode() for i in share],
                    [values[i] for i in share],
                    headers,
                )
                for partition, share in shares.items()
            )
        )

    async def count_partitions(self, topic: str) -> int:
        with reaching_kafka(self.settings):
            return len(await self._client.partitions_for(self.settings.topic(topic)))

    def _batches(
        self, keys: Sequence[bytes | None], values: Sequence[bytes | None], headers: Headers
    ) -> Iterator[Any]:
        batch = self._client.create_batch()
        for key, value in zip(keys, values, strict=True):
            while batch.append(key=key, value=value, timestamp=None, headers=headers) is None:
                yield batch
                batch = self._client.create_batch()
        if values:
            yield batch


@asynccontextmanager
async def open_producer(settings: ServiceSettings) -> AsyncIterator[Producer]:
    client = AIOKafkaProducer(acks="all", max_batch_size=BATCH_BYTES, **client_options(settings))
    async with started(settings, client):
        yield Producer(settings, client)
