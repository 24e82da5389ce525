"""Each ranking feature's value for some candidates of Ana's last gap. See `example.py`.

With five minutes more on each side, the gap covers the 250 minutes from 8:55 to 13:05.
"""

from math import floor, log2, sqrt

from tests.models.fused.features.example import (
    BO_AS_COMPANION,
    CAFE_TO_BAR,
    GYM_SOON_AFTER,
    GYM_TO_BAR,
    GYM_TO_CAFE,
    OFFICE_SOON_BEFORE,
    OFFICE_TO_BAR,
    OFFICE_TO_CAFE,
    decay,
    log_byte,
    outing,
    share_byte,
    weight,
)

# Ana's visits to the cafe: Monday at 10:00 and at 10:03, and Saturday at 9:00.
FIRST, SECOND, THIRD = weight(167), weight(166.95), weight(48)

# By her venue: the kilometres from the cafe, the weight of her visits, and the same at the gap's hours.
# For that, each visit is spread over the 300 minutes around it, of which some fall between 8:55 and 13:05.
KM = {"cafe": 0, "kiosk": 0.4, "office": 0.5, "gym": 3}
VISITS = {
    "cafe": FIRST + SECOND + THIRD,
    "kiosk": weight(169),
    "office": weight(168) + weight(47),
    "gym": weight(165) + weight(43),
}
TIMELY = {
    "cafe": (FIRST * 215 + SECOND * 218 + THIRD * 155) / 300,
    "kiosk": weight(169) * 95 / 300,
    "office": (weight(168) * 155 + weight(47) * 215) / 300,
    "gym": (weight(165) * 215 + weight(43) * 95) / 300,
}
ROOTS = {venue: sqrt(visits) for venue, visits in VISITS.items()}
# Each of her visits before the gap, by its closeness to the one before and the one after.
OUTINGS = {
    "cafe": FIRST * outing(1, 0.05) + SECOND * outing(0.05, 1.95) + THIRD * outing(117, 1),
    "kiosk": weight(169) * outing(1),
    "office": weight(168) * outing(1, 1) + weight(47) * outing(1, 4),
    "gym": weight(165) * outing(1.95, 117) + weight(43) * outing(4, 43),
}


def near(venue, square_km):
    return square_km / (KM[venue] ** 2 + square_km)


def density(weights, square_km):
    return sum(weights[venue] * near(venue, square_km) for venue in KM) / (sum(weights.values()) + 0.01)


def busy(before, during, after):
    """From the cafe's four check-ins in an hour and in those beside it, with two imaginary ones."""
    return floor(32 * (24 * (0.3 * before + 0.4 * during + 0.3 * after) + 2) / (4 + 2)) / 32


BUSY = {8: busy(0, 0, 1), 9: busy(0, 1, 2), 10: busy(1, 2, 0), 11: busy(2, 0, 0), 12: busy(0, 0, 0)}
BUSY[13] = BUSY[12]


def jacos(jaccard, cosine):
    return 2 / (1 / jaccard + 1 / cosine)


ANA_NORM = sqrt(1**2 + 3**2 + 3**2 + 2**2)  # kiosk, office, cafe and gym, in the snapshot
LIKE_BO, LIKE_CY = jacos(1 / 5, 3 / ANA_NORM / sqrt(2)), jacos(2 / 5, (3 + 2) / ANA_NORM / sqrt(3))
ONE_VISIT = 1 / (1 + 2)  # how much its visitor likes a venue


def for_all(value):
    return {"cafe": value, "bar": value}


