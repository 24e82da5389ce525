"""The features of each of a user's venues, to which the weights apply."""

from enum import IntEnum

import numpy as np

from sojourn.models.core.arrays import Floats, Rows
from sojourn.models.core.roles import Role
from sojourn.models.homes.checkin_features import CheckinFeature
from sojourn.models.homes.feed_stats import CELL_KM, VenueFeatures
from sojourn.models.homes.home_regions import HomeRegions
from sojourn.models.homes.moves import keep_current
from sojourn.models.homes.user_venues import USER_VENUE, UserVenues

Columns = dict[str, Floats]

_TRIAL_DAYS = 21  # a younger habit may be a stay with friends, not a move
_LAPSE_VISITS = 12  # a habit counts e times less for each this many visits that it has missed
# A column for each role. A category that no keyword matches may mean "home" in another language,
# so it shares the column of no category.
_ROLE_FEATURES = np.eye(len(Role), dtype=np.float32)
_ROLE_FEATURES[Role.OTHER] = _ROLE_FEATURES[Role.UNKNOWN]
_IS_PUBLIC = np.isin(list(Role), [Role.UNKNOWN, Role.OTHER, Role.HOME], invert=True).astype(np.float32)


def add_features(user_venues: UserVenues, home_regions: HomeRegions) -> UserVenues:
    """Replace the counts by the model's features, for the venues that bear on the present home."""
    current = keep_current(user_venues, home_regions.points)
    columns = _columns(current, home_regions.venue_features, home_regions.overlap)
    return current._replace(features=np.array(list(columns.values()), np.float32).T)


def feature_names() -> list[str]:
    """In the order of the columns, read off a user with one made-up venue."""
    one = np.ones(1, np.int64)
    rows = np.ones(1, USER_VENUE)
    rows["venue"] = 0
    user_venues = UserVenues(np.arange(2), rows, np.ones((1, len(CheckinFeature))))
    return list(_columns(user_venues, VenueFeatures(one, one, one, np.ones((1, len(CELL_KM) + 1))), 0))


def _columns(user_venues: UserVenues, venue_features: VenueFeatures, overlap: float) -> Columns:
    rows, sizes = user_venues.rows, np.diff(user_venues.starts)
    checkins, days = rows["checkins"].astype(np.float32), rows["days"].astype(np.float32)
    counts = np.ascontiguousarray(user_venues.features.T)
    venue_count = np.repeat(sizes, sizes).astype(np.float32)
    public, labelled = _IS_PUBLIC[rows["role"]], rows["role"] == Role.HOME
    lapse, recency = _recency_features(rows, days)
    rates = counts / (checkins + 1)
    # Against the user's other venues, so that the size of the feed and of the city cancel out.
    log_visitors = venue_features.log_visitors.take(rows["venue"], axis=0)
    popularity = log_visitors - user_venues.total(log_visitors) / venue_count[:, None]
    # Where the keywords match most categories, one that they miss is no foreign word for home.
    keywords_match = np.maximum(4 * user_venues.total(public) / venue_count - 2, 0)

    def share(counts: Floats) -> Floats:
        return counts * lapse / (user_venues.total(counts * lapse) + 1)

    return {
        **_each("rate", CheckinFeature, rates),
        **_each("rate_by_days", CheckinFeature, rates * (np.log(days) / 2)),  # it means more over many days
        **_each("ever", CheckinFeature, counts / (counts + 1)),  # one night counts, however many days
        "log_days": np.log(days),
        "inverse_days": 1 / days,
        "log_venues": np.log(venue_count),
        "log_share_of_days": np.log(days / (rows["last_day"] + rows["days_since"]).astype(np.float32)),
        "share_of_checkins": share(checkins),
        "share_of_home_labels": share(checkins * labelled),
        "share_of_nights": share(counts[CheckinFeature.NIGHT]),
        **recency,
        **_time_of_day_features(rows, counts, checkins, days),
        **_privacy_features(rows, checkins, venue_features, overlap),
        "public": public,
        "public_by_days": public * np.log(days) / 2,
        "unmatched_category": (rows["role"] == Role.OTHER) * keywords_match,
        **{f"popularity_{km:g}_km": column for km, column in zip((0, *CELL_KM), popularity.T, strict=True)},
        **_each("role", Role, _ROLE_FEATURES.T.take(rows["role"], axis=1)),
    }


def _each(prefix: str, members: type[IntEnum], columns: Floats) -> Columns:
    return {f"{prefix}_{member.name.lower()}": columns[member] for member in members}


def _recency_features(rows: Rows, days: Floats) -> tuple[Floats, Columns]:
    """How much each habit still counts, and the features of its beginning and end."""
    first, last, since = (rows[name].astype(np.float32) for name in ("first_day", "last_day", "days_since"))
    today, age = last + since, last + since - first
    missed = days * since / (last - first + 20)  # what the old habit would have brought since
    projected = days * (today + 10) / (age + 10)  # had the habit been there from the start
    return np.exp(-np.minimum(missed / _LAPSE_VISITS, 20)), {
        "log_missed_visits": np.log(1 + missed / 4),
        "log_projected_days": np.log(projected),
        "share_of_days_since": 2 * since / (today + 5),
        "newness": np.maximum(1 - age / _TRIAL_DAYS, 0) * np.log((today + 10) / (age + 10)),
    }


def _time_of_day_features(rows: Rows, counts: Floats, checkins: Floats, days: Floats) -> Columns:
    """A shop, a gym or an office has its hours. People are at home at any time, both early and late."""
    hours = np.bitwise_count(rows["hours"]).astype(np.float32)
    night, dawn = counts[CheckinFeature.NIGHT], counts[CheckinFeature.DAWN]
    first, last = counts[CheckinFeature.FIRST_OF_DAY], counts[CheckinFeature.LAST_OF_DAY]
    return {
        "log_hours": np.log(hours),
        "log_hours_per_checkin": np.log(hours / np.minimum(checkins, 16)),
        "log_checkins_per_day": np.log(checkins / days),
        "log_nights": np.log1p(night) / 2,
        "log_overnights": np.log1p(counts[CheckinFeature.OVERNIGHT]) / 2,
        "rate_night_and_dawn": np.sqrt(night * dawn) / (checkins + 1) * 4,
        "log_nights_and_dawns": np.log1p(np.minimum(night, dawn)) / 2,
        "rate_first_and_last": np.sqrt(first * last) / (checkins + 1) * 4,
        "capped_rate_weekend": np.minimum(counts[CheckinFeature.WEEKEND] / (checkins + 1) * 4, 1),
        "capped_rate_night": np.minimum(night / (checkins + 1) * 5, 1),
    }


def _privacy_features(rows: Rows, checkins: Floats, venue_features: VenueFeatures, overlap: float) -> Columns:
    """Having a venue to oneself means something only in a feed where other venues are shared."""
    visitors = venue_features.visitors[rows["venue"]].astype(np.float32)
    own = np.minimum(checkins / venue_features.checkins[rows["venue"]].astype(np.float32), 1)
    return {
        "inverse_visitors": 1 / visitors,
        "own_share": own,
        "log_visitors": np.log(np.minimum(visitors, 8)),
        "overlap": np.full_like(own, overlap),
        "overlap_per_visitor": overlap / visitors,
        "overlap_by_own_share": overlap * own,
    }
