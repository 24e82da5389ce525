"""Reads records back from the output topics, to which any producer may have written anything."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np

from sojourn.infra.core.ids import keys_of
from sojourn.infra.kafka.forgotten import ForgottenUsers

Record = TypeVar("Record")


class _End(msgspec.Struct):
    timestamp: Annotated[datetime, msgspec.Meta(tz=True)]


class Gap(msgspec.Struct):
    """The fields that decide who is told of a gap."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[!-~]{1,200}\Z")]  # it goes into a header
    user_id: str
    to: _End
    probability: float
    alert: bool
    status: Literal["open", "retracted"]

    @property
    def closed(self) -> int:
        return int(self.to.timestamp.timestamp())

    def is_among(self, forgotten: ForgottenUsers) -> bool:
        return bool(forgotten.covers(keys_of([self.user_id]), np.array([self.closed]))[0])


def decode_or_none(value: bytes | None, kind: type[Record]) -> Record | None:
    """None unless the whole value is valid, since callers pass it on as it is."""
    try:
        return msgspec.json.decode((value or b"").decode(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def source_of(record: Any) -> str:
    return f"{record.topic}, partition {record.partition}, offset {record.offset}"