EXPECTED = {
    "user.visits": {"cafe": 3, "office": 3, "kiosk": 1, "bar": 0},
    "user.days_since_last": {"cafe": 48 / 24, "office": 47 / 24, "bar": 0},
    "user.days_since_first": {"cafe": 167 / 24},
    "user.visits_this_week": {"cafe": decay(167, 96) + decay(166.95, 96) + decay(48, 96)},
    "user.visits_this_month": VISITS | {"bar": 0},
    "user.visits_of_late": {"cafe": decay(8, 12) + decay(7, 12) + decay(5, 12)},  # places from the end
    # Spread over 60 minutes. The same kind of day counts 1.2, and the other 0.2.
    "user.at_these_minutes": {"cafe": 1.2 * (FIRST + SECOND) + 0.2 * THIRD * 35 / 60},
    "user.at_these_hours": TIMELY,
    "user.on_these_weekdays": {"cafe": (FIRST * 215 + SECOND * 218) / 300},
    "user.after_start": {"cafe": FIRST, "gym": weight(43)},
    "user.before_end": {"cafe": SECOND, "office": weight(47)},
    "user.soon_after_start": {"cafe": FIRST * decay(1, 3) + SECOND * decay(1.05, 3)},
    "user.soon_before_end": {"cafe": FIRST * decay(2, 3) + SECOND * decay(1.95, 3) + THIRD * decay(5, 3)},
    "user.the_other_way": {"cafe": 2 * THIRD, "kiosk": weight(169)},
    "user.in_outings": OUTINGS,
    "user.twice_in_a_row": {"cafe": FIRST, "gym": 0},
    "category.is_start": {"office": 1, "gym": 0, "cafe": 0},
    "category.is_end": {"office": 0, "gym": 1, "cafe": 0},
    "category.same_category": {"cafe": 3, "kiosk": 1, "bar": 0},
    "category.same_role": {"cafe": 3 + 1, "kiosk": 3 + 1, "bar": 0},
    "category.category_of_an_end": {"office": 1, "gym": 1, "cafe": 0},
    "category.has_category": {"cafe": 1, "bar": 1},
    "distance.km_to_start": {"cafe": 0.5, "bar": 4.1},
    "distance.km_to_end": {"cafe": 3, "bar": 0.6},
    "distance.km_to_nearer": {"cafe": 0.5, "bar": 0.6},
    "distance.detour_km": {"cafe": 0, "bar": 4.1 + 0.6 - 3.5},
    "distance.square_km_to_usual": {"cafe": 0, "bar": 0.6**2},
    "distance.usual_block": {"cafe": density(ROOTS, 0.04)},
    "distance.usual_quarter": {"cafe": density(ROOTS, 2)},
    "distance.usual_area_at_these_hours": {"cafe": density(TIMELY, 0.04) + 0.3 * density(TIMELY, 2)},
    "distance.near_the_latest": {
        "cafe": sum(
            decay(hours_since, 12) * near(venue, 0.16)
            for venue, hours_since in {"gym": 43, "office": 47, "cafe": 48, "kiosk": 169}.items()
        )
    },
    "venue.checkins": {"cafe": 4, "gym": 5, "bar": 2},
    "venue.visitors": {"cafe": 2, "gym": 3, "kiosk": 1},
    "venue.entropy": {"cafe": floor(16 * (3 / 4 * log2(4 / 3) + 1 / 4 * log2(4))), "kiosk": 0},
    "venue.age": {"cafe": log_byte(167 / 24)},
    "venue.idle": {"cafe": log_byte(48 / 24), "office": 0},
    "venue.block_visitors": {"cafe": log_byte(2), "gym": log_byte(3)},
    "venue.quarter_visitors": {"cafe": log_byte(2 + 2), "gym": log_byte(3)},
    "venue.busy_this_week": {"cafe": log_byte(sum(decay(age, 72) for age in (167, 166.95, 158, 48)))},
    "venue.busy_this_month": {"cafe": log_byte(sum(decay(age, 720) for age in (167, 166.95, 158, 48)))},
    "venue.busy_at_weekends": {"gym": share_byte(1, checkins=5), "bar": share_byte(0, checkins=2)},
    "venue.busy_during": {
        "cafe": (5 * BUSY[8] + 60 * (BUSY[9] + BUSY[10] + BUSY[11] + BUSY[12]) + 5 * BUSY[13]) / 250
    },
    "venue.busy_at_start": {"cafe": BUSY[9]},  # half an hour in
    "venue.busy_at_end": {"cafe": BUSY[12]},
    "venue.soon_after_others": {"cafe": share_byte(outing(1, 0.05, 117, 2), checkins=4)},
    "venue.soon_before_others": {"cafe": share_byte(outing(0.05, 1.95, 1), checkins=4)},
    "collaborative.linked_to_start": {"cafe": OFFICE_TO_CAFE, "bar": OFFICE_TO_BAR, "kiosk": 0},
    "collaborative.linked_to_end": {"cafe": GYM_TO_CAFE, "bar": GYM_TO_BAR},
    # Each of Ana's venues weighs the root of her visits, over its visitors and two more.
    "collaborative.linked_to_own": {
        "bar": sqrt(3) / 4 * OFFICE_TO_BAR + sqrt(3) / 4 * CAFE_TO_BAR + sqrt(2) / 5 * GYM_TO_BAR,
        "cafe": 0,
    },
    "collaborative.similar_users": {"bar": (LIKE_BO + LIKE_CY) * ONE_VISIT, "cafe": 0},
    "collaborative.friends": {"bar": ONE_VISIT, "office": 0},
    "covisit.companions_there": {"bar": BO_AS_COMPANION, "cafe": 0},
    "gap.hours": for_all(4),
    "gap.hours_before": for_all(43),
    "gap.hour_of_start": for_all(9 - 4),
    "gap.hour_of_end": for_all(13 - 4),
    "gap.direct_km": for_all(3.5),
    # Of eight moments spread from Monday noon to Saturday morning, only the last is at the weekend.
    "gap.weekend_share": for_all(0) | {("cafe", 129): 1 / 8},
    "gap.checkins_known": for_all(10),
    "gap.novelty": for_all(1 / 10),
    "gap.outing_share": for_all((sum(OUTINGS.values()) + 0.5) / (sum(VISITS.values()) + 1)),
    "gap.start_checkins": for_all(4),
    "gap.end_checkins": for_all(5),
    "gap.start_soon_before": for_all(OFFICE_SOON_BEFORE),
    "gap.end_soon_after": for_all(GYM_SOON_AFTER),
    # The visitors of the shared venues in an end's cell, and in the nearer cell beside it.
    "area.start_block": for_all(2),  # the office
    "area.start_quarter": for_all(2 + 2),  # and the cafe
    "area.start_district": for_all(2 + 2 + 3),  # and the gym
    "area.start_city": for_all(2 + 2 + 3 + 2 + 2),  # and the bar and the airport
    "area.end_block": for_all(3),  # the gym
    "area.end_quarter": for_all(3 + 2),  # and the bar
    "area.end_district": for_all(3 + 2 + 2 + 2),  # and the cafe and the office
    "area.end_city": for_all(3 + 2 + 2 + 2 + 2),
}
