from sojourn.models.homes.checkin_features import CheckinFeature, find_checkin_features
from tests.lives import LISBON, spot, visit
from tests.traces import trace_of


def features_of(*stops):
    rows = [visit("ana", day, hour, spot(LISBON, km), f"v{km}", offset=540) for day, hour, km in stops]
    bits = find_checkin_features(trace_of(rows).trajectories)
    return [" ".join(feature.name for feature in CheckinFeature if mask >> feature & 1) for mask in bits]


def test_a_working_day_is_read_in_local_time():
    assert features_of((0, 7.5, 8), (0, 8.5, 0), (0, 13, 0), (0, 18, 0), (0, 19, 8)) == [
        "FIRST_OF_DAY SETTING_OUT HOME_END DAWN",
        "WORK_END",
        "OFFICE_HOURS",
        "WORK_END EVENING",
        "LAST_OF_DAY COMING_BACK HOME_END EVENING",
    ]


def test_the_small_hours_belong_to_the_night_before():
    assert features_of((4, 20, 0), (5, 2, 1), (6, 9, 1)) == [
        "FIRST_OF_DAY EVENING",
        "LAST_OF_DAY NIGHT",
        "WEEKEND WEEKEND_MORNING SUNDAY",
    ]


def test_an_evening_and_the_next_morning_at_one_place_are_a_night_there():
    stops = (0, 23, 8), (1, 7, 8), (1, 23, 8), (2, 7, 0), (2, 23, 0), (4, 7, 0)
    assert ["OVERNIGHT" in names for names in features_of(*stops)] == [True, True, False, False, False, False]
