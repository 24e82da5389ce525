"""The records on topics, in files and in the APIs: `schemas` defines them, and `frames` builds them."""

from sojourn.infra.records.frames import (
    REJECTED_SCHEMA,
    finding_records,
    gap_ids,
    gap_records,
    home_records,
    json_lines,
    visit_records,
)

__all__ = [
    "REJECTED_SCHEMA",
    "finding_records",
    "gap_ids",
    "gap_records",
    "home_records",
    "json_lines",
    "visit_records",
]
