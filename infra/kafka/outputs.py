"""Reads records back from the output topics, to which any producer may have written anything."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from sojourn.infra.core.ids import keys_of
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.records.schemas import Gap

Record = TypeVar("Record")


def is_forgotten(gap: Gap, forgotten: ForgottenUsers) -> bool:
    return bool(forgotten.covers(keys_of([gap.user_id]), np.array([gap.closed]))[0])


def decode_or_none(value: bytes | None, kind: type[Record]) -> Record | None:
    """None unless the whole value is valid, since callers pass it on as it is."""
    try:
        return msgspec.json.decode((value or b"").decode(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def source_of(record: Any) -> str:
    return f"{record.topic}, partition {record.partition}, offset {record.offset}"
