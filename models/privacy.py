"""A prediction must not give away somebody else's place."""

import numpy as np

from sojourn.models.arrays import Keys
from sojourn.models.census import Census
from sojourn.models.keys import ABSENT, find_all
from sojourn.models.method import Privacy
from sojourn.models.roles import Role

# Unless its category says what else it is, a venue is a home when a household makes this share of its
# check-ins: a few visitors who each have this many there, and no venue that they visit more.
_HOME_SHARE = 0.6
_HOUSEHOLD = 4
_HOME_CHECKINS = 5
# Whoever checks in at a home at least this share as often as its top visitor lives there too.
_RESIDENT_SHARE = 0.5
_VAGUE = Role.UNKNOWN, Role.OTHER


def protect(census: Census, estimated_homes: Keys) -> Privacy:
    """Hide venues with a single visitor from everybody else, and homes from all but their residents."""
    venues, visits = census.venues, census.visits
    most = np.zeros(len(venues), np.float32)
    np.maximum.at(most, visits.columns, visits.values)

    favourite = np.repeat(np.maximum.reduceat(visits.values, visits.starts[:-1]), np.diff(visits.starts))
    loyal = np.flatnonzero(visits.values >= np.maximum(favourite, _HOME_CHECKINS))
    regulars = np.bincount(visits.columns[loyal], minlength=len(venues))
    theirs = np.bincount(visits.columns[loyal], visits.values[loyal], len(venues))
    lived_in = (regulars <= _HOUSEHOLD) & (theirs >= _HOME_SHARE * venues["checkins"])
    estimated = find_all(census.venue_table, estimated_homes)

    home = (venues["role"] == Role.HOME) | (lived_in & np.isin(venues["role"], _VAGUE))
    home[estimated[estimated != ABSENT]] = True
    guest = visits.values < (_RESIDENT_SHARE * most * home)[visits.columns]
    return Privacy(shared=(venues["visitors"] >= 2) & ~home, homes=home, barred=guest)
