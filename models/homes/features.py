"""The features of each of a user's venues, to which the weights apply."""

import numpy as np

from sojourn.models.core.arrays import Floats, Rows
from sojourn.models.core.roles import Role
from sojourn.models.homes.checkin_features import CheckinFeature
from sojourn.models.homes.home_regions import HomeRegions
from sojourn.models.homes.moves import keep_current
from sojourn.models.homes.user_venues import UserVenues

_TRIAL_DAYS = 21  # a younger habit may be a stay with friends, not a move
_LAPSE_VISITS = 12  # a habit counts e times less for each this many visits that it has missed
# A column for each role. A category that no keyword matches may mean "home" in another language,
# so it shares the column of no category.
_ROLE_FEATURES = np.eye(len(Role), dtype=np.float32)
_ROLE_FEATURES[Role.OTHER] = _ROLE_FEATURES[Role.UNKNOWN]
_IS_PUBLIC = np.isin(list(Role), [Role.UNKNOWN, Role.OTHER, Role.HOME], invert=True).astype(np.float32)


def add_features(user_venues: UserVenues, home_regions: HomeRegions) -> UserVenues:
    """Replace the counts by the model's features, for the venues that bear on the present home."""
    user_venues = keep_current(user_venues, home_regions.points)
    rows, sizes = user_venues.rows, np.diff(user_venues.starts)
    checkins, days = rows["checkins"].astype(np.float32), rows["days"].astype(np.float32)
    venue_count = np.repeat(sizes, sizes).astype(np.float32)
    log_visitors = home_regions.venue_features.log_visitors.take(rows["venue"], axis=0)
    public, labelled = _IS_PUBLIC[rows["role"]], rows["role"] == Role.HOME
    lapse, moves = _recency_features(rows, days)

    def share(counts: Floats) -> Floats:
        return counts * lapse / (user_venues.total(counts * lapse) + 1)

    columns = [
        np.log(days),
        1 / days,
        np.log(venue_count),
        np.log(days / (rows["last_day"] + rows["days_since"]).astype(np.float32)),
        share(checkins),
        share(checkins * labelled),
        share(user_venues.features[:, CheckinFeature.NIGHT]),
        *moves,
        *_time_of_day_features(user_venues, checkins, days),
        *_privacy_features(rows, checkins, home_regions),
        public,
        public * np.log(days) / 2,
        # Where the keywords match most categories, one that they miss is no foreign word for home.
        (rows["role"] == Role.OTHER) * np.maximum(4 * user_venues.total(public) / venue_count - 2, 0),
    ]
    rates = user_venues.features / (checkins + 1)[:, None]
    features = [
        rates,
        rates * (np.log(days) / 2)[:, None],  # a rate means more over many days
        user_venues.features / (user_venues.features + 1),  # once at night says much, however often by day
        np.array(columns, np.float32).T,
        # Against the user's other venues, so that the size of the feed and of the city cancel out.
        log_visitors - user_venues.total(log_visitors) / venue_count[:, None],
        _ROLE_FEATURES.take(rows["role"], axis=0),
    ]
    return user_venues._replace(features=np.concatenate(features, axis=1))


def _recency_features(rows: Rows, days: Floats) -> tuple[Floats, list[Floats]]:
    """How much each habit still counts, and the features of its beginning and end."""
    first, last, since = (rows[name].astype(np.float32) for name in ("first_day", "last_day", "days_since"))
    today, age = last + since, last + since - first
    missed = days * since / (last - first + 20)  # what the old habit would have brought since
    projected = days * (today + 10) / (age + 10)  # had the habit been there from the start
    on_trial = np.maximum(1 - age / _TRIAL_DAYS, 0) * np.log((today + 10) / (age + 10))
    features = [np.log(1 + missed / 4), np.log(projected), 2 * since / (today + 5), on_trial]
    return np.exp(-np.minimum(missed / _LAPSE_VISITS, 20)), features


def _time_of_day_features(user_venues: UserVenues, checkins: Floats, days: Floats) -> list[Floats]:
    """A shop, a gym or an office has its hours. People are at home at any time, both early and late."""
    counts = user_venues.features
    hours = np.bitwise_count(user_venues.rows["hours"]).astype(np.float32)
    night, opening = counts[:, CheckinFeature.NIGHT], counts[:, CheckinFeature.FIRST_OF_DAY]
    return [
        np.log(hours),
        np.log(hours / np.minimum(checkins, 16)),
        np.log(checkins / days),
        np.log1p(night) / 2,
        np.log1p(counts[:, CheckinFeature.OVERNIGHT]) / 2,
        np.sqrt(night * counts[:, CheckinFeature.DAWN]) / (checkins + 1) * 4,
        np.log1p(np.minimum(night, counts[:, CheckinFeature.DAWN])) / 2,
        np.sqrt(opening * counts[:, CheckinFeature.LAST_OF_DAY]) / (checkins + 1) * 4,
        np.minimum(counts[:, CheckinFeature.WEEKEND] / (checkins + 1) * 4, 1),
        np.minimum(night / (checkins + 1) * 5, 1),
    ]


def _privacy_features(rows: Rows, checkins: Floats, home_regions: HomeRegions) -> list[Floats]:
    """Having a venue to oneself means something only in a feed where other venues are shared."""
    venue_features, overlap = home_regions.venue_features, home_regions.overlap
    visitors = venue_features.visitors[rows["venue"]].astype(np.float32)
    own = np.minimum(checkins / venue_features.checkins[rows["venue"]].astype(np.float32), 1)
    alone = [1 / visitors, own, np.log(np.minimum(visitors, 8))]
    return [*alone, np.full_like(own, overlap), overlap / visitors, overlap * own]
