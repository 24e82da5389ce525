"""The stretch of a user's trajectory that the models read for each pair."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Ints, Rows, spans, starts_of
from sojourn.models.core.interactions import Interactions
from sojourn.models.core.keys import find_all
from sojourn.models.core.trajectories import HISTORY, Trajectories


class Histories(NamedTuple):
    """Pair `p` is the last two of `checkins[begins[p]:ends[p]]`, by the user whose number is `users[p]`."""

    checkins: Rows
    users: Ints
    begins: Ints
    ends: Ints


def histories_of(interactions: Interactions, trajectories: Trajectories, closing: Ints) -> Histories:
    users = trajectories.users_of(closing)
    begins = np.maximum(trajectories.starts[users], closing + 1 - HISTORY)
    return Histories(
        trajectories.checkins,
        find_all(interactions.user_table, trajectories.users[users]),
        begins,
        closing + 1,
    )


def without_opening(histories: Histories) -> Histories:
    """Take each pair's first check-in out, so that it is a hidden visit in the pair that is left."""
    rows = spans(histories.begins, histories.ends - 1)
    starts = starts_of(histories.ends - 1 - histories.begins)
    rows[starts[1:] - 1] += 1
    return Histories(histories.checkins.take(rows), histories.users, starts[:-1], starts[1:])
