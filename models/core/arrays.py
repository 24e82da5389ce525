"""The array types that the models share, and the decorators that compile their hot loops."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, NamedTuple, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Keys = NDArray[np.uint64]
Strings = NDArray[np.str_]
Rows = NDArray[Any]  # a structured array
Row = Any  # one element of it, read by attribute inside kernels

# Casts for kernels: single precision stays vectorised, and a constant argument is not compiled apart.
f32: Callable[[Any], float] = cast(Any, np.float32)
i64: Callable[[Any], int] = cast(Any, np.int64)

Tree = TypeVar("Tree")
Function = TypeVar("Function", bound=Callable[..., Any])

# No reassociation: it would let a sum depend on where its terms fall in a batch.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    # numba names its cache after the function, and notices no change in another file. It would serve stale
    # code after an edit or an upgrade, or fail on a class that is gone.
    function.__qualname__ += f"_{_models_digest():08x}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # with nowhere to write, each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _models_digest() -> int:
    return source_digest(files("sojourn.models"))


def source_digest(folder: Traversable, digest: int = 0) -> int:
    """Changes with any Python file below the folder."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            digest = crc32(entry.read_bytes(), digest)
        elif entry.name != "__pycache__" and entry.is_dir():
            digest = source_digest(entry, digest)
    return digest


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It may neither allocate nor return an array.

    Inlined, and without reference counts, it takes a tuple of arrays at no cost.
    """
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def summing(function: Function) -> Function:
    """Like `inner`, but free to reorder additions, so that a sum over one history is vectorised."""
    return cast(Function, numba.njit(**_INNER | {"fastmath": True})(function))


class Sparse(NamedTuple):
    """Compressed rows: row `r` holds `columns[starts[r]:starts[r + 1]]`, with their `values`."""

    starts: Ints  # int64
    columns: Ints  # int32
    values: Floats  # float32


def each_array(function: Callable[..., Any], *trees: Any) -> Any:
    """Apply a function across named tuples of arrays that are nested alike."""
    if not isinstance(trees[0], tuple):
        return function(*trees)
    return type(trees[0])(*(each_array(function, *parts) for parts in zip(*trees, strict=True)))


def joined(trees: Sequence[Tree]) -> Tree:
    whole: Tree = each_array(lambda *parts: np.concatenate(parts), *trees)
    return whole


def starts_of(sizes: Ints) -> Ints:
    starts = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=starts[1:])
    return starts


def owners(starts: Ints) -> Ints:
    """The row that each element of a compressed layout belongs to."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def distinct(values: NDArray[Any]) -> NDArray[Any]:
    """Sorted distinct values. Sorting is several times faster than the hashing in `np.unique`."""
    ordered = np.sort(values)
    return ordered.compress(np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)])


def group(labels: Ints, count: int) -> tuple[Ints, Ints]:
    """Where each of `count` labels starts, and the positions in `labels` sorted stably by label."""
    one_each = Sparse(np.arange(len(labels) + 1), labels, np.empty(len(labels), np.float32))
    grouped = transpose(one_each, count)
    return grouped.starts, grouped.columns


def spans(begins: Ints, ends: Ints) -> Ints:
    """The ranges from each of `begins` to its end, joined."""
    starts = starts_of(ends - begins)
    return np.repeat(begins - starts[:-1], ends - begins) + np.arange(starts[-1])


def spread(values: NDArray[Any], count: int) -> NDArray[Any]:
    """So many of the values, evenly spaced. They repeat if there are fewer."""
    return values[np.arange(count) * len(values) // max(count, 1)]


def transpose(matrix: Sparse, width: int) -> Sparse:
    """The transpose of a matrix with `width` columns. Its rows come out sorted."""
    starts = starts_of(np.bincount(matrix.columns, minlength=width))
    result = Sparse(starts, np.empty_like(matrix.columns), np.empty_like(matrix.values))
    _scatter(matrix, result, starts.copy())
    return result


@kernel
def _scatter(matrix: Sparse, result: Sparse, cursor: Ints) -> None:
    for row in range(len(matrix.starts) - 1):
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            column = matrix.columns[entry]
            result.columns[cursor[column]] = row
            result.values[cursor[column]] = matrix.values[entry]
            cursor[column] += 1


@inner
def bisect(ascending: NDArray[Any], low: int, high: int, value: Any) -> int:
    """The first place from `low` to `high` that holds `value` or more."""
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low
