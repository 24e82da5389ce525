"""Who lives where, how much they check in, when they travel, and who their friends are."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Ints, distinct
from sojourn.models.simulation.cities import Districts

DAYS = 364

_CHECK_IN_AT_HOME = 0.4
_TRAVELLERS = 0.3
_TOURISTS = 0.04


class People(NamedTuple):
    """Numbered by home district, so that close numbers are neighbours."""

    home: Ints  # a district
    work: Ints
    checks_in_at_home: Bools
    visits: Ints
    first_day: Ints
    days: Ints
    destination: Ints  # the central district of another city
    trip_day: Ints
    trip_days: Ints  # 0 for those who stay put
    tourist: Bools  # checks in only while on the trip


def draw_people(districts: Districts, count: int, visits: int, rng: np.random.Generator) -> People:
    per_city, cities = districts.per_city, len(districts.size) // districts.per_city
    # Homes lie further out than venues do, and offices further in.
    housing = districts.size * np.tile(np.arange(per_city) + 2, cities) ** 0.6
    home = np.sort(rng.choice(len(housing), count, p=housing / housing.sum()))
    city = home // per_city
    tourist = rng.random(count) < _TOURISTS

    keenness = np.where(tourist, 0.2, np.minimum(rng.lognormal(0, 1.15, count), 35))
    made = 1 + rng.multinomial(visits - count, keenness / keenness.sum())
    daily = rng.lognormal(np.log(0.16 * np.sqrt(made)), 0.5)
    trip_days = rng.integers(3, 9, count) * (tourist | (rng.random(count) < _TRAVELLERS))
    days = np.where(tourist, trip_days, np.minimum(made / daily + 21, DAYS).astype(np.int64))
    first_day = rng.integers(DAYS - days + 1)
    return People(
        home,
        work=per_city * city + (per_city * rng.random(count) ** 3).astype(np.int64),
        checks_in_at_home=rng.random(count) < _CHECK_IN_AT_HOME,
        visits=made,
        first_day=first_day,
        days=days,
        destination=per_city * ((city + rng.integers(1, cities, count)) % cities),
        trip_day=first_day + rng.integers(days - trip_days + 1),
        trip_days=trip_days,
        tourist=tourist,
    )


def draw_friendships(people: People, rng: np.random.Generator) -> Ints:
    """Each pair of friends once, in order. Most live near each other, and keen users have more."""
    count = len(people.home)
    first = np.repeat(np.arange(count), rng.poisson(0.4 * np.sqrt(people.visits)))
    second = (first + count ** (rng.random(len(first)) ** 1.5)).astype(np.int64) % count
    links = distinct((np.minimum(first, second) * count + np.maximum(first, second))[first != second])
    return np.column_stack(np.divmod(links, count))
