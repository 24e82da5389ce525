"""The group's offsets. Each is committed with the mark of the last gap before it, as its metadata."""

from contextlib import suppress
from typing import Any

from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError

from sojourn.infra.errors import Unreachable
from sojourn.infra.kafka.marks import Mark, MarkTracker
from sojourn.infra.kafka.outputs import decode_or_none
from sojourn.infra.kafka.reader import Reader
from sojourn.infra.webhooks.backlog import webhook_group
from sojourn.streams.webhooks.sender import Sender


class GroupOffsets:
    """Of one assignment of partitions."""

    def __init__(self, consumer: Any, admin: Any, reader: Reader, senders: list[Sender]) -> None:
        self._consumer, self._admin, self._reader = consumer, admin, reader
        self._senders = senders
        self._marks: MarkTracker | None = None
        self._committed: dict[TopicPartition, tuple[int, str]] = {}

    async def commit(self) -> int:
        """Returns how many records of the gaps topic are still waiting."""
        marks = self._marks = self._marks or MarkTracker(await self._committed_marks())
        done = {tp: offset for sender in self._senders for tp, offset in sender.offsets.items()}
        for sender in self._senders:
            if sender.mark:
                marks.add(sender.mark)
        held = await self._reader.held_in([sender.gaps for sender in self._senders])
        if broken := await marks.check(self._reader, held):
            await self._rewind({mark.tp for mark in broken})

        metadata = {tp: mark.encode().decode() for tp, mark in marks.latest.items()}
        offsets = {tp: (offset, metadata.get(tp, "")) for tp, offset in done.items()}
        if offsets != self._committed:
            with suppress(
                CommitFailedError, IllegalStateError
            ):  # in a rebalance; the ledger keeps repeats back
                await self._consumer.commit(offsets)
                self._committed = offsets
        return sum(len(range(done[tp], each.stop)) for tp, each in held.items() if tp in done)

    async def _committed_marks(self) -> list[Mark]:
        committed = await self._admin.list_consumer_group_offsets(webhook_group(self._reader.settings.prefix))
        own = [committed[sender.gaps] for sender in self._senders if sender.gaps in committed]
        return [mark for one in own if (mark := decode_or_none((one.metadata or "").encode(), Mark))]

    async def _rewind(self, gaps: set[TopicPartition]) -> None:
        """New alerts may lie before the old offsets. The ledger keeps back those that were sent."""
        tps = [at for one in self._senders if one.gaps in gaps for at in (one.gaps, one.predictions)]
        await self._consumer.commit(await self._consumer.beginning_offsets(tps))
        raise Unreachable("the gaps topic was cut or replaced, and is read again from its start")
