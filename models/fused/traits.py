"""What everybody's check-ins say about each venue, in one byte for each figure."""

import numpy as np

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.arrays import Bools, Ints, Rows, f32, kernel
from sojourn.models.census import Survey
from sojourn.models.fused.clock import OUTING, fade, is_weekend
from sojourn.models.trajectories import DAY, HOUR, Trajectories, local_time

AVERAGE_HOUR = 32
TRAITS = np.dtype(
    [
        ("shared", "?"),  # anyone may be told of it
        ("entropy", "u1"),  # in sixteenths of a bit
        ("this_week", "u1"),  # check-ins, faded with age, on a logarithmic scale
        ("this_month", "u1"),
        ("weekend", "u1"),  # shares of its check-ins, out of 255
        ("soon_after", "u1"),  # another check-in by the same user
        ("soon_before", "u1"),
        ("hours", "u1", 24),  # how busy each local hour is
    ]
)
# A venue's own check-ins are mixed with this many imaginary, ordinary ones.
_PRIOR = 2
ORDINARY_SHARE = 0.3
_TOTALS = np.dtype(
    [(name, "<f4") for name in ("this_week", "this_month", "weekend", "soon_after", "soon_before")]
    + [("hours", "<f4", 24)]
)


def describe_venues(survey: Survey, shared: Bools, now: int) -> Rows:
    totals, traits = np.zeros(len(shared), _TOTALS), np.zeros(len(shared), TRAITS)
    _add_up(survey.trajectories, survey.venue_of, now, totals)
    _share_out(totals, survey.census.venues, traits)
    for name in ("this_week", "this_month"):
        traits[name] = np.minimum(16 * np.log2(1 + 4 * totals[name]), 255)
    traits["entropy"] = np.minimum(16 * venue_entropy(survey.census), 255)
    traits["shared"] = shared
    return traits


@kernel
def _add_up(trajectories: Trajectories, venue_of: Ints, now: int, totals: Rows) -> None:
    checkins = trajectories.checkins
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            checkin, venue = checkins[row], totals[venue_of[row]]
            venue.this_week += fade(f32(now - checkin.time), f32(3 * DAY))
            venue.this_month += fade(f32(now - checkin.time), f32(30 * DAY))
            venue.weekend += is_weekend(local_time(checkin))
            venue.hours[local_time(checkin) % DAY // HOUR] += 1
            if row > trajectories.starts[user]:
                closeness = fade(f32(checkin.time - checkins[row - 1].time), f32(OUTING))
                venue.soon_after += closeness
                totals[venue_of[row - 1]].soon_before += closeness


@kernel
def _share_out(totals: Rows, venues: Rows, traits: Rows) -> None:
    for venue in range(len(totals)):
        total, trait, each = totals[venue], traits[venue], 1 / (venues[venue].checkins + _PRIOR)
        trait.weekend = 255 * each * (total.weekend + ORDINARY_SHARE * _PRIOR)
        trait.soon_after = 255 * each * (total.soon_after + ORDINARY_SHARE * _PRIOR)
        trait.soon_before = 255 * each * (total.soon_before + ORDINARY_SHARE * _PRIOR)
        hours = total.hours
        for hour in range(24):
            blurred = 0.4 * hours[hour] + 0.3 * (hours[hour - 1] + hours[hour - 23])
            trait.hours[hour] = min(AVERAGE_HOUR * each * (24 * blurred + _PRIOR), 255.0)
