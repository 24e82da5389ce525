"""The one definition of each record. Decoders, writers, the OpenAPI document and the docs follow it.

A new field needs a default, since topics and Redis hold records that were written without it.
"""

import re
from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

Time = Annotated[datetime, Meta(tz=True)]
UserId = Annotated[str, Meta(description="The user.")]
VenueId = Annotated[str, Meta(description="The venue.")]
Latitude = Annotated[float, Meta(description="Degrees north.")]
Longitude = Annotated[float, Meta(description="Degrees east.")]
ModelName = Annotated[str, Meta(description="The snapshot that made the record.")]
GapStatus = Literal["open", "retracted"]
GapId = Annotated[
    str,
    Meta(
        description="32 hexadecimal digits, from the user and both ends of the gap alone.",
        extra_json_schema={"pattern": "^[0-9a-f]{32}$"},
    ),
]

_SAFE_IN_A_HEADER = re.compile(r"[!-~]{1,200}")


class CheckIn(Struct, kw_only=True, gc=False):
    """A visit that a user has published."""

    user_id: Annotated[str | int, Meta(description="The user.")]
    timestamp: Annotated[Time | float, Meta(description="RFC 3339, or seconds since 1970.")]
    lat: Latitude
    lon: Longitude
    venue_id: Annotated[str | int, Meta(description="The venue.")]
    category: Annotated[
        str | None, Meta(description="The kind of venue, such as `Office` or `Home (private)`.")
    ] = None
    utc_offset_minutes: Annotated[
        float | None,
        Meta(description="From UTC to local time. Without it, the position gives the time zone."),
    ] = None
    left_at: Annotated[Time | float | None, Meta(description="When the user left the venue.")] = None
    venue_name: Annotated[str | None, Meta(description="What the venue is called.")] = None


class Friendship(Struct, kw_only=True):
    """Two users who are friends. It holds both ways."""

    user_id: Annotated[str | int, Meta(description="One user.")]
    friend_id: Annotated[str | int, Meta(description="The other.")]


class Visit(Struct, kw_only=True):
    """A check-in, as other records quote it."""

    venue_id: VenueId
    timestamp: Annotated[Time, Meta(description="When the user checked in.")]
    lat: Latitude
    lon: Longitude


class Gap(Struct, kw_only=True):
    """Two consecutive check-ins of one user, between which a visit may be hidden."""

    id: GapId
    user_id: UserId
    opening: Annotated[Visit, Meta(description="The check-in that opens the gap.")] = field(name="from")
    closing: Annotated[Visit, Meta(description="The check-in that closes it.")] = field(name="to")
    expected_seconds: Annotated[
        int,
        Meta(
            description="How long the move would take with no stop, from its distance. "
            "Under `--method paper`, Algorithm 1's threshold."
        ),
    ]
    probability: Annotated[
        float,
        Meta(
            description="That the gap hides a visit, if `--withheld-share` of all visits are hidden. "
            "Under `--method paper`, 1 or 0."
        ),
    ]
    alert: Annotated[bool, Meta(description="False only for the extra pairs of `--all-gaps`.")]
    status: Annotated[GapStatus, Meta(description="Retracted once a late check-in has fallen inside it.")]
    model: ModelName

    def __post_init__(self) -> None:
        if not _SAFE_IN_A_HEADER.fullmatch(self.id):  # a webhook sends it in one
            raise ValueError("the id is not printable ASCII")

    @property
    def closed(self) -> int:
        """In seconds since 1970."""
        return int(self.closing.timestamp.timestamp())


class Suggestion(Struct, kw_only=True):
    """A venue that a gap may hide."""

    venue_id: VenueId
    lat: Latitude
    lon: Longitude
    score: Annotated[
        float,
        Meta(
            description="What the list is ordered by. With the default method, the venue's share among "
            "that list's candidates, which is no probability."
        ),
    ]
    reason: Annotated[str, Meta(description="Why the method suggests it, in a few words.")]
    probability: Annotated[
        float | None,
        Meta(
            description="That the user was there during the gap, all things considered. "
            "Null under `--method paper`, which cannot tell, and absent from records of 0.1.0."
        ),
    ] = None


class Prediction(Struct, kw_only=True):
    """The venues that a gap most likely hides."""

    gap_id: GapId
    user_id: UserId
    venues: Annotated[
        list[Suggestion],
        Meta(
            description="The best `--top` venues, best first. "
            "An end of the gap can be one, since people return."
        ),
    ]
    unseen: Annotated[
        list[Suggestion],
        Meta(
            description="The best `--top` among those that this user has never published, "
            "as far as the snapshot and their last 512 check-ins show."
        ),
    ]
    model: ModelName


class Home(Struct, kw_only=True):
    """Where a user probably lives."""

    user_id: UserId
    lat: Latitude
    lon: Longitude
    radius_km: Annotated[float, Meta(description="Holds the home about 80% of the time.")]
    localness: Annotated[float, Meta(description="From 0 to 1. Below 0.5, the user is probably a visitor.")]
    checkins: Annotated[int, Meta(description="How many the user has, in any region.")]
    model: ModelName


class Rejected(Struct, kw_only=True):
    """An input that was not valid, or a message that the webhook refused."""

    reason: Annotated[str, Meta(description="What was wrong.")]
    source: Annotated[str, Meta(description="The file and line; or the topic, partition and offset.")]
    raw: Annotated[str, Meta(description="The record as text. An input is cut at 64 KiB.")]


class WebhookData(Struct, kw_only=True):
    """The records that a message carries, as they are on the topics."""

    gap: Annotated[Gap, Meta(description="The gap that was flagged or retracted.")]
    prediction: Annotated[
        Prediction | UnsetType | None,
        Meta(description="Only in an alert. Null if Kafka still lacks it after two minutes."),
    ] = UNSET


class WebhookMessage(Struct, kw_only=True):
    """The body of a POST to the webhook."""

    type: Annotated[Literal["gap.alert", "gap.retraction"], Meta(description="What has happened.")]
    timestamp: Annotated[Time, Meta(description="When the gap closed.")]
    data: Annotated[WebhookData, Meta(description="The records.")]


RECORDS = (CheckIn, Friendship, Gap, Prediction, Home, Rejected, WebhookMessage)
