"""What the rest of the feed says: how public a venue is, how busy its area, and where friends are based.

This is all that one user's estimate reads of the others, and it comes from the interactions alone.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Keys, Rows, Sparse
from sojourn.models.core.geo import EARTH_KM, KM_PER_E7
from sojourn.models.core.interactions import Interactions
from sojourn.models.core.keys import ABSENT, KeyTable, find_all, number
from sojourn.models.core.venues import VenueTable, find_venues
from sojourn.models.uhli.sphere import unit_vectors

CELL_KM = 0.4, 1.4, 4.0  # from a few blocks to a district
_CELL_KM = np.array(CELL_KM)[:, None]


class FeedStats(NamedTuple):
    venue_table: VenueTable
    venues: Rows
    cell_table: KeyTable
    cell_visitors: Ints
    user_table: KeyTable
    friends: Sparse
    top_venues: Floats  # by user: the unit vector of the venue that they visit most
    overlap: float  # the share of visits that are to somebody else's venue too; 0 in one person's file
    began: float  # the feed has run from this time at least until `latest`; a few wrong clocks move neither
    latest: float


class VenueFeatures(NamedTuple):
    """One element for each venue."""

    role: Ints
    checkins: Ints
    visitors: Ints
    log_visitors: Floats  # columns: the logarithm of the visitors to it, and to its cell of each size


def feed_stats_of(interactions: Interactions) -> FeedStats:
    venues, visits = interactions.venues, interactions.visits
    cell_table, cell_of = number(_cells(venues))
    cell_visitors = np.bincount(cell_of, np.tile(venues["visitors"], len(_CELL_KM))).astype(np.int64)
    ranked = visits.values.astype(np.int64) << 32 | visits.columns
    favourites = np.maximum.reduceat(ranked, visits.starts[:-1]).astype(np.int32)
    return FeedStats(
        interactions.venue_table,
        venues,
        cell_table,
        cell_visitors,
        interactions.user_table,
        interactions.friends,
        unit_vectors(venues.take(favourites)),
        round(1 - max(len(venues), 1) / max(len(visits.columns), 1), 1),  # coarse, so that it seldom changes
        np.quantile(venues["first_time"], 0.01, method="lower") if len(venues) else np.inf,
        interactions.latest,
    )


def venue_features_of(venues: Rows, feed_stats: FeedStats) -> VenueFeatures:
    """The features of any venues. One that `feed_stats` does not know is described by its own row."""
    numbers = find_venues(feed_stats.venue_table, feed_stats.venues, venues)
    role, checkins, visitors = (
        _looked_up(feed_stats.venues[field], numbers, venues[field])
        for field in ("role", "checkins", "visitors")
    )
    cells = find_all(feed_stats.cell_table, _cells(venues)).reshape(len(_CELL_KM), -1)
    around = _looked_up(feed_stats.cell_visitors, cells, np.tile(visitors, (len(cells), 1)))
    log_visitors = np.stack([visitors, *around], axis=1, dtype=np.float32)
    return VenueFeatures(role, checkins, visitors, np.log(log_visitors + 1))


def _looked_up(values: Rows, numbers: Ints, fallback: Rows) -> Rows:
    return np.where(numbers == ABSENT, fallback, values[numbers]) if len(values) else fallback


def _cells(venues: Rows) -> Keys:
    """The key of each venue's cell, at one size after the other. Cells are square at any latitude."""
    row = np.floor(venues["lat_e7"] * (KM_PER_E7 / _CELL_KM))
    shrink = np.cos((row * (_CELL_KM / EARTH_KM)).astype(np.float32))
    column = np.floor(venues["lon_e7"] * (KM_PER_E7 / _CELL_KM) * shrink)
    keys = (row * 2**20 + column) * len(_CELL_KM) + np.arange(len(_CELL_KM))[:, None]
    return np.asarray(keys.astype(np.int64).ravel().view(np.uint64))
