"""A simulated trace and the truth behind it, as frames and as files."""

import filecmp
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from sojourn.infra.core.trace import CHECKIN_SCHEMA
from sojourn.infra.errors import SojournError
from sojourn.models.core.arrays import Bools, Ints
from sojourn.models.simulation.cities import CITIES
from sojourn.models.simulation.venue_types import VENUE_TYPES
from sojourn.models.simulation.world import World, simulate_world

_MOST_PER_USER = 2_000
_CHECKINS_PER_USER = 130
_CHECKINS_PER_VENUE = 5


class Simulation(NamedTuple):
    """Each frame is made on request. Check-ins come in time order, with `CHECKIN_SCHEMA`."""

    world: World

    def checkins(self) -> pl.DataFrame:
        return self._visits(self.world.visits.published)

    def withheld(self) -> pl.DataFrame:
        return self._visits(~self.world.visits.published)

    def friendships(self) -> pl.DataFrame:
        first, second = self.world.friendships.T
        return pl.DataFrame({"user_id": _ids("u", first), "friend_id": _ids("u", second)})

    def homes(self) -> pl.DataFrame:
        people, venues = self.world.people, self.world.venues
        users = np.arange(len(people.home))
        return pl.DataFrame(
            {
                "user_id": _ids("u", users),
                "lat": venues.lat[users],
                "lon": venues.lon[users],
                "city": CITIES["name"][venues.city[users]],
                "checks_in_at_home": people.checks_in_at_home & ~people.tourist,
                "tourist": people.tourist,
            }
        )

    def _visits(self, chosen: Bools) -> pl.DataFrame:
        visits, venues = self.world.visits, self.world.venues
        venue = visits.venue[chosen]
        columns = {
            "user_id": _ids("u", visits.user[chosen]),
            "time": visits.time[chosen],
            "lat": venues.lat[venue],
            "lon": venues.lon[venue],
            "venue_id": _ids("v", venue),
            "category": pl.Series([each.category for each in VENUE_TYPES]).gather(venues.venue_type[venue]),
            "utc_offset_minutes": CITIES["offset"][venues.city][venue],
            "left_at": None,
            "venue_name": None,
        }
        return pl.DataFrame(columns, CHECKIN_SCHEMA)


def simulate(checkins: int, seed: int = 0, users: int | None = None, venues: int | None = None) -> Simulation:
    """The same arguments give the same trace. Users and venues grow with its size unless given."""
    users = users or max(checkins // _CHECKINS_PER_USER, 1)
    if not users <= checkins <= users * _MOST_PER_USER:
        raise SojournError(f"users must have between 1 and {_MOST_PER_USER:,} check-ins each, on average")
    return Simulation(simulate_world(checkins, users, venues or checkins // _CHECKINS_PER_VENUE, seed))


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write one of a simulation's frames as `replay` reads it, gzipped if the name ends in `.gz`.

    A file of that name may hold real check-ins, so it is never replaced.
    """
    if "time" in frame.columns:
        frame = frame.drop("left_at", "venue_name", strict=False)  # the simulation has neither
        frame = frame.with_columns(pl.from_epoch("time")).rename({"time": "timestamp"})
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A file that was cut short would pass for a trace, so it gets its name only once it is whole.
        with tempfile.TemporaryDirectory(prefix=".sojourn-simulate-partial-", dir=path.parent) as staging:
            staged = Path(staging, path.name)
            frame.write_csv(
                staged,
                datetime_format="%FT%TZ",
                compression="gzip" if path.suffix == ".gz" else "uncompressed",
            )
            if not path.exists():
                staged.rename(path)
            elif not filecmp.cmp(staged, path, shallow=False):
                raise SojournError(
                    f"{path} exists, and holds something else: move it, or choose another name"
                )
    except OSError as error:
        raise SojournError(f"cannot write {path}: {error.strerror or error}") from None


def _ids(prefix: str, numbers: Ints) -> pl.Series:
    return prefix + pl.Series(numbers + 1).cast(pl.String)
