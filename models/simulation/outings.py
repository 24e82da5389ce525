"""When people go out, to which part of town, and for what."""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Ints, starts_of
from sojourn.models.core.trajectories import DAY, HOUR
from sojourn.models.simulation.cities import CITIES, Districts
from sojourn.models.simulation.people import People
from sojourn.models.simulation.venue_types import (
    HOME,
    HOTEL,
    OFFICE,
    STATION,
    VENUE_TYPES,
    draw_hours,
    draw_venue_types,
)

FIRST_MONDAY = 1_704_067_200  # 1 January 2024

_STOPS_PER_OUTING = 1.9
_SHORTEST_STAY = 180
_OUT_IN_TOWN = 0.25
_TIME_BITS = 33


class Stops(NamedTuple):
    """Visits that have no venue yet, sorted by user and time."""

    user: Ints
    time: Ints
    venue_type: Ints
    area: Ints  # the district that the user is in or near


def plan_stops(districts: Districts, people: People, rng: np.random.Generator) -> Stops:
    user = np.repeat(np.arange(len(people.visits), dtype=np.int32), people.visits)
    sets_out = rng.random(len(user)) < 1 / _STOPS_PER_OUTING
    sets_out[starts_of(people.visits)[:-1]] = True
    outing = np.cumsum(sets_out, dtype=np.int32) - 1

    departure, area, away = _plan_outings(districts, people, user[sets_out], rng)
    elapsed = np.cumsum(rng.lognormal(np.log(0.8 * HOUR), 0.9, len(user)).astype(np.int64))
    local = (departure - elapsed[sets_out])[outing] + elapsed
    venue_type = draw_venue_types(_on_weekend(local // DAY), local // HOUR % 24, rng)
    area, away = area[outing], away[outing]

    venue_type[away & (venue_type == HOME)] = HOTEL
    off_work = away & (venue_type == OFFICE)
    venue_type[off_work] = rng.integers(STATION, len(VENUE_TYPES), off_work.sum())
    for place, district in ((HOME, people.home), (OFFICE, people.work)):
        area[venue_type == place] = district[user[venue_type == place]]
    unshared = (venue_type == HOME) & ~people.checks_in_at_home[user]
    venue_type[unshared] = rng.integers(STATION, len(VENUE_TYPES), unshared.sum())

    time = FIRST_MONDAY + local - 60 * CITIES["offset"].astype(np.int32)[area // districts.per_city]
    order, time = _one_at_a_time(user, time)
    return Stops(user, time, venue_type[order], area[order])


def _plan_outings(
    districts: Districts, people: People, user: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints, Bools]:
    """Each outing's start in local seconds, its district, and whether it is part of a trip."""
    day = people.first_day[user] + rng.integers(people.days[user])
    weekend = _on_weekend(day)
    hour = draw_hours(weekend, rng).astype(np.int64)
    into_trip = day - people.trip_day[user]
    away = (into_trip >= 0) & (into_trip < people.trip_days[user])

    at_work = (weekend == 0) & (hour >= 9) & (hour < 18)
    area = np.where(at_work, people.work[user], people.home[user])
    downtown = np.where(away, people.destination[user], area - area % districts.per_city)
    in_town = away | (~at_work & (hour >= 9) & (rng.random(len(user)) < _OUT_IN_TOWN))
    area = np.where(in_town, downtown, area).astype(np.int32)
    return day * DAY + hour * HOUR + rng.integers(-HOUR // 2, HOUR // 2, len(user)), area, away


def _on_weekend(day: Ints) -> Ints:
    return (day % 7 >= 5).astype(np.int8)


def _one_at_a_time(user: Ints, time: Ints) -> tuple[Ints, Ints]:
    """The order of each user's stops, and their times, put off where two would collide."""
    moment = user.astype(np.int64) << _TIME_BITS | time
    order = np.argsort(moment, kind="stable")
    stays = _SHORTEST_STAY * np.arange(len(moment))
    return order, (np.maximum.accumulate(moment[order] - stays) + stays) & ((1 << _TIME_BITS) - 1)
