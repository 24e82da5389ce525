"""A venue is one id at one place.

An id may belong to a chain, a city or one user alone, and a row may be wrong. So check-ins that share an
id but lie far apart are at different venues, and each venue is where most of its visitors say it is.
"""

from typing import NamedTuple

import numpy as np

from sojourn.models.core.arrays import Bools, Ints, Row, Rows, bisect, i64, inner, kernel, owners, starts_of
from sojourn.models.core.geo import KM_PER_E7, east_scale, flat_km
from sojourn.models.core.grid import cell_keys
from sojourn.models.core.keys import ABSENT, KeyTable, find, mix, number
from sojourn.models.core.trajectories import Trajectories

VENUE = np.dtype(
    [
        ("venue", "<u8"),  # the key of its id
        ("first_time", "<i8"),
        ("lat_e7", "<i4"),
        ("lon_e7", "<i4"),
        ("checkins", "<i4"),
        ("visitors", "<i4"),
        ("home_labels", "<i4"),  # check-ins whose category calls it a home
        ("category", "<u2"),
        ("role", "u1"),
    ]
)

# No check-in is further than this from its venue.
RADIUS_KM = 0.25
_CELL_KM = 0.04
_CLUSTER_KM = RADIUS_KM - 1.5 * _CELL_KM  # leaves room for a cell's diagonal


class VenueTable(NamedTuple):
    """The id that `ids` numbers `n` has the venues from `starts[n]` to `starts[n + 1]`, south to north."""

    ids: KeyTable
    starts: Ints

    def scattered_ids(self) -> int:
        """How many ids lie in several places."""
        return int(np.count_nonzero(np.diff(self.starts) > 1))


def group_venues(trajectories: Trajectories) -> tuple[VenueTable, Rows, Ints]:
    """The table, the venues with only their ids and positions, and the venue number of each check-in."""
    checkins = trajectories.checkins
    ids, id_of = number(np.ascontiguousarray(checkins["venue"]))
    venues, varies = np.zeros(len(ids.keys), VENUE), np.zeros(len(ids.keys), np.bool_)
    _take_first_positions(checkins, id_of, venues, varies)
    if not varies.any():
        return VenueTable(ids, np.arange(len(venues) + 1, dtype=np.int32)), venues, id_of

    rows = np.flatnonzero(varies[id_of])
    varied = trajectories.keep(rows)
    centres = rows[_cluster(varied, id_of[rows])]
    sizes = np.maximum(np.bincount(id_of[centres], minlength=len(venues)), 1)
    table, venues = VenueTable(ids, starts_of(sizes).astype(np.int32)), venues.repeat(sizes)
    for axis in ("lat_e7", "lon_e7"):
        venues[axis][varies.repeat(sizes)] = checkins[axis][centres]
    venue_of = table.starts[id_of]
    venue_of[rows] = find_venues(table, venues, varied.checkins)
    return table, venues, venue_of


@inner
def find_venue(table: VenueTable, venues: Rows, place: Row) -> int:
    """The nearest venue with the id of a check-in, or `ABSENT` if there is none within `RADIUS_KM`."""
    known = find(table.ids, place.venue)
    if known == ABSENT:
        return ABSENT
    first, end = i64(table.starts[known]), i64(table.starts[known + 1])
    if venues[first].lat_e7 == place.lat_e7 and venues[first].lon_e7 == place.lon_e7:
        return first
    nearest, least_km, scale = i64(ABSENT), RADIUS_KM, east_scale(place)
    for venue in range(bisect(venues["lat_e7"], first, end, place.lat_e7 - RADIUS_KM / KM_PER_E7), end):
        if venues[venue].lat_e7 > place.lat_e7 + RADIUS_KM / KM_PER_E7:
            break
        km = flat_km(place, venues[venue], scale)
        if km < least_km:
            nearest, least_km = venue, km
    return nearest


@kernel
def find_venues(table: VenueTable, venues: Rows, places: Rows) -> Ints:
    numbers = np.empty(len(places), np.int32)
    for index in range(len(places)):
        numbers[index] = find_venue(table, venues, places[index])
    return numbers


@inner
def same_venue(first: Row, second: Row) -> bool:
    """Whether two check-ins can be at one venue, for those that no table knows yet."""
    if first.venue != second.venue:
        return False
    return _same_position(first, second) or flat_km(first, second, east_scale(first)) < 2 * RADIUS_KM


@inner
def _same_position(first: Row, second: Row) -> bool:
    return bool((first.lat_e7 == second.lat_e7) & (first.lon_e7 == second.lon_e7))


@kernel
def _take_first_positions(checkins: Rows, id_of: Ints, venues: Rows, varies: Bools) -> None:
    seen = 0
    for row in range(len(checkins)):
        checkin, venue = checkins[row], venues[id_of[row]]
        if id_of[row] == seen:
            venue.venue, venue.lat_e7, venue.lon_e7 = checkin.venue, checkin.lat_e7, checkin.lon_e7
            seen += 1
        elif not _same_position(checkin, venue):
            varies[id_of[row]] = True


def _cluster(trajectories: Trajectories, id_of: Ints) -> Ints:
    """One row for each venue, to stand for its position, in order of id and then latitude."""
    checkins = trajectories.checkins
    cells, cell_of = number(mix(np.ascontiguousarray(checkins["venue"]), cell_keys(checkins, _CELL_KM)))
    rows, visitors = _vote_on_positions(checkins, owners(trajectories.starts), cell_of, len(cells.keys))
    order = np.argsort(id_of[rows].astype(np.int64) << 32 | checkins["lat_e7"][rows] + 2**30, kind="stable")
    rows = rows[order]
    busiest_first = np.lexsort([-np.bincount(cell_of)[order], -visitors[order]])
    centres: Ints = rows[_choose_centres(checkins.take(rows), busiest_first)]
    return centres


@kernel
def _vote_on_positions(checkins: Rows, user_of: Ints, cell_of: Ints, cells: int) -> tuple[Ints, Ints]:
    """For each cell, a row at the position that most of its visitors give, and how many visitors it has.

    This is Boyer and Moore's majority vote, with one vote for each user.
    """
    winners, leads = np.zeros(cells, np.int64), np.zeros(cells, np.int64)
    visitors, last_voter = np.zeros(cells, np.int64), np.full(cells, ABSENT)
    for row in range(len(checkins)):
        cell = cell_of[row]
        if last_voter[cell] != user_of[row]:
            last_voter[cell] = user_of[row]
            visitors[cell] += 1
            if not leads[cell]:
                winners[cell] = row
            leads[cell] += 1 if _same_position(checkins[row], checkins[winners[cell]]) else -1
    return winners, visitors


@kernel
def _choose_centres(places: Rows, turns: Ints) -> Bools:
    """In turn, each place that no centre covers becomes one. `places` ascend by id and then latitude."""
    chosen, covered = np.zeros(len(places), np.bool_), np.zeros(len(places), np.bool_)
    for turn in turns:
        if not covered[turn]:
            chosen[turn] = True
            _cover(places, turn, i64(-1), covered)
            _cover(places, turn, i64(1), covered)
    return chosen


@inner
def _cover(places: Rows, centre: int, step: int, covered: Bools) -> None:
    here, scale, other = places[centre], east_scale(places[centre]), centre + step
    while 0 <= other < len(places) and places[other].venue == here.venue:
        if abs(float(places[other].lat_e7) - here.lat_e7) * KM_PER_E7 > _CLUSTER_KM:
            break
        covered[other] |= flat_km(here, places[other], scale) <= _CLUSTER_KM
        other += step
