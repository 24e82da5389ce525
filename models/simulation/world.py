"""A year of visits in a few cities, and which of them are published."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Floats, Ints
from sojourn.models.simulation.cities import draw_venues, lay_out_districts, on_streets, positions
from sojourn.models.simulation.outings import plan_stops
from sojourn.models.simulation.people import People, draw_friendships, draw_people
from sojourn.models.simulation.venue_choice import choose_venues
from sojourn.models.simulation.venue_types import HOME

_WITHHELD_SHARE = 0.25
_HOME_SPRAWL = 1.6


class Venues(NamedTuple):
    """The venues. The first are the homes: user `u` lives at venue `u`."""

    venue_type: Ints
    city: Ints
    lat: Floats
    lon: Floats


class Visits(NamedTuple):
    """In time order."""

    user: Ints
    time: Ints
    venue: Ints
    published: Bools


class World(NamedTuple):
    venues: Venues
    people: People
    friendships: Ints
    visits: Visits


def simulate_world(checkins: int, users: int, venues: int, seed: int) -> World:
    """Exactly `checkins` visits are published. `venues` counts the public ones, visited or not."""
    rng = np.random.default_rng(seed)
    districts = lay_out_districts(venues, rng)
    public, group_starts = draw_venues(districts, venues, rng)
    people = draw_people(districts, users, round(checkins / (1 - _WITHHELD_SHARE)), rng)
    friendships = draw_friendships(people, rng)

    city = np.append(people.home, public.district) // districts.per_city
    point = np.append(on_streets(districts, people.home, _HOME_SPRAWL, rng), public.point)
    all_venues = Venues(np.append(np.full(users, HOME), public.venue_type), city, *positions(city, point))

    stops = plan_stops(districts, people, rng)
    chosen = users + choose_venues(stops, districts, group_starts, friendships, rng)
    venue = np.where(stops.venue_type == HOME, stops.user, chosen)
    order = _time_order(stops.time)
    published = np.zeros(len(order), np.bool_)
    published[rng.choice(len(order), checkins, replace=False, shuffle=False)] = True
    visits = Visits(stops.user[order], stops.time[order], venue[order], published)
    return World(all_venues, people, friendships, visits)


def _time_order(time: Ints) -> Ints:
    """A stable argsort, several times faster for sorting the row numbers along in the low bits."""
    return np.sort(time << 32 | np.arange(len(time))) & 0xFFFFFFFF
