"""Prepare a trace as ALPM does (section 5.1): thin it, then withhold part of each trajectory."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Ints, Keys, owners
from sojourn.models.core.interactions import build_dataset, no_friendships
from sojourn.models.core.keys import mix
from sojourn.models.core.trajectories import Trajectories

LEAST_VENUES = 5
LEAST_VISITORS = 2


class Split(NamedTuple):
    """What the models may see, and the distinct venues hidden in each of the pairs to be scored."""

    published: Trajectories
    closing: Ints  # the rows that close those pairs
    pair: Ints  # by hidden venue: an index into `closing`; ascending
    venue: Keys  # in order of visit within each pair


def thin(trajectories: Trajectories) -> Trajectories:
    """Keep the users with enough venues, and then the venues with enough visitors."""
    breadth = np.diff(build_dataset(trajectories, no_friendships()).interactions.visits.starts)
    active = trajectories.keep(np.flatnonzero((breadth >= LEAST_VENUES)[owners(trajectories.starts)]))
    dataset = build_dataset(active, no_friendships())
    return active.keep(
        np.flatnonzero(dataset.interactions.venues["visitors"][dataset.venue_of] >= LEAST_VISITORS)
    )


def withhold(trajectories: Trajectories, percent: int, sample: int, seed: int) -> Split:
    """Publish this share of each trajectory, rounded up, and score at most `sample` users.

    With one seed, the users are always the same, and a larger share includes every smaller one.
    """
    random = np.random.default_rng(seed)
    user, starts = owners(trajectories.starts), trajectories.starts
    draw_order = np.empty(len(user), np.int64)
    draw_order[np.argsort(user + random.random(len(user)))] = np.arange(len(user)) - starts[user]
    shown = 100 * draw_order < percent * np.diff(starts)[user]
    scored = random.permutation(len(trajectories.users)) < sample
    return split(trajectories, shown, scored)


def split(trajectories: Trajectories, shown: Bools, scored: Bools) -> Split:
    """`shown` is by check-in and `scored` by user. What lies outside every pair is not scored."""
    user = owners(trajectories.starts)
    kept, withheld = np.flatnonzero(shown), np.flatnonzero(~shown)
    published = trajectories.keep(kept)
    closing = published.closing(np.flatnonzero(scored[user[kept]]))

    following = np.searchsorted(kept, withheld)
    enclosed = np.isin(following, closing)
    pair = np.searchsorted(closing, following[enclosed])
    venue = trajectories.checkins["venue"][withheld[enclosed]]
    first_visits = np.sort(np.unique(mix(venue, pair), return_index=True)[1])
    return Split(published, closing, pair[first_visits], venue[first_visits])
