"""Gather the candidates of one gap, and work out every signal for each."""

from sojourn.models.core.accumulators import select_top_k
from sojourn.models.core.arrays import Rows, f32, i64, inner
from sojourn.models.core.trajectories import DAY, HOUR, local_time
from sojourn.models.core.venues import find_venue
from sojourn.models.fused.clock import DAWN, Window, window_of
from sojourn.models.fused.crowd import Crowd
from sojourn.models.fused.distances import add_distances
from sojourn.models.fused.habits import Diary, add_habits
from sojourn.models.fused.hearsay import add_traits, admit_others
from sojourn.models.fused.pool import CATEGORY_BINS, Pool, empty, end_columns
from sojourn.models.fused.signals import Signal


@inner
def gather(pool: Pool, diary: Diary, crowd: Crowd, user: int, history: Rows) -> int:
    """Fill the pool for the gap that ends `history`. Returns how many candidates are the user's own."""
    window = window_of(history[-2], history[-1])
    empty(pool)
    add_habits(pool, diary, history, window)
    own = i64(pool.size[0])
    for column in range(own):
        candidate = pool.candidates[column]
        candidate.number = find_venue(crowd.interactions.venue_table, crowd.interactions.venues, candidate)
    anchors = select_top_k(pool.anchors, pool.signals[Signal.VISITS_THIS_MONTH, :own], f32(0))
    admit_others(pool, crowd, user, history, anchors)
    add_traits(pool, crowd.interactions.venues, crowd.traits, window)
    add_distances(pool, history[-2], own, anchors)
    _add_kinds(pool, history)
    _add_context(pool, history, window, own)
    return own


@inner
def _add_kinds(pool: Pool, history: Rows) -> None:
    start, end = history[-2], history[-1]
    for column in range(pool.size[0]):
        candidate, signals = pool.candidates[column], pool.signals[:, column]
        category = candidate.category
        if category:
            signals[Signal.SAME_CATEGORY] = pool.categories[category % CATEGORY_BINS]
            signals[Signal.SAME_ROLE] = pool.roles[candidate.role]
            signals[Signal.CATEGORY_OF_AN_END] = (category == start.category) | (category == end.category)
            signals[Signal.HAS_CATEGORY] = 1


@inner
def _add_context(pool: Pool, history: Rows, window: Window, own: int) -> None:
    signals, context, (start, end) = pool.signals, pool.context, end_columns(history)
    once = visits = outings = weight = 0.0
    for column in range(own):
        once += signals[Signal.VISITS, column] == 1
        visits += signals[Signal.VISITS, column]
        outings += signals[Signal.IN_OUTINGS, column]
        weight += signals[Signal.VISITS_THIS_MONTH, column]
    before = history[-2].time - history[-3].time if len(history) > 2 else 30 * DAY
    context[Signal.HOURS] = (history[-1].time - history[-2].time) / HOUR
    context[Signal.HOURS_BEFORE] = before / HOUR
    context[Signal.HOUR_OF_START] = (local_time(history[-2]) - DAWN) % DAY / HOUR
    context[Signal.HOUR_OF_END] = (local_time(history[-1]) - DAWN) % DAY / HOUR
    context[Signal.DIRECT_KM] = signals[Signal.KM_TO_START, end]
    context[Signal.WEEKEND_SHARE] = window.weekend
    context[Signal.CHECKINS_KNOWN] = len(history)
    context[Signal.NOVELTY] = once / visits
    context[Signal.OUTING_SHARE] = (outings + 0.5) / (weight + 1)
    context[Signal.START_CHECKINS] = signals[Signal.CHECKINS, start]
    context[Signal.END_CHECKINS] = signals[Signal.CHECKINS, end]
    context[Signal.START_SOON_BEFORE] = signals[Signal.SOON_BEFORE_OTHERS, start]
    context[Signal.END_SOON_AFTER] = signals[Signal.SOON_AFTER_OTHERS, end]
