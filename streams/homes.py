"""Homes and exposure, by the chosen method and with the weights that ship with the package."""

import numpy as np

from sojourn.infra.settings import MethodName
from sojourn.infra.weights import shipped
from sojourn.models.census import Survey
from sojourn.models.findings import Homes
from sojourn.models.homes.exposure import Exposure, find_exposure
from sojourn.models.homes.model import fused_homes
from sojourn.models.homes.posterior import HomeWeights
from sojourn.models.homes.surroundings import Surroundings
from sojourn.models.trajectories import Trajectories
from sojourn.models.uhli.model import uhli_homes


def estimate_homes(survey: Survey, method: MethodName) -> Homes:
    """One home for each user of the survey, in its order."""
    users = survey.trajectories.users
    if not len(users):
        nothing = np.empty(0)
        return Homes(users, nothing, nothing, nothing, nothing, np.empty(0, np.int64), users)
    return fused_homes(survey, shipped(HomeWeights, "homes")) if method == "fused" else uhli_homes(survey)


def expose(trajectories: Trajectories, surroundings: Surroundings, top: int = 5) -> Exposure:
    """What these users give away. The surroundings need not know them or their venues yet."""
    return find_exposure(trajectories, surroundings, shipped(HomeWeights, "homes"), top)
