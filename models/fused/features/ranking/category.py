"""Features from what a candidate is: one of the gap's ends, or of a category that the user visits."""

from sojourn.models.core.arrays import (
    Rows,
    inner,
)
from sojourn.models.fused.features.ranking.buffer import (
    CATEGORY_BINS,
    CandidateBuffer,
    end_columns,
)
from sojourn.models.fused.features.ranking.user import UserFeature
from sojourn.models.fused.features.table import feature_group, linear, logarithmic


@feature_group(after=UserFeature)
class CategoryFeature:
    IS_START = linear()
    IS_END = linear()
    SAME_CATEGORY = logarithmic(floor=0.3)  # the user's check-ins in the candidate's category
    SAME_ROLE = logarithmic(floor=0.3)
    CATEGORY_OF_AN_END = linear()
    HAS_CATEGORY = linear()


@inner
def add_category_features(buffer: CandidateBuffer, history: Rows) -> None:
    start, end = history[-2], history[-1]
    for column in range(buffer.size[0]):
        candidate, features = buffer.candidates[column], buffer.features[:, column]
        category = candidate.category
        if category:
            features[CategoryFeature.SAME_CATEGORY] = buffer.categories[category % CATEGORY_BINS]
            features[CategoryFeature.SAME_ROLE] = buffer.roles[candidate.role]
            features[CategoryFeature.CATEGORY_OF_AN_END] = (category == start.category) | (
                category == end.category
            )
            features[CategoryFeature.HAS_CATEGORY] = 1
    start_column, end_column = end_columns(history)
    buffer.features[CategoryFeature.IS_START, start_column] = 1
    buffer.features[CategoryFeature.IS_END, end_column] = 1
