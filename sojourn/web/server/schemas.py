"""The bodies of the API, as its OpenAPI document describes them."""

from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, Field

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    items: list[Item] = Field(description="Newest first.")
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


class Visit(BaseModel):
    venue_id: str
    timestamp: str = Field(description="RFC 3339, in UTC.", examples=["2024-05-04T18:30:00Z"])
    lat: float
    lon: float


class CheckIn(Visit):
    user_id: str
    category: str | None = None
    utc_offset_minutes: int | None = Field(None, description="By default, that of the position's time zone.")


class Gap(BaseModel):
    id: str
    user_id: str
    from_: Visit = Field(alias="from")
    to: Visit
    expected_seconds: int
    probability: float = Field(description="That the gap hides a visit.")
    alert: bool
    status: Literal["open", "retracted"]
    model: str


class Suggestion(BaseModel):
    venue_id: str
    lat: float
    lon: float
    score: float
    reason: str
    probability: float | None = Field(description="That the user was there during the gap.")


class Prediction(BaseModel):
    venues: list[Suggestion]
    unseen: list[Suggestion] = Field(description="Among the venues that the user has never published.")
    model: str = Field(description="The current snapshot, which may be later than the gap's.")


class PredictedGap(Gap):
    prediction: Prediction


class Home(BaseModel):
    user_id: str
    lat: float
    lon: float
    radius_km: float = Field(description="Holds the home 80% of the time.")
    localness: float
    checkins: int
    model: str


class Clue(BaseModel):
    checkin: Visit = Field(description="The latest check-in at this venue that shows the reason.")
    checkins: int = Field(description="How many the user has at this venue.")
    share: float = Field(description="This venue's part of `within_mile`.")
    reason: str


class Exposure(BaseModel):
    user_id: str
    radius_km: float | None = Field(
        description="That of the published home; null until a refit has placed it."
    )
    within_mile: float = Field(description="The chance that the check-ins place the home within a mile.")
    clues: list[Clue] = Field(description="The venues that give the most away, the worst first.")


class Venue(BaseModel):
    venue_id: str
    checkins: int
    visitors: int


class Accepted(BaseModel):
    accepted: int


class Forgotten(BaseModel):
    user_id: str
    checkins: int = Field(description="How many were erased.")
