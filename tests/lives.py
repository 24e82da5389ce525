"""Made-up people with plain habits, whose homes a reader can see in the code."""

import numpy as np

from sojourn.models.core.geo import haversine_km
from tests.traces import dataset_of, trace_of

MONDAY = 1_704_067_200  # 2024-01-01T00:00Z
LISBON, OSLO = (38.72, -9.14), (59.91, 10.75)


def spot(city, north_km, east_km=0.0):
    lon = city[1] + east_km / 111.2 / np.cos(np.radians(city[0]))
    return city[0] + north_km / 111.2, (lon + 180) % 360 - 180


def km_from(homes, user, position):
    return haversine_km(homes.lat[user], homes.lon[user], *position)


def visit(user, day, hour, position, venue, category=None, offset=0):
    """A check-in at this local hour."""
    return (user, int(MONDAY + day * 86400 + hour * 3600 - offset * 60), *position, venue, category, offset)


def commuter(user, days, city=LISBON, north_km=8, at_home=False, categories=False, offset=0):
    """Lives `north_km` north of the centre, and works and lunches in the centre."""
    home, area = spot(city, north_km), f"{city}{north_km}"
    station = (spot(city, north_km, 0.3), f"station{area}", "Subway")
    grocer = (spot(city, north_km + 0.3), f"grocer{area}", "Grocery Store")
    flat = (home, f"flat{user}{area}", "Home (private)")
    office, diner = (city, f"office{city}", "Office"), (spot(city, 0.2), f"diner{city}", "Diner")
    rows = []
    for day in days:
        if day % 7 < 5:
            stops = [(7.7, station), (8.6, office), (12.5, diner), (13.5, office)]
            stops += [(19, grocer)] * (day % 2)
        else:
            stops = [(11, grocer)]
        if at_home:
            stops.append(((7, 20, 23, 15 if day % 7 > 4 else 22)[day % 4], flat))
        for hour, (position, venue, category) in stops:
            rows.append(visit(user, day, hour, position, venue, category if categories else None, offset))
    return rows


def tourist(user, first_day, city=LISBON):
    """Three days of sights, from a hotel."""
    stops = [(8, 1.0, "hotel"), (11, 1.5, "castle"), (15, 2.0, "museum"), (23, 1.0, "hotel")]
    return [
        visit(user, day, hour, spot(city, 0, east_km), f"{venue}{city}")
        for day in range(first_day, first_day + 3)
        for hour, east_km, venue in stops
    ]


def town(city=LISBON, days=range(120), **habits):
    """Twelve commuters and twelve tourists, as the crowd around the user under test."""
    rows = []
    for n in range(12):
        rows += commuter(f"local{n}{city}", days[n % 3 :: 3], city, (8, -7, 5)[n // 4], **habits)
        rows += tourist(f"tourist{n}{city}", days[n * len(days) // 13], city)
    return rows


def dataset_with_users(rows, friends=()):
    """The dataset of these rows, and each user's number in it."""
    trace = trace_of(rows, friends)
    names = trace.users.of(trace.trajectories.users)
    return dataset_of(trace), {name: number for number, name in enumerate(names)}
