"""Each detection feature's value for the last pair of some users. See `example.py`."""

from tests.models.fused.features.example import (
    BO_AS_COMPANION,
    GYM_SOON_AFTER,
    GYM_TO_BAR,
    GYM_TO_CAFE,
    GYM_TO_OFFICE,
    OFFICE_SOON_BEFORE,
    OFFICE_TO_BAR,
    OFFICE_TO_CAFE,
    OFFICE_TO_GYM,
    decay,
    log_byte,
    outing,
    weight,
)

MARGIN = 5 / 60  # the gap is taken from 8:55 to 13:05

# Ana's eight earlier pairs, by how many hours before the gap each opened.
AGES = 169, 168, 167, 166.95, 165, 48, 47, 43
HOURS_LONG = 1, 1, 0.05, 1.95, 117, 1, 4, 43
OTHER_VISITS = 0, 1, 2, 2, 1, 2, 1, 1  # among these eight, to the venue where it opened
# The minutes between 8:55 and 13:05, of the 120 around its opening on any day, and of the 180 on a Monday.
DAILY = 5, 65, 120, 120, 120, 65, 120, 5
WEEKLY = 35, 95, 155, 158, 155, 0, 0, 0

KM_PER_HOUR = (14.1 + 4.1 + 4.2 + 0) / (169 + 169.5 + 3 + 24)  # Ana, Bo, Cy and Di
# In five-minute ticks: 17 check-ins came in the 169 hours before the gap, and 47 whole ticks lie inside it.
USUAL_CHECKINS = 17 / (169 * 12 + 1) * 47


def pairs(*ages):
    return sum(weight(age - MARGIN) for age in ages)


def weighted(values):
    return sum(pairs(age) * value for age, value in zip(AGES, values, strict=True))


EXPECTED = {
    "pair.hours": {"ana": 4},
    "pair.km": {"ana": 3.5, "cy": 3.6},
    "pair.expected_hours": {"ana": 3.5 / KM_PER_HOUR},
    "pair.hours_before": {"ana": 43, "bo": 1000},
    "pair.km_before": {"ana": 3.5, "cy": 0.6, "bo": 1},
    "pair.activity_ratio": {"ana": (1 + 2) / (USUAL_CHECKINS + 2)},
    "pair.pace_of_8": {"ana": (181 - 10) / 7, "hal": (39**2 - 32**2) / 7},
    "pair.pace_of_32": {"ana": (181 - 8) / 9, "hal": (39**2 - 8**2) / 31},
    "pair.pace_of_all": {"ana": (181 - 8) / 9, "hal": 39**2 / 39},
    "pair.checkins_known": {"ana": 10},
    "rhythm.pairs": {"ana": pairs(*AGES), "bo": 0},
    "rhythm.this_week": {"ana": sum(decay(age - MARGIN, 168) for age in AGES)},
    "rhythm.shorter": {"ana": pairs(169, 168, 167, 166.95, 48)},
    "rhythm.a_little_shorter": {"ana": pairs(166.95)},
    "rhythm.as_long": {"ana": pairs(47), "gus": pairs(23, 19)},
    "rhythm.minutes_long": {"ana": pairs(167)},
    "rhythm.in_outings": {"ana": weighted(outing(hours) for hours in HOURS_LONG)},
    "rhythm.at_these_hours": {"ana": weighted(DAILY) / 120},
    "rhythm.on_these_weekdays": {"ana": weighted(WEEKLY) / 180},
    "rhythm.from_start": {"ana": pairs(168, 47)},
    "rhythm.from_start_sooner": {"ana": pairs(168), "gus": 0},
    "rhythm.to_end": {"ana": pairs(166.95, 47)},
    "rhythm.to_end_sooner": {"ana": pairs(166.95), "gus": 0},
    "rhythm.direct": {"ana": pairs(47), "gus": pairs(24, 19)},
    "rhythm.direct_as_long": {"ana": pairs(47), "gus": pairs(19)},
    "rhythm.returns": {"ana": weighted(n / (n + 1) for n in OTHER_VISITS)},
    "rhythm.returns_at_these_hours": {
        "ana": weighted(minutes / 120 * n / (n + 1) for minutes, n in zip(DAILY, OTHER_VISITS, strict=True))
    },
    "rhythm.returns_to_favourites": {"ana": weighted(n / (n + 0.05 * 8 + 2) for n in OTHER_VISITS)},
    "endpoint.start_visitors": {"ana": 2},
    "endpoint.end_visitors": {"ana": 3},
    "endpoint.companions_out": {"ana": BO_AS_COMPANION, "gus": 0},
    "endpoint.start_soon_before": {"ana": OFFICE_SOON_BEFORE},
    "endpoint.end_soon_after": {"ana": GYM_SOON_AFTER},
    "endpoint.start_links": {"ana": log_byte(OFFICE_TO_CAFE + OFFICE_TO_GYM + OFFICE_TO_BAR)},
    "endpoint.end_links": {"ana": log_byte(GYM_TO_OFFICE + GYM_TO_CAFE + GYM_TO_BAR)},
    "endpoint.start_quarter": {"ana": log_byte(2 + 2)},  # the visitors of the office and the cafe
    "endpoint.end_quarter": {"ana": log_byte(3)},
    "endpoint.same_venue": {"ana": 0, "di": 1},
    "endpoint.back_to_previous": {"ana": 1, "cy": 0, "di": 0},
    "endpoint.nights": {"ana": 0, "di": 1, "gus": 1, "bo": 3},  # a day begins at 4:00; Bo's seven are capped
}
