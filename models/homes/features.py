"""The features of each haunt, to which the weights apply."""

import numpy as np

from sojourn.models.core.arrays import Floats, Rows
from sojourn.models.core.roles import Role
from sojourn.models.homes.haunts import Haunts
from sojourn.models.homes.moves import keep_current
from sojourn.models.homes.residence import Residents
from sojourn.models.homes.signals import Signal

_TRIAL_DAYS = 21  # a younger habit may be a stay with friends, not a move
_LAPSE_VISITS = 12  # a habit counts e times less for each this many visits that it has missed
# A column for each role. A category that no keyword matches may mean "home" in another language,
# so it shares the column of no category.
_ROLE_FEATURES = np.eye(len(Role), dtype=np.float32)
_ROLE_FEATURES[Role.OTHER] = _ROLE_FEATURES[Role.UNKNOWN]
_IS_PUBLIC = np.isin(list(Role), [Role.UNKNOWN, Role.OTHER, Role.HOME], invert=True).astype(np.float32)


def describe(haunts: Haunts, residents: Residents) -> Haunts:
    """Turn the counts of signals into features, for the haunts that bear on the present home."""
    haunts = keep_current(haunts, residents.points)
    rows, sizes = haunts.rows, np.diff(haunts.starts)
    checkins, days = rows["checkins"].astype(np.float32), rows["days"].astype(np.float32)
    company = np.repeat(sizes, sizes).astype(np.float32)
    crowds = residents.traits.crowds.take(rows["venue"], axis=0)
    public, labelled = _IS_PUBLIC[rows["role"]], rows["role"] == Role.HOME
    lapse, moves = _signs_of_a_move(rows, days)

    def share(counts: Floats) -> Floats:
        return counts * lapse / (haunts.total(counts * lapse) + 1)

    columns = [
        np.log(days),
        1 / days,
        np.log(company),
        np.log(days / (rows["last_day"] + rows["days_since"]).astype(np.float32)),
        share(checkins),
        share(checkins * labelled),
        share(haunts.features[:, Signal.NIGHT]),
        *moves,
        *_signs_of_a_flat(haunts, checkins, days),
        *_privacy(rows, checkins, residents),
        public,
        public * np.log(days) / 2,
        # Where the keywords match most categories, one that they miss is no foreign word for home.
        (rows["role"] == Role.OTHER) * np.maximum(4 * haunts.total(public) / company - 2, 0),
    ]
    rates = haunts.features / (checkins + 1)[:, None]
    features = [
        rates,
        rates * (np.log(days) / 2)[:, None],  # a rate means more over many days
        haunts.features / (haunts.features + 1),  # once at night says much, however often by day
        np.array(columns, np.float32).T,
        # Against the user's other haunts, so that the size of the feed and of the city cancel out.
        crowds - haunts.total(crowds) / company[:, None],
        _ROLE_FEATURES.take(rows["role"], axis=0),
    ]
    return haunts._replace(features=np.concatenate(features, axis=1))


def _signs_of_a_move(rows: Rows, days: Floats) -> tuple[Floats, list[Floats]]:
    """How much each habit still counts, and the features of its beginning and end."""
    first, last, since = (rows[name].astype(np.float32) for name in ("first_day", "last_day", "days_since"))
    today, age = last + since, last + since - first
    missed = days * since / (last - first + 20)  # what the old habit would have brought since
    projected = days * (today + 10) / (age + 10)  # had the habit been there from the start
    on_trial = np.maximum(1 - age / _TRIAL_DAYS, 0) * np.log((today + 10) / (age + 10))
    features = [np.log(1 + missed / 4), np.log(projected), 2 * since / (today + 5), on_trial]
    return np.exp(-np.minimum(missed / _LAPSE_VISITS, 20)), features


def _signs_of_a_flat(haunts: Haunts, checkins: Floats, days: Floats) -> list[Floats]:
    """A shop, a gym or an office has its hours. People are at home at any time, both early and late."""
    counts = haunts.features
    hours = np.bitwise_count(haunts.rows["hours"]).astype(np.float32)
    night, opening = counts[:, Signal.NIGHT], counts[:, Signal.FIRST_OF_DAY]
    return [
        np.log(hours),
        np.log(hours / np.minimum(checkins, 16)),
        np.log(checkins / days),
        np.log1p(night) / 2,
        np.log1p(counts[:, Signal.OVERNIGHT]) / 2,
        np.sqrt(night * counts[:, Signal.DAWN]) / (checkins + 1) * 4,
        np.log1p(np.minimum(night, counts[:, Signal.DAWN])) / 2,
        np.sqrt(opening * counts[:, Signal.LAST_OF_DAY]) / (checkins + 1) * 4,
        np.minimum(counts[:, Signal.WEEKEND] / (checkins + 1) * 4, 1),
        np.minimum(night / (checkins + 1) * 5, 1),
    ]


def _privacy(rows: Rows, checkins: Floats, residents: Residents) -> list[Floats]:
    """Having a venue to oneself means something only in a feed where other venues are shared."""
    traits, overlap = residents.traits, residents.overlap
    visitors = traits.visitors[rows["venue"]].astype(np.float32)
    own = np.minimum(checkins / traits.checkins[rows["venue"]].astype(np.float32), 1)
    alone = [1 / visitors, own, np.log(np.minimum(visitors, 8))]
    return [*alone, np.full_like(own, overlap), overlap / visitors, overlap * own]
