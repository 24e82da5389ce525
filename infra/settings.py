"""Settings. Each field is a flag (`--all-gaps`) and a variable (`SOJOURN_ALL_GAPS`)."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from sojourn.infra.errors import SojournError

MethodName = Literal["fused", "paper"]


class EngineSettings(Struct, frozen=True, kw_only=True):
    """What the engine reports, live and in replay."""

    method: Annotated[MethodName, Meta(description="the default models, or ALPM and UHLI as published")] = (
        "fused"
    )
    all_gaps: Annotated[bool, Meta(description="emit every consecutive pair, not only the alerts")] = False
    top: Annotated[int, Meta(ge=1, le=50, description="venues in each list of a prediction")] = 10
    threshold: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="alert from this probability up (default: on about a tenth of all pairs)"),
    ] = None
    absence_hours: Annotated[float, Meta(gt=0, description="a longer gap is an absence, not an alert")] = 48.0
    withheld_share: Annotated[
        float, Meta(gt=0, lt=1, description="the share of visits that probabilities assume to be hidden")
    ] = 0.25


class PageSettings(Struct, frozen=True, kw_only=True):
    """The page, as a report and live."""

    tiles: Annotated[
        str, Meta(description="URL of a base map, with {z}, {x} and {y}; its server learns where you look")
    ] = ""
    tiles_credit: Annotated[str, Meta(description="the attribution that the base map asks for")] = ""

    def __post_init__(self) -> None:
        if self.tiles and not re.fullmatch(r"https?://(\{s\}\.)?[\w.-]+(:\d+)?/\S*\{z\}\S*", self.tiles):
            raise SojournError("--tiles: expected a URL such as https://tiles.example.org/{z}/{x}/{y}.png")


class ServerSettings(Struct, frozen=True, kw_only=True):
    """The HTTP server."""

    host: Annotated[str, Meta(description="the address to listen on")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="the port to listen on; 0 takes a free one")] = 8080
    token: Annotated[
        str,
        Meta(pattern=r"^[!-~]{16,}$", description="the API's token, 16 characters or more (default: a new one)"),
    ] = ""


class SimulationSettings(Struct, frozen=True, kw_only=True):
    """The size of the simulated world."""

    checkins: Annotated[int, Meta(ge=1, le=50_000_000, description="check-ins to publish")] = 100_000
    seed: Annotated[int, Meta(ge=0, description="the same seed gives the same trace")] = 0
    users: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="people (default: one for 130 check-ins)")
    ] = None
    venues: Annotated[
        Annotated[int, Meta(ge=1, le=10_000_000)] | None,
        Meta(description="public venues, visited or not (default: one for 5 check-ins)"),
    ] = None
