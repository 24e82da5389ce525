"""What a venue's category says about its part in daily life."""

import re
from enum import IntEnum
from functools import lru_cache


class Role(IntEnum):
    """Stored with each check-in, so the numbers never change."""

    UNKNOWN = 0
    HOME = 1  # a private home or residence
    OTHER = 2
    NEIGHBOURHOOD = 3
    WORK = 4
    SCHOOL = 5
    TRANSIT = 6
    ROAD = 7
    AIRPORT = 8
    LODGING = 9
    ERRAND = 10
    SHOP = 11
    GYM = 12
    CAFE = 13
    RESTAURANT = 14
    NIGHTLIFE = 15
    ENTERTAINMENT = 16
    OUTDOORS = 17


# "Home" alone is in many a trade's name, so it counts only as the whole of a category or of its
# last part, as in "Community > Home".
_HOME = re.compile(
    r"(^|[>:=,;|] ?)(my |private )?(home|house|flat)s?( private)?$"
    r"|\b(residential|residence|apartment|condo|condominium|dorm|dormitory)s?\b(?! (inn|hotel|agen|rental))"
)

# The first role with a keyword in the category wins: a "Coffee Shop" is a cafe before it is a shop.
_KEYWORDS = {
    Role.AIRPORT: "airport, plane, rental car",
    Role.NEIGHBOURHOOD: "neighborhood, neighbourhood, housing, city$, town$, village$",
    Role.CAFE: "coffee, cafe, café, caf, tea, bakery, donut, bagel, juice, breakfast spot",
    Role.RESTAURANT: "restaurant, diner, joint, pizza, sandwich, burrito, taco, salad, soup, noodle, "
    "steakhouse, bistro, cafeteria, food truck, food court, fast food, ice cream, dessert, food$",
    Role.NIGHTLIFE: "bar, pub, gastropub, nightclub, nightlife, lounge, brewery, beer, speakeasy, club",
    Role.GYM: "gym, fitness, yoga, pool, dojo, dance studio, athletic, track",
    Role.ERRAND: "grocery, supermarket, food drink, deli, bodega, convenience, pharmacy, drugstore, "
    "laundry, laundromat, dry cleaner, liquor, wine shop, salon, barbershop, bank, post office, "
    "gas station, fuel, car wash, hardware, pet, farmers market",
    Role.SHOP: "shop, store, bookstore, mall, market, boutique",
    Role.ENTERTAINMENT: "theater, theatre, cinema, multiplex, stadium, arena, museum, gallery, music, "
    "concert, arts venue, entertainment, arcade, bowling, casino, zoo, theme park, event, "
    "convention, historic, monument",
    Role.SCHOOL: "school, college, university, student, campus",
    Role.WORK: "office, work, workplace, coworking, startup, factory, government, conference, professional",
    Role.TRANSIT: "subway, metro, train, rail, railway, tram, bus, ferry, platform, transit",
    Role.ROAD: "road, street, highway, bridge, tunnel, parking, taxi, rest area, travel",
    Role.LODGING: "hotel, motel, hostel, resort, inn, bed breakfast, campground",
    Role.OUTDOORS: "park, playground, dog run, garden, outdoor, plaza, beach, trail, field, lake, river",
}
_PATTERNS = {role: re.compile(rf"\b({words.replace(', ', '|')})s?\b") for role, words in _KEYWORDS.items()}


@lru_cache(maxsize=4096)
def role_of(category: str) -> Role:
    """The role that a category's English name suggests."""
    words = " ".join(re.sub(r"[()/&_-]", " ", category.casefold()).split())
    if not words:
        return Role.UNKNOWN
    if _HOME.search(words):
        return Role.HOME
    return next((role for role, pattern in _PATTERNS.items() if pattern.search(words)), Role.OTHER)
