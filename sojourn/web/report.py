"""The page as one file that needs no server: totals of the whole trace, and as many users as fit."""

from collections import Counter

import numpy as np

from sojourn.infra.records import home_records
from sojourn.infra.settings import PageSettings
from sojourn.models.core.arrays import Ints, Tree, each_array, joined, owners, spans, starts_of
from sojourn.models.core.keys import ABSENT
from sojourn.models.core.results import GapResults, Homes, Predictions, Ranking
from sojourn.models.core.trajectories import HOUR, Trajectories
from sojourn.models.homes.feed_stats import feed_stats_of
from sojourn.streams.replay import Replay
from sojourn.web.columns import Document
from sojourn.web.page import render_page
from sojourn.web.views import (
    MOST_RANKED,
    PairFinder,
    ShownGaps,
    ShownUsers,
    chart_view,
    city_view,
    user_views,
)

MOST_BYTES = 10_000_000
MOST_CHECKINS = 200_000
MOST_USERS = 5_000
# When not everything fits, each user who is shown keeps this many of their latest check-ins.
LATEST_CHECKINS = 500
_CITY_VENUES = 60_000


class Report:
    """Give `add` the results of each batch, then `render`. Only the alerts that can be shown are kept."""

    def __init__(self, replay: Replay, settings: PageSettings, title: str = "") -> None:
        self._trace, self._interactions = replay.trace, replay.dataset.interactions
        self._settings, self._title = settings, title
        everyone = replay.trace.trajectories
        self._shown = everyone.keep(_rows_to_show(everyone, MOST_CHECKINS))
        self._finder = PairFinder(self._shown)
        self._alerts_per_hour: Counter[int] = Counter()
        blank = Ranking.blank(0, min(replay.settings.top, MOST_RANKED))
        self._gaps = [ShownGaps(np.empty(0, np.int32), np.empty(0), np.empty(0), Predictions(blank, blank))]

    def add(self, results: GapResults) -> None:
        pairs, detections, predictions, _ = results
        hours, counts = np.unique(pairs.closing["time"][detections.alert] // HOUR * HOUR, return_counts=True)
        self._alerts_per_hour.update(dict(zip(hours.tolist(), counts.tolist(), strict=True)))

        closing = self._finder.closing_rows(pairs)
        best = Predictions(*map(_best, predictions))
        gaps = ShownGaps(closing, detections.probability, detections.expected_seconds, best)
        self._gaps.append(_take(gaps, np.flatnonzero(detections.alert & (closing != ABSENT))))

    def render(self, homes: Homes, model: str) -> bytes:
        """Long ids or many alerts can overfill the page, which is then made again with less in it."""
        shown, gaps = self._shown, joined(self._gaps)
        gaps = _take(gaps, np.argsort(gaps.closing))
        while True:
            page = render_page(self._settings, self._title, self._document(shown, gaps, homes, model))
            if len(page) < MOST_BYTES:
                return page
            shown, gaps = _shrink(shown, gaps, int(len(shown.checkins) * 0.9 * MOST_BYTES / len(page)))

    def _document(self, shown: Trajectories, gaps: ShownGaps, homes: Homes, model: str) -> Document:
        everyone = self._trace.trajectories
        users = np.searchsorted(everyone.users, shown.users)
        records = home_records(_take(homes, users), self._trace.users.of, model)
        placed = records.select("lat", "lon", "radius_km", "localness").to_dicts()
        histories = everyone.keep(spans(everyone.starts[users], everyone.starts[users + 1]))
        shown_users = ShownUsers(
            records["user_id"].to_list(), np.diff(everyone.starts)[users], placed, histories, shown, gaps
        )
        totals = {
            "checkins": len(everyone.checkins),
            "users": len(everyone.users),
            "venues": len(self._interactions.venues),
            "alerts": self._alerts_per_hour.total(),
        }
        return {
            "overview": {
                "totals": totals,
                "model": model,
                "coverage": _coverage(shown, everyone),
            },
            "chart": chart_view(self._alerts_per_hour),
            "city": city_view(self._interactions.venues, _CITY_VENUES),
            "views": user_views(shown_users, feed_stats_of(self._interactions), self._trace.venues.of),
        }


def _rows_to_show(trajectories: Trajectories, budget: int) -> Ints:
    """Every row if all fit, else the latest of the most active users."""
    sizes = np.diff(trajectories.starts)
    quotas = sizes.copy() if sizes.sum() <= budget else np.minimum(sizes, min(LATEST_CHECKINS, budget))
    by_activity = np.argsort(-sizes, kind="stable")
    fitting = np.count_nonzero(np.cumsum(quotas[by_activity]) <= budget)
    quotas[by_activity[min(fitting, MOST_USERS) :]] = 0
    starts = starts_of(quotas)
    rows: Ints = np.arange(starts[-1]) + (trajectories.starts - starts)[1:][owners(starts)]
    return rows


def _shrink(shown: Trajectories, gaps: ShownGaps, budget: int) -> tuple[Trajectories, ShownGaps]:
    rows = _rows_to_show(shown, budget)
    gaps = _take(gaps, np.flatnonzero(np.isin(gaps.closing - 1, rows)))
    return shown.keep(rows), gaps._replace(closing=np.searchsorted(rows, gaps.closing))


def _coverage(shown: Trajectories, everyone: Trajectories) -> str:
    if len(shown.checkins) == len(everyone.checkins):
        return ""
    return (
        f"The totals and the chart cover the whole trace. To stay small, this report holds the "
        f"{len(shown.users):,} most active of its {len(everyone.users):,} users, with at most "
        f"the latest {np.diff(shown.starts).max():,} check-ins of each."
    )


def _best(ranking: Ranking) -> Ranking:
    return Ranking(np.minimum(ranking.sizes, MOST_RANKED), ranking.suggestions[:, :MOST_RANKED])


def _take(tree: Tree, rows: Ints) -> Tree:
    taken: Tree = each_array(lambda array: array.take(rows, axis=0), tree)
    return taken
