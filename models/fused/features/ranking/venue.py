"""Features from everybody's check-ins at a candidate. A refit stores each statistic in one byte."""

import numpy as np

from sojourn.models.alpm.entropy_distance import venue_entropy
from sojourn.models.core.arrays import Floats, Ints, Row, Rows, f32, i64, inner, kernel, summing
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.trajectories import DAY, HOUR, Trajectories, local_time
from sojourn.models.fused.features.clock import OUTING, LocalInterval, decay, is_weekend, recurrences
from sojourn.models.fused.features.ranking.buffer import (
    CandidateBuffer,
)
from sojourn.models.fused.features.ranking.distance import DistanceFeature
from sojourn.models.fused.features.table import feature_group, linear, logarithmic
from sojourn.models.method import Privacy

AVERAGE_HOUR = 32
VENUE_STATS = np.dtype(
    [
        ("shared", "?"),  # anyone may be told of it
        ("home", "?"),
        ("entropy", "u1"),  # in sixteenths of a bit
        ("this_week", "u1"),  # check-ins, decayed with age; this and the next six by `log_byte`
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


@feature_group(after=DistanceFeature)
class VenueFeature:
    """All are 0 for a venue that is newer than the snapshot. The linear ones are bytes of `VENUE_STATS`."""

    CHECKINS = logarithmic(floor=1)
    VISITORS = logarithmic(floor=1)
    ENTROPY = linear()
    AGE = linear()
    IDLE = linear()
    BLOCK_VISITORS = linear()
    QUARTER_VISITORS = linear()
    BUSY_THIS_WEEK = linear()
    BUSY_THIS_MONTH = linear()
    BUSY_AT_WEEKENDS = linear()
    # Against the venue's average hour.
    BUSY_DURING = logarithmic(floor=0.1)
    BUSY_AT_START = logarithmic(floor=0.1)
    BUSY_AT_END = logarithmic(floor=0.1)
    SOON_AFTER_OTHERS = linear()
    SOON_BEFORE_OTHERS = linear()


@inner
def add_venue_features(
    buffer: CandidateBuffer, venues: Rows, venue_stats: Rows, interval: LocalInterval
) -> None:
    for hour in range(24):
        earlier = f32((interval.opens - hour * HOUR - HOUR // 2) % DAY)
        buffer.hours[hour] = recurrences(interval, earlier, f32(DAY), f32(HOUR)) * HOUR / interval.seconds
    inset = min(i64(interval.seconds) // 2, 2100)
    first = (interval.opens + inset) % DAY // HOUR
    last = (interval.opens + i64(interval.seconds) - inset) % DAY // HOUR
    for column in range(buffer.size[0]):  # a short loop of its own, so that its cache misses overlap
        if buffer.candidates[column].number != ABSENT:
            buffer.venue_stats[column] = venue_stats[buffer.candidates[column].number]
    for column in range(buffer.size[0]):
        number, features = buffer.candidates[column].number, buffer.features[:, column]
        if number == ABSENT:
            continue
        venue, stats = venues[number], buffer.venue_stats[column]
        features[VenueFeature.CHECKINS], features[VenueFeature.VISITORS] = venue.checkins, venue.visitors
        features[VenueFeature.ENTROPY] = stats.entropy
        features[VenueFeature.AGE], features[VenueFeature.IDLE] = stats.age, stats.idle
        features[VenueFeature.BLOCK_VISITORS], features[VenueFeature.QUARTER_VISITORS] = (
            stats.block,
            stats.quarter,
        )
        features[VenueFeature.BUSY_THIS_WEEK] = stats.this_week
        features[VenueFeature.BUSY_THIS_MONTH] = stats.this_month
        features[VenueFeature.BUSY_AT_WEEKENDS] = stats.weekend
        features[VenueFeature.SOON_AFTER_OTHERS] = stats.soon_after
        features[VenueFeature.SOON_BEFORE_OTHERS] = stats.soon_before
        features[VenueFeature.BUSY_AT_START] = f32(stats.hours[first]) * f32(1 / AVERAGE_HOUR)
        features[VenueFeature.BUSY_AT_END] = f32(stats.hours[last]) * f32(1 / AVERAGE_HOUR)
        features[VenueFeature.BUSY_DURING] = _busy(buffer.hours, stats)


@summing
def _busy(shares: Floats, stats: Row) -> float:
    total = f32(0)
    for hour in range(24):
        total += shares[hour] * f32(stats.hours[hour])
    return total / f32(AVERAGE_HOUR)


def fit_venue_stats(dataset: Dataset, privacy: Privacy, now: int) -> Rows:
    totals, venue_stats = np.zeros(len(privacy.shared), _TOTALS), np.zeros(len(privacy.shared), VENUE_STATS)
    _add_up(dataset.trajectories, dataset.venue_of, now, totals)
    _store_shares(totals, dataset.interactions.venues, venue_stats)
    for name in ("this_week", "this_month"):
        venue_stats[name] = log_byte(totals[name])
    venue_stats["age"] = log_byte((now - dataset.interactions.venues["first_time"]).clip(0) / DAY)
    venue_stats["idle"] = log_byte((now - totals["last_time"]).clip(0) / DAY)
    venue_stats["entropy"] = np.minimum(16 * venue_entropy(dataset.interactions), 255)
    venue_stats["shared"], venue_stats["home"] = privacy.shared, privacy.homes
    return venue_stats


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
            venue.this_week += decay(f32(now - checkin.time), f32(3 * DAY))
            venue.this_month += decay(f32(now - checkin.time), f32(30 * DAY))
            venue.last_time = max(venue.last_time, checkin.time)
            venue.weekend += is_weekend(local_time(checkin))
            venue.hours[local_time(checkin) % DAY // HOUR] += 1
            if row > trajectories.starts[user]:
                closeness = decay(f32(checkin.time - checkins[row - 1].time), f32(OUTING))
                venue.soon_after += closeness
                totals[venue_of[row - 1]].soon_before += closeness


@kernel
def _store_shares(totals: Rows, venues: Rows, venue_stats: Rows) -> None:
    for venue in range(len(totals)):
        total, stats, each = totals[venue], venue_stats[venue], 1 / (venues[venue].checkins + _PRIOR)
        stats.weekend = 255 * each * (total.weekend + ORDINARY_SHARE * _PRIOR)
        stats.soon_after = 255 * each * (total.soon_after + ORDINARY_SHARE * _PRIOR)
        stats.soon_before = 255 * each * (total.soon_before + ORDINARY_SHARE * _PRIOR)
        hours = total.hours
        for hour in range(24):
            blurred = 0.4 * hours[hour] + 0.3 * (hours[hour - 1] + hours[hour - 23])
            stats.hours[hour] = min(AVERAGE_HOUR * each * (24 * blurred + _PRIOR), 255.0)
