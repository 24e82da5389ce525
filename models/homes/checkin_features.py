"""Yes-or-no features of a check-in, from its time and the check-ins before and after it."""

from enum import IntEnum

import numpy as np

from sojourn.models.core.arrays import Ints, Row, Rows, inner, kernel
from sojourn.models.core.geo import east_scale, flat_km
from sojourn.models.core.trajectories import DAY, HOUR, Trajectories, local_time
from sojourn.models.core.venues import same_venue

_DAY_BEGINS = 4 * HOUR  # a night out belongs to the day before
_BURST_SECONDS = 360
_NEXT_STOP_SECONDS = 1.5 * HOUR
_COMMUTE_SECONDS = 3 * HOUR
_COMMUTE_KM = 2.0
_NOON, _LATE_AFTERNOON = 12 * HOUR - _DAY_BEGINS, 16 * HOUR - _DAY_BEGINS


class CheckinFeature(IntEnum):
    """The place of each in a check-in's bits."""

    FIRST_OF_DAY = 0
    LAST_OF_DAY = 1
    SETTING_OUT = 2  # the first stop of a morning, with another soon after
    COMING_BACK = 3  # the last stop of an evening, soon after another
    HOME_END = 4  # where a morning's commute starts, or an evening's ends
    WORK_END = 5
    BURST = 6  # moments after another: caught up on, more than visited
    DAWN = 7
    OFFICE_HOURS = 8
    NIGHT = 9
    WORK_NIGHT = 10
    WEEKEND = 11
    WEEKEND_MORNING = 12
    SUNDAY = 13
    EVENING = 14
    OVERNIGHT = 15  # either of two in a row at one place, in an evening and the next morning


def _hours_of_the_week() -> Ints:
    """The bits that depend on the clock alone, from 04:00 on a Thursday, as 1970 began."""
    days, hours = np.divmod(np.arange(7 * 24), 24)
    weekday, hour = (days + 3) % 7, hours + _DAY_BEGINS // HOUR
    weekend = weekday >= 5
    holds = {
        CheckinFeature.DAWN: hour < 8,
        CheckinFeature.OFFICE_HOURS: ~weekend & (hour >= 10) & (hour < 17),
        CheckinFeature.NIGHT: hour >= 22,
        CheckinFeature.WORK_NIGHT: (hour >= 21) & (weekday != 4) & (weekday != 5),
        CheckinFeature.WEEKEND: weekend,
        CheckinFeature.WEEKEND_MORNING: weekend & (hour < 12),
        CheckinFeature.SUNDAY: weekday == 6,
        CheckinFeature.EVENING: (hour >= 18) & (hour < 22),
    }
    return np.asarray(np.sum([when << feature.value for feature, when in holds.items()], axis=0), np.int32)


_HOURS_OF_THE_WEEK = _hours_of_the_week()


def find_checkin_features(trajectories: Trajectories) -> Ints:
    """The bits of each check-in."""
    bits = np.empty(len(trajectories.checkins), np.int32)
    _mark(trajectories.starts, trajectories.checkins, _HOURS_OF_THE_WEEK, bits)
    return bits


@inner
def waking_time(checkin: Row) -> int:
    """Local time, shifted so that days begin at 04:00."""
    return local_time(checkin) - _DAY_BEGINS


@kernel
def _mark(starts: Ints, checkins: Rows, hours_of_the_week: Ints, bits: Ints) -> None:
    for user in range(len(starts) - 1):
        for row in range(starts[user], starts[user + 1]):
            bits[row] = hours_of_the_week[waking_time(checkins[row]) // HOUR % len(hours_of_the_week)]
        opens_day = True
        for row in range(starts[user] + 1, starts[user + 1]):
            before, after = checkins[row - 1], checkins[row]
            same_day = waking_time(before) // DAY == waking_time(after) // DAY
            if same_day:
                closes_day = (
                    row + 1 == starts[user + 1]
                    or waking_time(checkins[row + 1]) // DAY != waking_time(after) // DAY
                )
                origin, destination = _move(before, after, opens_day, closes_day)
                bits[row - 1] |= origin
                bits[row] |= destination
            elif _stayed_overnight(before, after):
                bits[row - 1] |= 1 << CheckinFeature.OVERNIGHT.value
                bits[row] |= 1 << CheckinFeature.OVERNIGHT.value
            opens_day = not same_day


@inner
def _move(before: Row, after: Row, opens_day: bool, closes_day: bool) -> tuple[int, int]:
    """The bits that a move within one day gives to its two ends. A day's only check-in gets none."""
    seconds, clock = after.time - before.time, waking_time(after) % DAY
    morning, evening, soon = clock < _NOON, clock > _LATE_AFTERNOON, seconds < _NEXT_STOP_SECONDS
    origin = opens_day << CheckinFeature.FIRST_OF_DAY.value
    origin |= (opens_day & morning & soon) << CheckinFeature.SETTING_OUT.value
    destination = closes_day << CheckinFeature.LAST_OF_DAY.value
    destination |= (closes_day & evening & soon) << CheckinFeature.COMING_BACK.value
    destination |= (seconds < _BURST_SECONDS) << CheckinFeature.BURST.value
    if seconds < _COMMUTE_SECONDS and flat_km(before, after, east_scale(after)) > _COMMUTE_KM:
        origin |= morning << CheckinFeature.HOME_END.value | evening << CheckinFeature.WORK_END.value
        destination |= evening << CheckinFeature.HOME_END.value | morning << CheckinFeature.WORK_END.value
    return origin, destination


@inner
def _stayed_overnight(before: Row, after: Row) -> bool:
    evening, morning = waking_time(before) % DAY > _LATE_AFTERNOON, waking_time(after) % DAY < _NOON
    return evening and morning and after.time - before.time < DAY and same_venue(before, after)
