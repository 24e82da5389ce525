"""The Python API: frames or paths in, frames out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Generic, TypedDict, TypeVar, Unpack, overload

import msgspec
import polars as pl

from sojourn.infra.core.threads import threaded_map
from sojourn.infra.core.wording import counted
from sojourn.infra.errors import SojournError
from sojourn.infra.files import Counts, LoadedTrace, Source, read_trace
from sojourn.infra.files.pandas_frames import from_pandas, is_pandas, to_pandas
from sojourn.infra.files.writers import typed_table
from sojourn.infra.records import home_records, result_records
from sojourn.infra.settings import DateOrder, EngineSettings, InputSettings, MethodName
from sojourn.methods import find_method
from sojourn.runs import all_batches
from sojourn.streams.replay import Batch, Replay

if TYPE_CHECKING:
    import pandas as pd

Frame = TypeVar("Frame")
Settings = TypeVar("Settings", bound=msgspec.Struct)
Native = Source | pl.LazyFrame


class Options(TypedDict, total=False):
    """The flags of `sojourn replay` that bear on homes."""

    friends: "Native | pd.DataFrame | None"
    venues: "Native | pd.DataFrame | None"
    columns: dict[str, str]
    timezone: str | None
    date_order: DateOrder
    user: str | None
    encoding: str | None
    method: MethodName


class ReplayOptions(Options, total=False):
    all_gaps: bool
    top: int
    threshold: float | None
    absence_hours: float
    withheld_share: float


@dataclass(frozen=True, repr=False)
class Results(Generic[Frame]):
    gaps: Frame  # a row for each gap, in order of closing time
    predictions: Frame  # a row for each suggested venue
    homes: Frame  # a row for each user
    rejected: Frame
    counts: Counts

    def __repr__(self) -> str:
        return f"<Results with gaps, predictions, homes and rejected; {self.counts}>"


@overload
def replay(
    checkins: Native | Sequence[Native], **options: Unpack[ReplayOptions]
) -> Results[pl.DataFrame]: ...
@overload
def replay(checkins: "pd.DataFrame", **options: Unpack[ReplayOptions]) -> "Results[pd.DataFrame]": ...
def replay(checkins: Any, **options: Unpack[ReplayOptions]) -> Results[Any]:
    """Find gaps, hidden venues and homes in a frame, a file or a list of them.

    A pandas frame gives pandas frames, and anything else gives polars frames. Options are named as the
    flags of `sojourn replay`. Bad input raises `SojournError`.
    """
    run, loaded = _prepare(checkins, dict(options), ReplayOptions.__optional_keys__)

    def tables(batch: Batch) -> list[pl.DataFrame]:
        return list(map(typed_table, result_records(batch.results, run.trace.users.of, run.trace.venues.of)))

    gaps, predictions = map(pl.concat, zip(*threaded_map(tables, all_batches(run)), strict=True))
    return Results(
        gaps=_like(checkins, gaps),
        predictions=_like(checkins, predictions),
        homes=_like(checkins, _final_homes(run)),
        rejected=_like(checkins, loaded.rejected),
        counts=loaded.counts,
    )


@overload
def homes(checkins: Native | Sequence[Native], **options: Unpack[Options]) -> pl.DataFrame: ...
@overload
def homes(checkins: "pd.DataFrame", **options: Unpack[Options]) -> "pd.DataFrame": ...
def homes(checkins: Any, **options: Unpack[Options]) -> Any:
    """The homes that `replay` would give, without the work of finding gaps."""
    run, _ = _prepare(checkins, dict(options), Options.__optional_keys__)
    return _like(checkins, _final_homes(run))


def _prepare(checkins: Any, options: dict[str, Any], allowed: frozenset[str]) -> tuple[Replay, LoadedTrace]:
    if unknown := options.keys() - allowed:
        raise TypeError(f"unexpected option {min(unknown)!r}; the options are {', '.join(sorted(allowed))}")
    sources = [_source(source) for source in _as_list(checkins)]
    if not sources:
        raise SojournError("the list of check-in files is empty")
    lists = {name: options.pop(name, None) for name in ("friends", "venues")}
    friends, venues = (None if given is None else _source(given) for given in lists.values())
    engine = _settings(options, EngineSettings)
    find_method(engine.method)  # a wrong name is reported before the files are read
    loaded = read_trace(sources, _settings(options, InputSettings), friends, venues)
    if len(loaded.rejected):
        reason, source, _ = loaded.rejected.row(0)
        warnings.warn(
            f"{counted(len(loaded.rejected), 'row')} rejected, first {source}: {reason}", stacklevel=3
        )
    for warning in loaded.warnings:
        warnings.warn(warning, stacklevel=3)
    return Replay(loaded.trace, engine), loaded


def _settings(options: dict[str, Any], kind: type[Settings]) -> Settings:
    """The options that belong to this kind of settings. Numbers may be numpy's."""
    plain = {name: value.item() if hasattr(value, "item") else value for name, value in options.items()}
    try:
        return msgspec.convert(plain, kind)
    except msgspec.ValidationError as error:
        raise SojournError(str(error).replace("$.", "")) from None


def _source(given: Any) -> Source:
    if isinstance(given, str | PathLike | pl.DataFrame):
        return given
    if isinstance(given, pl.LazyFrame):
        return given.collect()
    if is_pandas(given):
        return from_pandas(given)
    raise TypeError(f"expected a path, or a pandas or polars frame, not {type(given).__name__}")


def _final_homes(run: Replay) -> pl.DataFrame:
    estimates, model = run.homes()
    return home_records(estimates, run.trace.users.of, model).sort("user_id")


def _like(checkins: Any, frame: pl.DataFrame) -> Any:
    return to_pandas(frame) if is_pandas(_as_list(checkins)[0]) else frame


def _as_list(checkins: Any) -> Sequence[Any]:
    return checkins if isinstance(checkins, list | tuple) else [checkins]
