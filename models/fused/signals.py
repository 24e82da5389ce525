"""The signals that the ranker weighs for each candidate venue."""

from enum import IntEnum

import numpy as np


class Signal(IntEnum):
    # The user's own visits to it. Most are faded with age.
    VISITS = 0
    DAYS_SINCE_LAST = 1
    DAYS_SINCE_FIRST = 2
    VISITS_THIS_WEEK = 3
    VISITS_THIS_MONTH = 4
    VISITS_OF_LATE = 5  # faded by how many check-ins ago, not by time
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
    # What it is to the user.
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
    NEAR_THE_LATEST = 30
    # Everybody's visits to it.
    CHECKINS = 31
    VISITORS = 32
    ENTROPY = 33
    AGE = 34
    IDLE = 35
    BLOCK_VISITORS = 36
    QUARTER_VISITORS = 37
    BUSY_THIS_WEEK = 38
    BUSY_THIS_MONTH = 39
    BUSY_AT_WEEKENDS = 40
    BUSY_DURING = 41
    BUSY_AT_START = 42
    BUSY_AT_END = 43
    SOON_AFTER_OTHERS = 44
    SOON_BEFORE_OTHERS = 45
    LINKED_TO_START = 46
    LINKED_TO_END = 47
    LINKED_TO_OWN = 48
    SIMILAR_USERS = 49
    FRIENDS = 50
    COMPANIONS_THERE = 51
    # The gap and its user: the same for every candidate.
    HOURS = 52
    HOURS_BEFORE = 53
    HOUR_OF_START = 54
    HOUR_OF_END = 55
    DIRECT_KM = 56
    WEEKEND_SHARE = 57
    CHECKINS_KNOWN = 58
    NOVELTY = 59
    OUTING_SHARE = 60
    START_CHECKINS = 61
    END_CHECKINS = 62
    START_SOON_BEFORE = 63
    END_SOON_AFTER = 64
    # The visitors of the venues around each end. The busier the area, the less it means to be near.
    START_BLOCK = 65
    START_QUARTER = 66
    START_DISTRICT = 67
    START_CITY = 68
    END_BLOCK = 69
    END_QUARTER = 70
    END_DISTRICT = 71
    END_CITY = 72


# The signals before the first of these are 0 for others' venues, and those from the second on do not vary.
OWN_SIGNALS, VARYING_SIGNALS = Signal.IS_START.value, Signal.HOURS.value

# The least that counts, for the signals that enter as logarithms.
_FLOORS = {
    0.001: "SQUARE_KM_TO_USUAL USUAL_BLOCK USUAL_QUARTER USUAL_AREA_AT_THESE_HOURS NEAR_THE_LATEST",
    0.01: """VISITS_THIS_WEEK VISITS_OF_LATE AT_THESE_MINUTES AT_THESE_HOURS ON_THESE_WEEKDAYS
        LINKED_TO_OWN SIMILAR_USERS COMPANIONS_THERE HOURS HOURS_BEFORE""",
    0.03: """VISITS_THIS_MONTH KM_TO_START KM_TO_END KM_TO_NEARER DETOUR_KM DIRECT_KM
        LINKED_TO_START LINKED_TO_END""",
    0.1: """DAYS_SINCE_LAST DAYS_SINCE_FIRST AFTER_START BEFORE_END SOON_AFTER_START SOON_BEFORE_END
        THE_OTHER_WAY IN_OUTINGS TWICE_IN_A_ROW BUSY_DURING BUSY_AT_START BUSY_AT_END""",
    0.3: "VISITS SAME_CATEGORY SAME_ROLE FRIENDS",
    1.0: """CHECKINS VISITORS CHECKINS_KNOWN START_CHECKINS END_CHECKINS
        START_BLOCK START_QUARTER START_DISTRICT START_CITY END_BLOCK END_QUARTER END_DISTRICT END_CITY""",
}
_FLOOR_OF = {Signal[name]: floor for floor, names in _FLOORS.items() for name in names.split()}
SIGNAL_FLOORS = np.array([_FLOOR_OF.get(signal, 0) for signal in Signal], np.float32)
