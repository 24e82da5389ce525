"""The signals that the ranker weighs for each candidate venue."""

from enum import IntEnum

import numpy as np


class Signal(IntEnum):
    # The user's own visits to it. Most are faded with age.
    VISITS = 0
    VISITS_THIS_WEEK = 1
    VISITS_THIS_MONTH = 2
    VISITS_OF_LATE = 3  # faded by how many check-ins ago, not by time
    DAYS_SINCE_LAST = 4
    DAYS_SINCE_FIRST = 5
    AT_THESE_MINUTES = 6
    AT_THESE_HOURS = 7
    ON_THESE_WEEKDAYS = 8
    AFTER_START = 9
    BEFORE_END = 10
    SOON_AFTER_START = 11
    SOON_BEFORE_END = 12
    THE_OTHER_WAY = 13  # before the start, or after the end
    IN_OUTINGS = 14
    TWICE_IN_A_ROW = 15
    IS_START = 16
    IS_END = 17
    SAME_CATEGORY = 18
    SAME_ROLE = 19
    CATEGORY_OF_AN_END = 20
    HAS_CATEGORY = 21
    # Where it lies.
    KM_TO_START = 22
    KM_TO_END = 23
    KM_TO_NEARER = 24
    DETOUR_KM = 25
    SQUARE_KM_TO_USUAL = 26
    USUAL_BLOCK = 27
    USUAL_QUARTER = 28
    USUAL_AREA_AT_THESE_HOURS = 29
    # Everybody's visits to it.
    CHECKINS = 30
    VISITORS = 31
    ENTROPY = 32
    BUSY_THIS_WEEK = 33
    BUSY_THIS_MONTH = 34
    BUSY_AT_WEEKENDS = 35
    BUSY_DURING = 36
    BUSY_AT_START = 37
    BUSY_AT_END = 38
    SOON_AFTER_OTHERS = 39
    SOON_BEFORE_OTHERS = 40
    LINKED_TO_START = 41
    LINKED_TO_END = 42
    LINKED_TO_OWN = 43
    SIMILAR_USERS = 44
    FRIENDS = 45
    COMPANIONS_THERE = 46
    # The gap and its user: the same for every candidate.
    HOURS = 47
    HOURS_BEFORE = 48
    DIRECT_KM = 49
    WEEKEND_SHARE = 50
    CHECKINS_KNOWN = 51
    NOVELTY = 52
    OUTING_SHARE = 53
    START_CHECKINS = 54
    END_CHECKINS = 55


# The least that counts, for the signals that enter as logarithms.
_FLOORS = {
    0.001: "SQUARE_KM_TO_USUAL USUAL_BLOCK USUAL_QUARTER USUAL_AREA_AT_THESE_HOURS",
    0.01: """VISITS_THIS_WEEK VISITS_OF_LATE AT_THESE_MINUTES AT_THESE_HOURS ON_THESE_WEEKDAYS
        LINKED_TO_OWN SIMILAR_USERS COMPANIONS_THERE HOURS HOURS_BEFORE""",
    0.03: """VISITS_THIS_MONTH KM_TO_START KM_TO_END KM_TO_NEARER DETOUR_KM DIRECT_KM
        LINKED_TO_START LINKED_TO_END""",
    0.1: """DAYS_SINCE_LAST DAYS_SINCE_FIRST AFTER_START BEFORE_END SOON_AFTER_START SOON_BEFORE_END
        THE_OTHER_WAY IN_OUTINGS TWICE_IN_A_ROW BUSY_DURING BUSY_AT_START BUSY_AT_END""",
    0.3: "VISITS SAME_CATEGORY SAME_ROLE FRIENDS",
    1.0: "CHECKINS VISITORS CHECKINS_KNOWN START_CHECKINS END_CHECKINS",
}
_FLOOR_OF = {Signal[name]: floor for floor, names in _FLOORS.items() for name in names.split()}
SIGNAL_FLOORS = np.array([_FLOOR_OF.get(signal, 0) for signal in Signal], np.float32)
