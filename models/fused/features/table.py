"""A network's features are a table of names and transforms, which modules declare in groups.

    @feature_group(after=UserFeature)
    class CategoryFeature:
        SAME_CATEGORY = logarithmic(floor=0.3)
        HAS_CATEGORY = linear()

`CategoryFeature.HAS_CATEGORY` is then that feature's row, and a constant in kernels. Rows follow the order of
declaration, so a feature is added by a line in its group and the code beside it that fills its row.
"""

from collections import namedtuple
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

Group = TypeVar("Group")


class FeatureTable(NamedTuple):
    names: tuple[str, ...] = ()  # such as "category.has_category"
    floors: tuple[float, ...] = ()  # 0 for a linear feature


def linear() -> int:
    """A feature that enters the network as it is."""
    return logarithmic(floor=0)


def logarithmic(floor: float) -> int:
    """A feature, never negative, that enters as `log2(value + floor)`. Far below `floor`, all is alike."""
    return cast(int, floor)  # `feature_group` puts the row in its place


def feature_group(after: type | None = None) -> Callable[[type[Group]], type[Group]]:
    """Give a class's features the rows that follow those of another group."""
    before = table_through(after) if after else FeatureTable()

    def number(declared: type[Group]) -> type[Group]:
        floors = {name: floor for name, floor in vars(declared).items() if name.isupper()}
        prefix = declared.__name__.removesuffix("Feature").lower()
        names = (f"{prefix}.{name.lower()}" for name in floors)
        # numba reads the fields of a global named tuple as constants.
        rows: Any = cast(Any, namedtuple)(declared.__name__, floors, module=declared.__module__)
        rows.table = FeatureTable((*before.names, *names), (*before.floors, *floors.values()))
        return cast(type[Group], rows(*range(len(before.names), len(rows.table.names))))

    return number


def table_through(group: type) -> FeatureTable:
    """The features of this group and of all before it."""
    return cast(FeatureTable, cast(Any, group).table)
