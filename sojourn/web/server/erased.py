"""A snapshot holds a forgotten user until the next refit, which needs a worker. This hides what it has."""

from typing import NamedTuple

import numpy as np

from sojourn.infra.kafka.forgotten import ForgottenUsers
from sojourn.models.core.arrays import Ints, Keys
from sojourn.models.core.results import Ranking, Reason
from sojourn.streams.state.snapshot_store import LoadedSnapshot

_NAMES_A_PERSON = Reason.COMPANIONS_WERE_THERE, Reason.LIKED_BY_FRIENDS
_CROWD = 20  # with fewer visitors left, only a refit can tell whether a venue is still public
_REFIT_SECONDS = 3600  # at most, from reading the store to publishing


class ErasedVisits(NamedTuple):
    """The snapshot's venues that forgotten users had visited."""

    numbers: Ints
    venues: Keys
    visitors_left: Ints

    @classmethod
    def of(cls, loaded: LoadedSnapshot, forgotten: ForgottenUsers) -> "ErasedVisits":
        interactions = loaded.snapshot.model.interactions
        users, visits = interactions.user_table.keys, interactions.visits
        # A user may come back. What is newer than their request, snapshot or venue, has nothing erased.
        read = int(loaded.info.published) - _REFIT_SECONDS if loaded.info else 0
        held, counts = forgotten.covers(users, np.full(len(users), read)), np.diff(visits.starts)
        visitors, visited = np.repeat(users[held], counts[held]), visits.columns[np.repeat(held, counts)]
        erased = visited[forgotten.covers(visitors, interactions.venues["first_time"][visited])]
        numbers, lost = np.unique(erased, return_counts=True)
        return cls(
            numbers, interactions.venues["venue"][numbers], interactions.venues["visitors"][numbers] - lost
        )

    def deserted(self) -> Ints:
        """The numbers of the venues that nobody else has visited."""
        return self.numbers.compress(self.visitors_left == 0)

    def remove_from(self, ranking: Ranking, own: Keys) -> Ranking:
        """Drop the suggestions that rest on erased visits. `own` are the venues of the user who gets them."""
        venue, reason = ranking.suggestions["venue"], ranking.suggestions["reason"]
        private = np.isin(venue, self.venues[self.visitors_left < _CROWD]) & ~np.isin(venue, own)
        personal = np.isin(venue, self.venues) & np.isin(reason, _NAMES_A_PERSON)
        kept = ~(private | personal) & (np.arange(venue.shape[1]) < ranking.sizes[:, None])
        first = np.argsort(~kept, axis=1, kind="stable")
        return Ranking(kept.sum(axis=1, dtype=np.int32), np.take_along_axis(ranking.suggestions, first, 1))
