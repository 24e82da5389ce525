"""The output records, as frames. Files, topics and the Python API all take them from here."""

import io

import numpy as np
import polars as pl

from sojourn.infra.core.ids import IdLookup
from sojourn.infra.records.columns import frame_of, frame_schema
from sojourn.infra.records.schemas import Gap, GapStatus, Home, Prediction, Rejected, Suggestion, Visit
from sojourn.models.core.arrays import Floats, Rows, starts_of
from sojourn.models.core.geo import E7
from sojourn.models.core.results import Detections, GapResults, Homes, Pairs, Ranking, Reason

REJECTED_SCHEMA = frame_schema(Rejected)

_REASONS = pl.Series([reason.name.lower().replace("_", " ") for reason in Reason])


def gap_ids(pairs: Pairs) -> pl.Series:
    digests = pairs.ids().astype(">u8").tobytes().hex()
    return pl.Series("id", np.frombuffer(digests.encode(), "S32"), pl.Binary).cast(pl.String)


def gap_records(
    pairs: Pairs,
    detections: Detections,
    users: IdLookup,
    venues: IdLookup,
    models: list[str],
    status: GapStatus = "open",
) -> pl.DataFrame:
    return frame_of(
        Gap,
        {
            "id": gap_ids(pairs),
            "user_id": users(pairs.user),
            "from": visit_records(pairs.opening, venues).to_struct(),
            "to": visit_records(pairs.closing, venues).to_struct(),
            "expected_seconds": np.rint(detections.expected_seconds).astype(np.int64),
            "probability": _rounded(detections.probability, 4),
            "alert": detections.alert,
            "status": _repeated(status, len(pairs.user)),
            "model": pl.Series(models, dtype=pl.String),
        },
    )


def result_records(
    results: GapResults, users: IdLookup, venues: IdLookup
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The gap records and, row for row, their prediction records."""
    gaps = gap_records(results.pairs, results.detections, users, venues, results.models.tolist())
    predictions = {
        "gap_id": gaps["id"],
        "user_id": gaps["user_id"],
        "venues": _suggestions(results.predictions.venues, results.detections.probability, venues),
        "unseen": _suggestions(results.predictions.unseen, results.detections.probability, venues),
        "model": gaps["model"],
    }
    return gaps, frame_of(Prediction, predictions)


def home_records(homes: Homes, users: IdLookup, model: str) -> pl.DataFrame:
    return frame_of(
        Home,
        {
            "user_id": users(homes.user),
            "lat": _rounded(homes.lat, 7),
            "lon": _rounded(homes.lon, 7),
            "radius_km": _rounded(homes.radius_km, 2),
            "localness": _rounded(homes.localness, 3),
            "checkins": homes.checkins.astype(np.int64),
            "model": _repeated(model, len(homes.user)),
        },
    )


def visit_records(checkins: Rows, venues: IdLookup) -> pl.DataFrame:
    stamps = np.datetime_as_string(checkins["time"].astype("datetime64[s]"), timezone="UTC").astype("S20")
    return frame_of(
        Visit,
        {
            "venue_id": venues(checkins["venue"]),
            "timestamp": pl.Series(stamps, dtype=pl.Binary).cast(pl.String),
            "lat": checkins["lat_e7"] / E7,
            "lon": checkins["lon_e7"] / E7,
        },
    )


def json_lines(records: pl.DataFrame) -> list[bytes]:
    """One JSON object for each record."""
    buffer = io.BytesIO()
    records.write_ndjson(buffer)
    return buffer.getvalue().split(b"\n")[:-1]


def _suggestions(ranking: Ranking, hides: Floats, venues: IdLookup) -> pl.Series:
    gaps, top = ranking.suggestions.shape
    filled = ranking.listed()
    entries = frame_of(
        Suggestion,
        {
            "venue_id": venues(filled["venue"]),
            "lat": filled["lat_e7"] / E7,
            "lon": filled["lon_e7"] / E7,
            "score": _rounded(filled["score"], 5),
            "reason": _REASONS.gather(filled["reason"].astype(np.uint32)),
            "probability": pl.Series(_rounded(ranking.probabilities(hides), 5), nan_to_null=True),
        },
    ).to_struct()
    # Lists of one length are a reshape; the padding is cut off afterwards.
    padded = np.minimum(starts_of(ranking.sizes)[:-1, None] + np.arange(top), len(entries) - 1).ravel()
    if len(entries) < gaps * top:
        entries = entries.gather(padded) if len(entries) else entries.clear(gaps * top)
    lists = entries.reshape((gaps, top)).arr.to_list()
    return lists if (ranking.sizes == top).all() else lists.list.head(pl.lit(ranking.sizes))


def _rounded(values: Floats, places: int) -> Floats:
    return values.astype(np.float64).round(places)


def _repeated(text: str, count: int) -> pl.Series:
    return pl.Series([text]).new_from_index(0, count)
