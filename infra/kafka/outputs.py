"""Reads records back from the output topics, to which any producer may have written anything."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

import msgspec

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


def decode_or_none(value: bytes | None, kind: type[Record]) -> Record | None:
    """None unless the whole value is valid, since callers pass it on as it is."""
    try:
        return msgspec.json.decode((value or b"").decode(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
