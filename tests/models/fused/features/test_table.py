from numba import njit

from sojourn.models.fused.features.table import feature_group, linear, logarithmic, table_through


@feature_group()
class FirstFeature:
    COUNT = logarithmic(floor=0.5)
    SHARE = linear()


@feature_group(after=FirstFeature)
class SecondFeature:
    """A docstring is no feature."""

    COUNT = logarithmic(floor=2)


def test_groups_take_consecutive_rows_that_kernels_can_read():
    assert njit(lambda: (FirstFeature.COUNT, FirstFeature.SHARE, SecondFeature.COUNT))() == (0, 1, 2)
    assert table_through(SecondFeature) == (("first.count", "first.share", "second.count"), (0.5, 0, 2))
