import pytest

from sojourn.models.core.roles import Role, role_of


@pytest.mark.parametrize(
    "category",
    [
        "Home (private)",
        " HOME ",
        "private_home",
        "Community > Home",
        "Residential Building (Apartment / Condo)",
        "College Residence Hall",
    ],
)
def test_a_residence_is_a_home(category):
    assert role_of(category) == Role.HOME


@pytest.mark.parametrize(
    "category",
    ["Home Goods Store", "Funeral Home", "Furniture / Home Store", "Ramen /  Noodle House", "Residence Inn"],
)
def test_a_trade_with_a_homely_name_is_no_home(category):
    assert role_of(category) != Role.HOME


@pytest.mark.parametrize(
    ("category", "role"),
    [
        ("Coffee Shop", Role.CAFE),
        ("Food & Drink Shop", Role.ERRAND),
        ("Post Office", Role.ERRAND),
        ("Office", Role.WORK),
        ("Salon / Barbershop", Role.ERRAND),
        ("Hotel Bar", Role.NIGHTLIFE),
        ("Airport Lounge", Role.AIRPORT),
        ("Train Station", Role.TRANSIT),
        ("City", Role.NEIGHBOURHOOD),
        ("City Hall", Role.OTHER),
        ("ラーメン", Role.OTHER),
        (" ", Role.UNKNOWN),
    ],
)
def test_the_most_specific_keyword_decides(category, role):
    assert role_of(category) == role
