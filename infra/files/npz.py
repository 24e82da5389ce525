"""Nested named tuples of arrays, to and from `.npz` bytes. Nothing is ever pickled."""

import io
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_type_hints

import numpy as np

Tree = TypeVar("Tree")


def dump_arrays(tree: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **dict(_flatten(tree, "")))
    return buffer.getvalue()


def load_arrays(kind: type[Tree], data: bytes) -> Tree:
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        tree: Tree = _unflatten(kind, arrays, "")
    return tree


def layout_of(data: bytes) -> list[tuple[Any, ...]]:
    """The name, type and shape of each array."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return [(name, array.dtype.descr, array.shape) for name, array in arrays.items()]


def _flatten(tree: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, tuple):
        for name, part in zip(get_type_hints(type(tree)), tree, strict=True):
            yield from _flatten(part, f"{path}/{name}")
    else:
        yield path.lstrip("/"), tree


def _unflatten(kind: Any, arrays: Mapping[str, Any], path: str) -> Any:
    if hasattr(kind, "_fields"):
        return kind(
            *(_unflatten(part, arrays, f"{path}/{name}") for name, part in get_type_hints(kind).items())
        )
    array = arrays[path.lstrip("/")]
    return array.item() if array.ndim == 0 else array
