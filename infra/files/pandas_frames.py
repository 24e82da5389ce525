"""pandas frames to polars and back. Neither pandas nor pyarrow is a dependency."""

import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl


def is_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def from_pandas(frame: Any) -> pl.DataFrame:
    """A named index counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns: dict[str, pl.Series] = {}
    for label, column in frame.items():
        # pandas allows a name twice. The reader ignores the spaces, and objects if it needs that name.
        name = str(label)
        while name in columns:
            name += " "
        columns[name] = _series(column)
    return pl.DataFrame(columns)


def to_pandas(frame: pl.DataFrame) -> Any:
    import pandas as pd

    if find_spec("pyarrow"):
        return frame.to_pandas()
    columns = pd.DataFrame({column.name: column.to_numpy() for column in frame})
    times = [name for name, kind in frame.schema.items() if kind == pl.Datetime]
    return columns.assign(**{name: columns[name].dt.tz_localize("UTC") for name in times})


def _series(column: Any) -> pl.Series:
    from pandas.api.types import infer_dtype

    if getattr(column.dtype, "storage", None) == "pyarrow":
        # Polars knows no zone such as +05:30.
        if getattr(getattr(column.dtype, "pyarrow_dtype", None), "tz", None):
            column = column.dt.tz_convert("UTC")
        return pl.Series(column.rename(None))
    if column.dtype.kind == "M":
        times = pl.Series(column.to_numpy("datetime64[us]"))
        return times.dt.replace_time_zone("UTC") if column.dt.tz else times
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    values = column.cat.categories if column.dtype == "category" else column
    if infer_dtype(values) in ("floating", "mixed-integer-float"):
        return pl.Series(column.astype("Float64").to_numpy("float64", na_value=np.nan), nan_to_null=True)
    # As text, a column that mixes types keeps its ids exact, and a shapely point is well-known text.
    texts = pl.Series(list(map(_text, column.tolist())), dtype=pl.String)
    return texts.set(pl.Series(column.isna().to_numpy()), None)


def _text(value: object) -> str:
    """Python's text may hold half an emoji, as cut tweets do, and polars' may not."""
    data = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return data.decode(errors="backslashreplace")
