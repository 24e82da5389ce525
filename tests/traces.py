"""Small traces written by hand."""

import os

import polars as pl
import pytest

from sojourn.infra.core.trace import CHECKIN_SCHEMA, FRIENDSHIP_SCHEMA, build_trace
from sojourn.models.core.interactions import build_dataset


def missing(reason):
    """Skip on a developer's machine; in CI everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def trace_of(rows, friends=()):
    """Rows are (user, seconds, lat, lon, venue), then optionally the category and the UTC offset."""
    padded = [(*row, *[None] * (len(CHECKIN_SCHEMA) - len(row))) for row in rows]
    return build_trace(
        pl.DataFrame(padded, CHECKIN_SCHEMA, orient="row"),
        pl.DataFrame(list(friends), FRIENDSHIP_SCHEMA, orient="row"),
    )


def dataset_of(trace):
    return build_dataset(trace.trajectories, trace.friendships)
