"""A feed that is small enough to work by hand, and the formulas that the expected values are written in.

Times are hours from a Monday's midnight, so 120 is Saturday and 168 is the next Monday. The gap in question
is Ana's last: from the office at 9:00 on that Monday to the gym at 13:00.
"""

from math import floor, log2

# Each venue's category, and its kilometres along one line from a corner of every grid's cells.
VENUES = {
    "office": ("Office", 0.1),
    "kiosk": ("Cafe", 0.2),  # with one visitor, it is the only venue that is not shared
    "cafe": ("Coffee Shop", 0.6),
    "gym": ("Gym", 3.6),
    "bar": ("Bar", 4.2),
    "airport": ("Airport", 15),
}
# What the snapshot has seen. Its clock stands at 177, the start of the gap.
KNOWN = {
    "ana": {
        **{8: "kiosk", 9: "office", 10: "cafe", 10.05: "cafe", 12: "gym"},  # Monday
        **{129: "cafe", 130: "office", 134: "gym"},  # Saturday at 9:00, 10:00 and 14:00
        177: "office",
    },
    "bo": {9.5: "office", 179: "bar"},
    "cy": {16: "gym", 17: "bar", 19: "cafe"},
    "di": {40: "gym", 64: "gym"},
    "ed": {50: "airport"},
    "flo": {60: "airport"},
}
FRIENDS = [("ana", "bo")]
FEED = KNOWN | {"ana": KNOWN["ana"] | {181: "gym"}}
# Two users from outside the feed, for what Ana's trajectory cannot tell apart.
STRANGERS = {
    "gus": {0: "office", 1: "gym", 5: "office", 9: "gym", 24: "office", 28: "gym"},
    "hal": {n * n: "bar" for n in range(40)},
}


def decay(hours, half):
    return 1 / (1 + (hours / half) ** 2)


def weight(hours_old):
    return 0.7 * decay(hours_old, 30 * 24) + 0.3 * decay(hours_old, 200 * 24)


def outing(*hours_apart):
    return sum(decay(hours, 1.5) for hours in hours_apart)


def log_byte(amount):
    return floor(16 * log2(1 + 4 * amount))


def share_byte(amount, checkins):
    """Two imaginary check-ins, with a share of 0.3, are mixed in."""
    return floor(255 * (amount + 2 * 0.3) / (checkins + 2))


def link(hours_apart, steps_apart=1):
    return (decay(hours_apart, 3) + 0.15) / steps_apart


# A user's second visit to a venue counts for a half of its links, and their third for a third.
OFFICE_TO_CAFE = link(1) + link(1.05, 2) + (link(119.95, 3) + link(1)) / 2 + link(48, 3) / 3
OFFICE_TO_GYM = link(3, 3) + (link(118, 2) + link(4)) / 2 + link(43) / 3
OFFICE_TO_BAR = link(169.5)  # Bo
GYM_TO_OFFICE = link(3, 3) + link(118, 2) + (link(4) + link(43)) / 2
GYM_TO_CAFE = link(2, 2) + link(1.95) + link(117) + link(5, 2) / 2 + link(3, 2)  # the last is Cy's
GYM_TO_BAR, CAFE_TO_BAR = link(1), link(2)  # Cy

# The friendship and one meeting at the office, less 0.7 for chance, over Bo's check-ins and ten more.
BO_AS_COMPANION = (2 - 0.7) / (2 + 10)
# The hours to the next check-in of each visitor to the office, and from the previous one at the gym.
OFFICE_SOON_BEFORE = share_byte(outing(1, 4, 169.5), checkins=4)
GYM_SOON_AFTER = share_byte(outing(1.95, 4, 24), checkins=5)
