"""The columns of a frame of records, as their schema gives them."""

from typing import Any

import polars as pl
from msgspec import Struct, inspect

_DTYPES: dict[type[inspect.Type], pl.DataType] = {
    inspect.BoolType: pl.Boolean(),
    inspect.IntType: pl.Int64(),
    inspect.FloatType: pl.Float64(),
    inspect.StrType: pl.String(),
    inspect.LiteralType: pl.String(),
    inspect.DateTimeType: pl.String(),  # spelled already, as it is in JSON
}


def frame_of(record: type[Struct], columns: dict[str, Any]) -> pl.DataFrame:
    """A column for each field, in the schema's order.

    Tests compare the types with `frame_schema`. Doing so here would triple the cost of a small batch.
    """
    names = record.__struct_encode_fields__
    if odd := columns.keys() ^ names:
        raise TypeError(f"{record.__name__} and its columns differ in {', '.join(sorted(odd))}")
    return pl.DataFrame({name: columns[name] for name in names})


def frame_schema(record: type[Struct]) -> pl.Schema:
    return pl.Schema(_dtype(inspect.type_info(record)).to_schema())


def _dtype(kind: inspect.Type) -> Any:
    match kind:
        case inspect.StructType(fields=fields):
            return pl.Struct({field.encode_name: _dtype(field.type) for field in fields})
        case inspect.ListType(item_type=item):
            return pl.List(_dtype(item))
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, *_]):
            return _dtype(inner)
    return _DTYPES[type(kind)]
