"""JSON for the page. A numeric column travels as base64, and becomes a typed array in the browser."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

Document = dict[str, Any]

_INTEGERS = [np.iinfo(kind) for kind in ("u1", "i1", "u2", "i2", "u4", "i4")]


def to_json(document: Document | None) -> bytes:
    return msgspec.json.encode(document, enc_hook=_column)


def _column(values: NDArray[Any]) -> Document:
    dtype = _narrowest(values).newbyteorder("<")
    return {"dtype": dtype.name, "base64": values.astype(dtype).tobytes()}


def _narrowest(values: NDArray[Any]) -> np.dtype[Any]:
    if values.dtype.kind == "f":
        return np.dtype(np.float32)
    least, most = values.min(initial=0), values.max(initial=0)
    fitting = (kind.dtype for kind in _INTEGERS if kind.min <= least and most <= kind.max)
    return next(fitting, np.dtype(np.float64))
