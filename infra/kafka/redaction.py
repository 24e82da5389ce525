"""Which records of a public topic belong to a forgotten user. Kafka keeps them until they expire."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from sojourn.infra.core.ids import keys_of
from sojourn.infra.files import decode_checkins
from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.infra.kafka.outputs import decode_or_none, is_forgotten
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records.schemas import Gap

_KEYED_BY_USER = (Topic.GAPS, Topic.PREDICTIONS, Topic.HOMES)
_IN_FLIGHT_SECONDS = 15  # an output that was committed before an erasure may reach Kafka after it


def is_redacted(record: Any, topic: str, forgotten: ForgottenUsers) -> bool:
    """Whether the record names a forgotten user, and cannot be shown to be of a later trajectory."""
    if not forgotten.listed or record.value is None:  # a tombstone tells consumers to forget them too
        return False
    ids = [record.key.decode(errors="replace")] if record.key else []
    if not (ids and topic in _KEYED_BY_USER):
        ids += _fields_of(record.value.decode(errors="replace"))
    users = keys_of(ids)
    if not forgotten.includes(users).any():
        return False

    if topic == Topic.CHECKINS and len(valid := decode_checkins([record.value], math.inf).valid):
        return bool(forgotten.covers(keys_of(valid["user_id"].to_list()), valid["time"].to_numpy())[0])
    if topic == Topic.GAPS and (gap := decode_or_none(record.value, Gap)):
        return is_forgotten(gap, forgotten)
    if topic in _KEYED_BY_USER:
        committed = record.timestamp // 1000 - _IN_FLIGHT_SECONDS
        return bool(forgotten.covers(users, np.full(len(users), committed)).any())
    return True


def _fields_of(text: str) -> Iterator[str]:
    """In a malformed record, or the raw text of a rejected one, any field may be the user's id."""
    if (fields := decode_or_none(text.encode(), dict)) is None:
        yield from (field.strip(" :{}'") for field in re.split(r'[,;\t|"]', text))
        yield from text.split()
        return
    for name, value in fields.items():
        yield from _fields_of(str(value)) if name == "raw" else [str(value)]
