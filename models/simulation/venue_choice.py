"""Which venue a stop is at.

Everybody has an endless list of favourites for each type of venue and part of town, and mostly
picks from its top. An entry is a hash of whose list it is and its rank, so no list is ever stored.
"""

import numpy as np

from sojourn.models.core.arrays import Floats, Ints, Keys
from sojourn.models.core.keys import mix
from sojourn.models.simulation.cities import Districts
from sojourn.models.simulation.outings import Stops
from sojourn.models.simulation.venue_types import VENUE_TYPES

_VARIETY = np.array([venue_type.variety for venue_type in VENUE_TYPES], np.float32)
_FRIENDS_CHOICE = 0.15
_CHOSEN_BY_POPULARITY = 0.6


def choose_venues(
    stops: Stops, districts: Districts, group_starts: Ints, friendships: Ints, rng: np.random.Generator
) -> Ints:
    """The public venue of each stop. That of a stop at home means nothing."""
    variety = _VARIETY[stops.venue_type]
    rank = np.exp(np.minimum(variety * rng.standard_exponential(len(variety), np.float32), 20))
    salt = rng.integers(1 << 63, size=1, dtype=np.uint64)
    entry = mix(
        salt, (_chooser(stops, friendships, rng) * len(districts.size) + stops.area) * len(VENUE_TYPES)
    )
    entry = mix(entry, rank.astype(np.int64) * len(VENUE_TYPES) + stops.venue_type)

    # A first choice is close by; the further down the list, the further people will go.
    reach = np.minimum(np.sqrt(rank.astype(np.int32)) + 1, districts.per_city)
    district = districts.nearest[stops.area, (reach * _uniform(entry, 0) ** 3).astype(np.int32)]
    group = district * len(VENUE_TYPES) + stops.venue_type
    # The first venues of a group are its famous ones.
    place = np.where(_uniform(entry, 1) < _CHOSEN_BY_POPULARITY, _uniform(entry, 2) ** 4, _uniform(entry, 2))
    venues: Ints = group_starts[group] + (np.diff(group_starts)[group] * place).astype(np.int32)
    return venues


def _chooser(stops: Stops, friendships: Ints, rng: np.random.Generator) -> Ints:
    """Whose favourites decide: the user's own or, now and then, a friend's."""
    closest = np.arange(stops.user[-1] + 1)
    befriended, first_link = np.unique(friendships[:, 0], return_index=True)
    closest[befriended] = friendships[first_link, 1]
    led = (_VARIETY[stops.venue_type] > 1) & (rng.random(len(stops.user), np.float32) < _FRIENDS_CHOICE)
    return np.where(led, closest[stops.user], stops.user)


def _uniform(hashes: Keys, part: int) -> Floats:
    """One of the four independent numbers in [0, 1) that each hash holds."""
    return (hashes >> np.uint64(16 * part)).astype(np.uint16).astype(np.float32) / (1 << 16)
