"""What a refit learns from everybody's check-ins, arranged for quick look-ups."""

from typing import NamedTuple

import numpy as np

from sojourn.models.alpm.jacos import similar_users
from sojourn.models.alpm.pair_selection import Moves, fit_moves
from sojourn.models.arrays import Ints, Rows, Sparse, bisect, inner, owners
from sojourn.models.census import Census, Survey
from sojourn.models.fused.company import find_companions
from sojourn.models.fused.feed import Feed, abridged, follow
from sojourn.models.fused.links import link_venues, recommend
from sojourn.models.fused.traits import describe_venues, log_byte
from sojourn.models.grid import Grid, build_grid
from sojourn.models.keys import ABSENT
from sojourn.models.method import Privacy

NEVER, PUBLISHED, BARRED = 0, 1, 2


class Crowd(NamedTuple):
    """Links, tastes and grids lead only to venues that anyone may be told of."""

    census: Census
    now: int  # the time of the latest check-in
    moves: Moves
    traits: Rows
    links: Sparse
    similar_tastes: Sparse
    friend_tastes: Sparse
    linked_tastes: Sparse
    companions: Sparse
    feed: Feed
    block: Grid
    quarter: Grid
    district: Grid
    city: Grid
    visited: Ints  # laid out like `Census.visits`, each row sorted: 2 * venue, plus 1 if barred


def study_crowd(survey: Survey, privacy: Privacy) -> Crowd:
    census, visits, shared = survey.census, survey.census.visits, privacy.shared
    now = int(survey.trajectories.checkins["time"].max(initial=0))
    traits, links = describe_venues(survey, privacy, now), link_venues(survey, shared)

    liked = visits._replace(values=visits.values / (visits.values + 2))
    # The fewer others go to a venue, the more its links say about this user.
    telling = np.sqrt(visits.values) / (census.venues["visitors"] + 2).astype(np.float32)[visits.columns]

    members = np.flatnonzero(shared)
    appeal = traits["this_month"][members].astype(np.int16) + traits["entropy"][members]
    members = members[np.argsort(-appeal, kind="stable")]
    block, quarter, district, city = (build_grid(census.venues, members, km) for km in (0.25, 1.0, 4.0, 20.0))
    for name, grid in (("block", block), ("quarter", quarter)):
        traits[name][grid.venues] = log_byte(np.diff(grid.visitors[grid.starts])).repeat(np.diff(grid.starts))

    visited = owners(visits.starts).astype(np.int64) << 32 | 2 * visits.columns + privacy.barred
    return Crowd(
        census,
        now,
        fit_moves(survey),
        traits,
        links,
        similar_tastes=recommend(similar_users(census), liked, visits, shared),
        friend_tastes=recommend(census.friends, liked, visits, shared),
        linked_tastes=recommend(visits._replace(values=telling), links, visits, shared),
        companions=find_companions(survey),
        feed=abridged(follow(survey.trajectories), now),
        block=block,
        quarter=quarter,
        district=district,
        city=city,
        visited=np.sort(visited).astype(np.int32),
    )


@inner
def acquaintance(visited: Ints, starts: Ints, user: int, venue: int) -> int:
    """Whether the snapshot has the user at the venue: `NEVER`, `PUBLISHED` or `BARRED`."""
    if user == ABSENT:
        return NEVER
    entry = bisect(visited, starts[user], starts[user + 1], 2 * venue)
    if entry == starts[user + 1] or visited[entry] >> 1 != venue:
        return NEVER
    return BARRED if visited[entry] & 1 else PUBLISHED
