"""Homes and exposure, by the chosen method and with the weights that ship with the package."""

import numpy as np

from sojourn.infra.settings import MethodName
from sojourn.methods import find_method
from sojourn.models.core.interactions import Dataset
from sojourn.models.core.results import Homes
from sojourn.models.core.trajectories import Trajectories
from sojourn.models.homes.exposure import Exposure, find_exposure
from sojourn.models.homes.feed_stats import FeedStats
from sojourn.models.homes.posterior import HomeWeights
from sojourn.weights import shipped


def estimate_homes(dataset: Dataset, method: MethodName) -> Homes:
    """One home for each user of the dataset, in its order."""
    users = dataset.trajectories.users
    if not len(users):
        nothing = np.empty(0)
        return Homes(users, nothing, nothing, nothing, nothing, np.empty(0, np.int64), users)
    return find_method(method).homes(dataset)


def expose(trajectories: Trajectories, feed_stats: FeedStats, top: int = 5) -> Exposure:
    """What these users give away. The feed statistics need not know them or their venues yet."""
    return find_exposure(trajectories, feed_stats, shipped(HomeWeights, "homes"), top)
