"""Settings. Each field is a flag (`--all-gaps`) and a variable (`SOJOURN_ALL_GAPS`)."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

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
