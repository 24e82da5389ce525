"""What everybody's check-ins say about each venue, in one byte for each figure."""

import numpy as np

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.core.arrays import Floats, Ints, Rows, f32, kernel
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.trajectories import DAY, HOUR, Trajectories, local_time
from sojourn.models.fused.clock import OUTING, fade, is_weekend
from sojourn.models.method import Privacy

AVERAGE_HOUR = 32
TRAITS = np.dtype(
    [
        ("shared", "?"),  # anyone may be told of it
        ("home", "?"),
        ("entropy", "u1"),  # in sixteenths of a bit
        ("this_week", "u1"),  # check-ins, faded with age; this and the next six by `log_byte`
        ("this_month", "u1"),
        ("age", "u1"),  # days since its first check-in
        ("idle", "u1"),  # and since its last
        ("block", "u1"),  # the visitors of all the venues around it
        ("quarter", "u1"),
        ("links", "u1"),  # the strength of all its links to other venues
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
    + [("last_time", "<i8"), ("hours", "<f4", 24)]
)


def describe_venues(dataset: Dataset, privacy: Privacy, now: int) -> Rows:
    totals, traits = np.zeros(len(privacy.shared), _TOTALS), np.zeros(len(privacy.shared), TRAITS)
    _add_up(dataset.trajectories, dataset.venue_of, now, totals)
    _share_out(totals, dataset.interactions.venues, traits)
    for name in ("this_week", "this_month"):
        traits[name] = log_byte(totals[name])
    traits["age"] = log_byte((now - dataset.interactions.venues["first_time"]).clip(0) / DAY)
    traits["idle"] = log_byte((now - totals["last_time"]).clip(0) / DAY)
    traits["entropy"] = np.minimum(16 * venue_entropy(dataset.interactions), 255)
    traits["shared"], traits["home"] = privacy.shared, privacy.homes
    return traits


def log_byte(amounts: Floats | Ints) -> Floats:
    """From a quarter to about 16,000, in steps of 4%."""
    steps: Floats = 16 * np.log2(1 + 4 * amounts, dtype=np.float32)
    return steps.clip(max=255)


@kernel
def _add_up(trajectories: Trajectories, venue_of: Ints, now: int, totals: Rows) -> None:
    checkins = trajectories.checkins
    for user in range(len(trajectories.users)):
        for row in range(trajectories.starts[user], trajectories.starts[user + 1]):
            checkin, venue = checkins[row], totals[venue_of[row]]
            venue.this_week += fade(f32(now - checkin.time), f32(3 * DAY))
            venue.this_month += fade(f32(now - checkin.time), f32(30 * DAY))
            venue.last_time = max(venue.last_time, checkin.time)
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
