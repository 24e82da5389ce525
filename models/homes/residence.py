"""The first step: in which region does each user live now, if in any?"""

from typing import NamedTuple

import numpy as np

from sojourn.models.arrays import Floats
from sojourn.models.census import Survey, no_friendships, take_survey
from sojourn.models.homes.surroundings import Surroundings, Traits, map_surroundings, traits_of
from sojourn.models.trajectories import DAY, Trajectories
from sojourn.models.uhli.hle import hle
from sojourn.models.uhli.model import Inference, infer
from sojourn.models.uhli.sphere import unit_vectors
from sojourn.models.uhli.stays import FADE_DAYS, find_stays

# Whoever is seen in this many different weeks is as likely a local as not. A young feed asks for
# less, or everybody in it would be a visitor.
_SETTLED_WEEKS = 3.0
_SETTLED_SHARE_OF_FEED = 0.5
_EM_ODDS = 2.0  # LA-EM is nearly always certain, so its word counts for no more than this


class Residents(NamedTuple):
    survey: Survey
    points: Floats  # by venue: its unit vector
    traits: Traits
    centres: Floats  # by user: HLE's home in their region, as a unit vector
    localness: Floats  # by user


def find_residents(survey: Survey) -> Residents:
    inference = infer(survey)
    latest = inference.stays.rows["last_time"].max()
    return _settle(survey, inference, map_surroundings(survey.census)._replace(latest=latest))


def find_residents_among(trajectories: Trajectories, surroundings: Surroundings) -> Residents:
    """The same for a few users of a feed. The EMs need everybody, so they abstain."""
    survey = take_survey(trajectories, no_friendships())
    points = unit_vectors(survey.census.venues)
    stays = find_stays(survey, points)
    undecided = Inference(points, np.ones(len(points)), stays, np.full(len(stays.rows), 0.5))
    return _settle(survey, undecided, surroundings)


def _settle(survey: Survey, inference: Inference, surroundings: Surroundings) -> Residents:
    points, influence, stays, em_localness = inference
    first, last = stays.rows["first_time"], stays.rows["last_time"]
    feed_seconds = np.maximum(surroundings.latest, last) - np.minimum(surroundings.began, first)
    settled_weeks = np.clip(_SETTLED_SHARE_OF_FEED * feed_seconds // (7 * DAY), 0.7, _SETTLED_WEEKS)
    odds = (stays.rows["weeks"] / settled_weeks) ** 3 * _EM_ODDS ** np.rint(2 * em_localness - 1)
    localness = odds / (1 + odds)

    # Age counts from the user's own last check-in, so the clock alone never moves a home.
    _, starts, checkins = survey.trajectories
    days_since = (checkins["time"][starts[1:] - 1][stays.rows["user"]] - last) / DAY
    chosen = stays.best(np.log(localness * stays.rows["recent_days"]) - days_since / FADE_DAYS)
    centres, _ = hle(stays.venues, chosen, points, influence)
    traits = traits_of(survey.census.venues, surroundings)
    return Residents(survey, points, traits, centres, localness[chosen])
