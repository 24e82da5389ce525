"""Towns written by hand or drawn at random, and ALPM fitted on them."""

import numpy as np

from sojourn.models.alpm.model import Alpm
from sojourn.models.alpm.variants import ALPM
from sojourn.models.core.privacy import protect
from sojourn.models.core.results import Reason
from tests.traces import dataset_of, trace_of

KM_PER_DEGREE = 111.19508


def town(places, walks, friends=(), lon=0.0):
    """`places` maps a letter to kilometres east and north; each user walks a word, a letter an hour.

    Every venue is a cafe but `h`, which has no category.
    """
    rows = []
    for user, walk in walks.items():
        for hour, venue in enumerate(walk):
            east, north = np.divide(places[venue], KM_PER_DEGREE)
            category = None if venue == "h" else "Café"
            rows.append((user, 3600 * hour, north, (lon + east + 180) % 360 - 180, venue, category))
    return trace_of(rows, friends)


def random_town(seed, users=25, venues=40, checkins=900):
    random = np.random.default_rng(seed)
    places = np.random.default_rng(0).normal([48.85, 2.35], 0.02, (venues, 2))
    visitors, visited = (
        random.integers(users, size=checkins),
        (venues * random.random(checkins) ** 3).astype(int),
    )
    times = random.choice(10**7, checkins, replace=False)
    rows = [(f"u{u}", t, *places[v], f"v{v}") for u, t, v in zip(visitors, times, visited, strict=True)]
    return trace_of(rows, [(f"u{a}", f"u{b}") for a, b in random.integers(users - 3, size=(2 * users, 2))])


def fitted(trace, variant=ALPM):
    dataset = dataset_of(trace)
    return Alpm.untrained(variant).refit(dataset, protect(dataset.interactions))


def all_pairs(trace):
    return trace.trajectories.closing(np.arange(len(trace.trajectories.checkins)))


def last_prediction(trace, user, variant=ALPM, which="venues", model=None):
    """{venue: (score, reason)} for the user's last pair, best first."""
    trajectories = trace.trajectories
    closing = trajectories.starts[1:][trace.users.of(trajectories.users).to_numpy() == user] - 1
    ranking = getattr((model or fitted(trace, variant)).predict(trajectories, closing, 20), which)
    entries = ranking.suggestions[0, : ranking.sizes[0]]
    names = trace.venues.of(entries["venue"])
    return {
        name: (entry["score"], Reason(entry["reason"])) for name, entry in zip(names, entries, strict=True)
    }


def dense(matrix, width):
    result = np.zeros((len(matrix.starts) - 1, width))
    result[np.repeat(np.arange(len(result)), np.diff(matrix.starts)), matrix.columns] = matrix.values
    return result
