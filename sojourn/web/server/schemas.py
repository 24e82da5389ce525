"""The bodies of the API that are not records. Records have their schemas in `infra/records`."""

from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Struct, defstruct, field
from msgspec.structs import fields

from sojourn.infra.records.schemas import Gap, Prediction, Time, UserId, VenueId, Visit

Item = TypeVar("Item")


class Page(Struct, Generic[Item]):
    items: Annotated[list[Item], Meta(description="Newest first.")]
    next: Annotated[str | None, Meta(description="The `cursor` of the next page; null on the last.")]


NestedPrediction: Any = defstruct(
    "NestedPrediction",
    [
        (one.name, one.type, field(default=one.default, name=one.encode_name))
        for one in fields(Prediction)
        if one.name not in ("gap_id", "user_id")
    ],
    kw_only=True,
    namespace={"__doc__": "A prediction record without the ids, which its gap has."},
)


class PredictedGap(Gap, kw_only=True):
    """A gap record with its prediction."""

    prediction: Annotated[
        NestedPrediction, Meta(description="By the current snapshot, which may be later than the gap's.")
    ]


class Clue(Struct):
    checkin: Annotated[Visit, Meta(description="The latest check-in at this venue that shows the reason.")]
    checkins: Annotated[int, Meta(description="How many the user has at this venue.")]
    share: Annotated[float, Meta(description="This venue's part of `within_mile`.")]
    reason: str


class Exposure(Struct):
    user_id: UserId
    radius_km: Annotated[
        float | None, Meta(description="That of the published home; null until a refit has placed it.")
    ]
    within_mile: Annotated[
        float, Meta(description="The chance that the check-ins place the home within a mile.")
    ]
    clues: Annotated[list[Clue], Meta(description="The venues that give the most away, the worst first.")]


class Venue(Struct):
    venue_id: VenueId
    checkins: int
    visitors: int


class Accepted(Struct):
    accepted: int


class Forgotten(Struct):
    user_id: UserId
    checkins: Annotated[int, Meta(description="How many were erased.")]


class ForgottenEvent(Struct):
    """The data of the stream's `forgotten` event."""

    user_key: Annotated[str, Meta(description="The 64-bit XXH3 of the user's id, in hexadecimal.")]
    through: Annotated[Time, Meta(description="Delete the user's alerts that closed up to this time.")]
