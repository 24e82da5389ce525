"""Turns a step of the engine into what each partition must store and publish."""

from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from sojourn.infra.core.ids import IdLookup
from sojourn.infra.core.partitioning import partition_of
from sojourn.infra.kafka.topics import Topic
from sojourn.infra.records import json_lines, result_records
from sojourn.infra.redis.gaps import OpenGaps
from sojourn.infra.redis.partitions import GAP, GAP_NAME, Change, Edit, OutboxEntry
from sojourn.models.core.arrays import Keys, Rows
from sojourn.models.core.results import GapResults, Pairs
from sojourn.streams.engine import Step


class Outputs(NamedTuple):
    """A step's gaps, in time order, as JSON and as they are stored."""

    stored: Rows
    user_ids: list[str]
    gaps: list[bytes]
    predictions: list[bytes]


def outputs_of(results: GapResults, users: IdLookup, venues: IdLookup) -> Outputs:
    stored = _named_after(results.pairs, GAP)
    if not len(stored):
        return Outputs(stored, [], [], [])
    for field, column in results.detections._asdict().items():
        stored[field] = column
    gaps, predictions = result_records(results, users, venues)
    return Outputs(stored, gaps["user_id"].to_list(), json_lines(gaps), json_lines(predictions))


def retractions_of(gaps: OpenGaps, users: IdLookup, venues: IdLookup) -> OutboxEntry:
    records = gaps.records(users, venues, "retracted")
    return OutboxEntry(Topic.GAPS, records["user_id"].to_list(), json_lines(records))


def venues_named_in(step: Step) -> tuple[Keys, Keys]:
    """Every venue that the step's records may name, and for each one the user whose record it is."""
    pairs, split = step.results.pairs, step.split
    users = [pairs.user, pairs.user, split.user, split.user]
    venues = [end["venue"] for end in (pairs.opening, pairs.closing, split.opening, split.closing)]
    for ranking in step.results.predictions:
        filled = np.arange(ranking.suggestions.shape[1]) < ranking.sizes[:, None]
        users.append(np.repeat(pairs.user, ranking.sizes))
        venues.append(ranking.suggestions["venue"][filled])
    return np.concatenate(users), np.concatenate(venues)


def slices(users: Keys, partitions: int) -> list[slice]:
    """Where each partition lies among users who ascend."""
    bounds = np.searchsorted(partition_of(users, partitions), np.arange(partitions + 1))
    return [slice(*pair) for pair in pairwise(bounds.tolist())]


def changes_by_partition(
    step: Step,
    edits: list[list[Edit]],
    venue_ids: dict[int, str],
    outputs: Outputs,
    friendships: Rows,
    partitions: int,
) -> Callable[[int], Change]:
    """Gives each partition's share. Users ascend in most of what a step holds, so a share is a slice."""
    merged = step.trajectories
    visitors, venues = merged.users[merged.users_of(step.added)], merged.checkins["venue"][step.added]
    visits, split = np.column_stack([venues, visitors]), _named_after(step.split, GAP_NAME)
    of_users, of_visits, of_split = (
        slices(users, partitions) for users in (merged.users, visitors, step.split.user)
    )
    gap_partitions, friend_partitions = (
        partition_of(rows["user"], partitions) for rows in (outputs.stored, friendships)
    )

    def share(partition: int) -> Change:
        mine = np.flatnonzero(gap_partitions == partition)
        user_ids, gaps, predictions = (_pick(column, mine.tolist()) for column in outputs[1:])
        outbox_entries = [
            OutboxEntry(Topic.GAPS, user_ids, gaps),
            OutboxEntry(Topic.PREDICTIONS, user_ids, predictions),
        ]
        return Change(
            edits=list(chain.from_iterable(edits[of_users[partition]])),
            visits=visits[of_visits[partition]],
            venue_ids=venue_ids,
            split=split[of_split[partition]],
            gaps=outputs.stored.take(mine),
            model=step.results.models[0] if gaps else "",
            friendships=friendships.compress(friend_partitions == partition),
            outbox_entries=outbox_entries if gaps else [],
        )

    return share


def _named_after(pairs: Pairs, kind: np.dtype[Any]) -> Rows:
    rows = np.zeros(len(pairs.user), kind)
    rows["user"], rows["time"], rows["venue"] = pairs.user, pairs.closing["time"], pairs.closing["venue"]
    return rows


def _pick(column: list[Any], rows: list[int]) -> list[Any]:
    return [column[row] for row in rows]
