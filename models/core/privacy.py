"""A prediction must not give away somebody else's place, and no one user may hide a public one."""

import numpy as np

from sojourn.models.core.arrays import Bools, Ints
from sojourn.models.core.geo import E7
from sojourn.models.core.interactions import Interactions
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.results import Homes
from sojourn.models.core.roles import Role
from sojourn.models.core.trajectories import CHECKIN
from sojourn.models.core.venues import find_venues
from sojourn.models.method import Privacy

_VAGUE = Role.UNKNOWN, Role.OTHER  # a category that no keyword matches may mean "home" in another language
_HOUSEHOLD = 4
_PUBLIC_VISITORS = 20
# A household makes this share of its home's check-ins: each member has this many there, and no venue
# that they visit more.
_HOME_SHARE = 0.6
_HOME_CHECKINS = 5
# Whoever checks in at a home at least this share as often as its top visitor lives there too.
_RESIDENT_SHARE = 0.5


def protect(interactions: Interactions, estimates: Homes | None = None) -> Privacy:
    """Hide homes from all but their residents, and venues that may be private from all but their visitors."""
    venues, visits = interactions.venues, interactions.visits
    visitors, checkins = venues["visitors"], venues["checkins"]
    most = np.zeros(len(venues), np.float32)
    np.maximum.at(most, visits.columns, visits.values)
    returning = np.bincount(visits.columns.compress(visits.values > 1), minlength=len(venues))

    home = venues["role"] == Role.HOME
    public = ~np.isin(venues["role"], _VAGUE) | (returning > _HOUSEHOLD) | (visitors >= _PUBLIC_VISITORS)
    labelled = venues["home_labels"] > np.where(visitors <= _HOUSEHOLD, 0, checkins // 2)
    claimed = labelled | _has_household(interactions)
    if estimates is not None:
        claimed[_home_venues(interactions, estimates)] = True
    home |= claimed & ~public

    # With no category to go by, a few guests look like a few customers, until somebody keeps coming back.
    open_to_all = np.where(visitors > _HOUSEHOLD, 2 * most <= checkins, (visitors >= 3) & (returning == 0))
    guest = visits.values < (_RESIDENT_SHARE * most * home)[visits.columns]
    return Privacy(shared=(public | open_to_all) & (visitors >= 2) & ~home, homes=home, barred=guest)


def may_suggest(privacy: Privacy, interactions: Interactions, user: int, venues: Ints) -> tuple[Bools, Bools]:
    """Which of these venues the user may be told of, and which they had visited by the refit."""
    visits = interactions.visits
    entries = slice(0) if user == ABSENT else slice(visits.starts[user], visits.starts[user + 1])
    own = visits.columns[entries]
    visited, barred = np.isin(venues, own), np.isin(venues, own[privacy.barred[entries]])
    return np.where(visited, ~barred, privacy.shared[venues]), visited


def _has_household(interactions: Interactions) -> Bools:
    venues, visits = interactions.venues, interactions.visits
    favourite = np.repeat(np.maximum.reduceat(visits.values, visits.starts[:-1]), np.diff(visits.starts))
    loyal = np.flatnonzero(visits.values >= np.maximum(favourite, _HOME_CHECKINS))
    theirs = np.bincount(visits.columns[loyal], visits.values[loyal], len(venues))
    return np.asarray(theirs >= _HOME_SHARE * venues["checkins"])


def _home_venues(interactions: Interactions, estimates: Homes) -> Ints:
    places = np.zeros(len(estimates.venue), CHECKIN)
    places["venue"] = estimates.venue
    places["lat_e7"], places["lon_e7"] = np.rint(estimates.lat * E7), np.rint(estimates.lon * E7)
    found = find_venues(interactions.venue_table, interactions.venues, places)
    return found.compress(found != ABSENT)
