"""Tell a move within a region from a stay away. In both, a near-daily habit gives way to one elsewhere.

The weights alone take months to prefer a new home to years at the old one, since real habits often lapse
for no such reason. Nothing is stored, so a return to the old venues undoes the move.
"""

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints, Row, Rows, inner, kernel, starts_of
from sojourn.models.homes.user_venues import UserVenues
from sojourn.models.uhli.sphere import squared_km

# All days are the user's active days.
_LONGEST_STAY_DAYS = 14
_HABIT_SHARE = 0.5  # of days
_SLACK_DAYS = 3  # a habit may pause this long, and a new one may overlap the old by as much
_LEAST_KM = 2.0


def keep_current(user_venues: UserVenues, points: Floats) -> UserVenues:
    """Leave out the venues that a user has not visited since a move, and the new ones of a stay away."""
    kept = np.empty(len(user_venues.rows), bool)
    _mark_current(user_venues.starts, user_venues.rows, points, kept)
    if kept.all():
        return user_venues
    sizes = np.add.reduceat(kept, user_venues.starts[:-1], dtype=np.int64)
    return UserVenues(
        starts_of(sizes), user_venues.rows.compress(kept), user_venues.features.compress(kept, axis=0)
    )


@kernel
def _mark_current(starts: Ints, rows: Rows, points: Floats, kept: Bools) -> None:
    for user in range(len(starts) - 1):
        own = rows[starts[user] : starts[user + 1]]
        moved, left = 0, own[0].last_day + own[0].days_since
        for old in own:
            if old.days_since > _LONGEST_STAY_DAYS and _is_replaced(old, own, points):
                moved = max(moved, old.last_day + _SLACK_DAYS)
        for old in own:
            if old.days_since > _SLACK_DAYS and old.last_day > moved and _is_replaced(old, own, points):
                left = old.last_day
        for row in range(starts[user], starts[user + 1]):
            kept[row] = rows[row].last_day > moved and rows[row].first_day <= left


@inner
def _is_replaced(old: Row, rows: Rows, points: Floats) -> bool:
    """Whether this venue was a habit, and one that still lasts began elsewhere as it ended."""
    if old.days < _HABIT_SHARE * max(old.last_day - old.first_day + 1, _LONGEST_STAY_DAYS):
        return False
    for new in rows:
        follows = abs(new.first_day - old.last_day) <= _SLACK_DAYS
        lasts = new.days_since <= _SLACK_DAYS and new.days >= _HABIT_SHARE * old.days_since
        if follows and lasts and squared_km(points[old.venue], points[new.venue]) > _LEAST_KM**2:
            return True
    return False
