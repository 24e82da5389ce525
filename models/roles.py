"""What a venue's category says about its part in daily life."""

from enum import IntEnum


class Role(IntEnum):
    """Stored with each check-in, so the numbers never change."""

    UNKNOWN = 0
    HOME = 1
    OTHER = 2


def role_of(category: str) -> Role:
    return Role.HOME if category.casefold() in ("home", "home (private)") else Role.OTHER
