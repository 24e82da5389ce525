"""What the page shows, as columns: of many users in a report, and of one at a time live.

`static/js/views.js` reads these documents. A table with `starts` is grouped by its owner, as in `Sparse`.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sojourn.infra.core.ids import IdLookup
from sojourn.infra.records.schemas import Home
from sojourn.models.core.arrays import Floats, Ints, Keys, Rows, owners, starts_of
from sojourn.models.core.keys import ABSENT, find_all, mix, number
from sojourn.models.core.results import Pairs, Predictions, Ranking, Reason
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import CHECKIN, Trajectories
from sojourn.models.core.venues import find_venues
from sojourn.models.homes.exposure import Exposure, ExposureReason
from sojourn.models.homes.feed_stats import FeedStats
from sojourn.streams.homes import expose
from sojourn.web.columns import Document

MOST_RANKED = 10


class ShownGaps(NamedTuple):
    closing: Ints  # ascending rows of the trajectories that are shown
    probability: Floats
    expected_seconds: Floats
    predictions: Predictions


class ShownUsers(NamedTuple):
    """The users to show, in the order of `trajectories`."""

    ids: list[str]
    checkins: Ints  # how many each has in all; the trajectories may hold only the latest
    homes: Sequence[Home | Document | None]
    histories: Trajectories  # what placed the homes; each ends as the user's trajectory does
    trajectories: Trajectories
    gaps: ShownGaps


class PairFinder:
    """Finds pairs in trajectories, by the identity of the closing check-in."""

    def __init__(self, trajectories: Trajectories) -> None:
        users = np.repeat(trajectories.users, np.diff(trajectories.starts))
        self._table, _ = number(_identities(users, trajectories.checkins))
        self._is_first = np.zeros(len(users) + 1, np.bool_)
        self._is_first[trajectories.starts] = True

    def closing_rows(self, pairs: Pairs) -> Ints:
        """`ABSENT` for a pair unless both of its ends are there."""
        rows = find_all(self._table, _identities(pairs.user, pairs.closing))
        return np.where(self._is_first[rows], ABSENT, rows)


def user_views(shown_users: ShownUsers, feed_stats: FeedStats, venues: IdLookup) -> Document:
    trajectories, gaps = shown_users.trajectories, shown_users.gaps
    checkins = trajectories.checkins
    ranked, unseen = (ranking.listed() for ranking in gaps.predictions)
    table, (visited, *suggested) = _venue_table(checkins, [ranked, unseen], feed_stats, venues)
    exposure = expose(shown_users.histories, feed_stats)
    clue_starts, clues = _shown_clues(exposure, shown_users)
    return {
        "words": {"roles": _words(Role), "reasons": _words(Reason), "clue_reasons": _words(ExposureReason)},
        "venues": table,
        "users": {
            "id": shown_users.ids,
            "checkins": shown_users.checkins,
            "home": shown_users.homes,
            "within_mile": exposure.within_mile,
        },
        "checkins": {"starts": trajectories.starts, "venue": visited, **_fields(checkins, "time", "offset")},
        "clues": {
            "starts": clue_starts,
            **_fields(clues, "row", "share", "checkins", "reason"),
        },
        "gaps": {
            "starts": np.searchsorted(gaps.closing, trajectories.starts),
            "closing": gaps.closing,
            "probability": gaps.probability,
            "expected_seconds": gaps.expected_seconds,
            "venues": _ranking(gaps.predictions.venues, gaps.probability, suggested[0]),
            "unseen": _ranking(gaps.predictions.unseen, gaps.probability, suggested[1]),
        },
    }


def city_view(venues: Rows, most: int) -> Document:
    """The positions of an even sample of the venues, which stands in for a base map."""
    return _fields(venues[:: len(venues) // most + 1], "lat_e7", "lon_e7")


def chart_view(alerts_per_hour: Mapping[int, int]) -> Document:
    """`alerts_per_hour` is keyed by the second at which the hour starts."""
    starts, counts = np.array(sorted(alerts_per_hour.items()), np.int64).reshape(-1, 2).T
    return {"starts": starts[counts > 0], "counts": counts[counts > 0]}


def spell(member: IntEnum) -> str:
    return member.name.lower().replace("_", " ")


def _shown_clues(exposure: Exposure, shown_users: ShownUsers) -> tuple[Ints, Rows]:
    """The clues whose check-in is shown, with its row among those, and where each user's start."""
    clues, user = _filled(exposure.sizes, exposure.clues), owners(starts_of(exposure.sizes))
    starts = shown_users.trajectories.starts
    clues["row"] -= (shown_users.histories.starts - starts)[user + 1]
    shown = clues["row"] >= starts[user]
    return np.searchsorted(user[shown], np.arange(len(starts))), clues[shown]


def _identities(users: Keys, checkins: Rows) -> Keys:
    return mix(mix(users, checkins["time"]), checkins["venue"])


def _venue_table(
    checkins: Rows, suggestions: list[Rows], feed_stats: FeedStats, venues: IdLookup
) -> tuple[Document, list[Ints]]:
    """Each id and position that is mentioned, once; and for each group of rows, their numbers."""
    groups = [checkins, *suggestions]
    places = np.zeros(sum(map(len, groups)), CHECKIN)
    for field in ("venue", "lat_e7", "lon_e7"):
        places[field] = np.concatenate([rows[field] for rows in groups])
    places["role"][: len(checkins)] = checkins["role"]
    table, numbers = number(mix(mix(places["venue"], places["lat_e7"]), places["lon_e7"]))
    mention = np.empty(len(table.keys), np.int64)
    mention[numbers[::-1]] = np.arange(len(numbers))[::-1]
    places = places.take(mention)
    # The check-ins speak for a venue that is newer than the snapshot.
    known = find_venues(feed_stats.venue_table, feed_stats.venues, places)
    places["role"][known != ABSENT] = feed_stats.venues["role"][known[known != ABSENT]]
    columns = _fields(places, "lat_e7", "lon_e7", "role") | {"id": venues(places["venue"]).to_list()}
    return columns, np.split(numbers, np.cumsum([len(rows) for rows in groups[:-1]]))


def _ranking(ranking: Ranking, hides: Floats, venue_numbers: Ints) -> Document:
    return {
        "starts": starts_of(ranking.sizes),
        "venue": venue_numbers,
        "probability": ranking.probabilities(hides),
        **_fields(ranking.listed(), "score", "reason"),
    }


def _filled(sizes: Ints, padded: Rows) -> Rows:
    return padded.ravel().take(np.flatnonzero(np.arange(padded.shape[1]) < sizes[:, None]))


def _fields(rows: Rows, *names: str) -> Document:
    return {name: rows[name] for name in names}


def _words(members: type[IntEnum]) -> dict[int, str]:
    return {member.value: spell(member) for member in members}
