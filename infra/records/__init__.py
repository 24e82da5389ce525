"""The records on topics, in files and in the APIs: `schemas` defines them, and `frames` builds them."""

from sojourn.infra.records.frames import (
    REJECTED_SCHEMA,
    gap_ids,
    gap_records,
    home_records,
    json_lines,
    result_records,
    visit_records,
)

__all__ = [
    "REJECTED_SCHEMA",
    "gap_ids",
    "gap_records",
    "home_records",
    "json_lines",
    "result_records",
    "visit_records",
]
