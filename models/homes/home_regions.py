"""The first step: in which region does each user live now, and how sure is that?"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sojourn.models.core.arrays import Bools, Floats, Ints, Rows, Sparse, kernel
from sojourn.models.core.geo import EARTH_KM
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT, find_all
from sojourn.models.core.trajectories import DAY, HOUR
from sojourn.models.homes.feed_stats import FeedStats, VenueFeatures, venue_features_of
from sojourn.models.homes.own_regions import FADE_DAYS, REGION_KM, find_own_regions
from sojourn.models.uhli.sphere import squared_km, unit_vectors

# A local is seen throughout the feed, or for this many days of a long one.
_LEAST_SPAN_DAYS, _SETTLED_DAYS = 4, 42
_MOST_FRIENDS = np.array([5, 10])  # near and far; more tell nothing new
_FLIGHT_KMH = 1000
_ONE_CHECKIN = 0.45  # the most localness that it can give


class HomeRegions(NamedTuple):
    dataset: Dataset
    points: Floats  # by venue: its unit vector
    venue_features: VenueFeatures
    overlap: float
    in_region: Bools  # by entry of the visits: whether it is in the region where the user lives
    localness: Floats  # by user


def find_home_regions(dataset: Dataset, feed_stats: FeedStats) -> HomeRegions:
    """The dataset may hold any of the feed's users: each gets the same answer alone as among the rest."""
    trajectories, venues = dataset.trajectories, dataset.interactions.venues
    points, venue_features = unit_vectors(venues), venue_features_of(venues, feed_stats)
    starts, rows, region_of = find_own_regions(
        dataset, points, 1 - 1 / venue_features.visitors - feed_stats.overlap
    )
    friends = np.zeros((len(rows), 2), np.int64)
    users = find_all(feed_stats.user_table, trajectories.users)[rows["user"]]
    _count_friends(feed_stats.friends, feed_stats.top_venues, users, points[rows["centre"]], friends)
    localness = expit(_log_odds(rows, dataset, points, friends, feed_stats))

    # Nobody lives in two regions. Age counts from the user's own last check-in, so time alone fades nothing.
    last = trajectories.checkins["time"][trajectories.starts[1:] - 1][rows["user"]]
    presence = rows["recent_days"] * np.exp((rows["last_time"] - last) / (DAY * FADE_DAYS))
    score = (localness * presence * np.sqrt(np.minimum(rows["weeks"], _SETTLED_DAYS / 7))) ** 3
    chosen = np.lexsort([-score, rows["user"]])[starts[:-1]]
    localness = localness[chosen] * score[chosen] / np.add.reduceat(score, starts[:-1])
    localness = np.minimum(localness, np.where(np.diff(trajectories.starts) > 1, 1, _ONE_CHECKIN))
    in_region = region_of == np.repeat(chosen, np.diff(dataset.interactions.visits.starts))
    return HomeRegions(dataset, points, venue_features, feed_stats.overlap, in_region, localness)


def _log_odds(
    regions: Rows, dataset: Dataset, points: Floats, friends: Ints, feed_stats: FeedStats
) -> Floats:
    """That the user is a local of each of their regions. docs/homes.md says where the slopes come from."""
    _, starts, checkins = dataset.trajectories
    ends = np.stack([starts[regions["user"]], starts[regions["user"] + 1] - 1])
    first, last = checkins["time"][ends]
    # Was the user first or last seen elsewhere? A check-in too far off for any flight is a wrong row.
    km = EARTH_KM * np.linalg.norm(points[dataset.venue_of[ends]] - points[regions["centre"]], axis=2)
    hours = np.stack([regions["first_time"] - first, last - regions["last_time"]]) / HOUR
    journeys = ((hours > 0) & (km < REGION_KM + _FLIGHT_KMH * hours)).sum(axis=0)
    feed_days = (np.maximum(feed_stats.latest, last) - np.minimum(feed_stats.began, first)) / DAY
    span_days = (regions["last_time"] - regions["first_time"]) / DAY
    near, far = np.log1p(np.minimum(friends, _MOST_FRIENDS)).T
    return np.asarray(
        3.0
        + 1.5 * np.log((span_days + 1) / (np.clip(feed_days, _LEAST_SPAN_DAYS, _SETTLED_DAYS) + 1))
        + 1.0 * np.log(regions["weeks"])
        - 2.3 * journeys
        - 0.85 * np.log(regions["checkins"] / regions["days"])  # sightseers check in all day
        - 2.5 * regions["popularity"] / regions["venues"]
        + 1.3 * near
        - 0.7 * far
    )


@kernel
def _count_friends(friends: Sparse, top_venues: Floats, users: Ints, centres: Floats, counts: Ints) -> None:
    """For each region, its user's friends who are based in it, and those who are based elsewhere."""
    for region, user in enumerate(users):
        if user != ABSENT:
            for friend in friends.columns[friends.starts[user] : friends.starts[user + 1]]:
                counts[region, int(squared_km(centres[region], top_venues[friend]) > REGION_KM**2)] += 1
