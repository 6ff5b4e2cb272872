"""For each DuckDB type, the PostgreSQL type that carries it and the way to encode it. Other engines borrow these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import cast

import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from proxy.engines.encoding import arrays, numeric, strings, temporal
from proxy.engines.encoding.cells import Cells, spelled, with_nulls


class TypeId(IntEnum):
    BOOL = 16
    BYTEA = 17
    CHAR = 18
    NAME = 19
    INT8 = 20
    INT2 = 21
    INT2VECTOR = 22
    INT4 = 23
    TEXT = 25
    OID = 26
    JSON = 114
    FLOAT4 = 700
    FLOAT8 = 701
    BPCHAR = 1042
    VARCHAR = 1043
    DATE = 1082
    TIME = 1083
    TIMESTAMP = 1114
    TIMESTAMPTZ = 1184
    INTERVAL = 1186
    TIMETZ = 1266
    BIT = 1560
    VARBIT = 1562
    NUMERIC = 1700
    UUID = 2950
    JSONB = 3802


ARRAY_OF: dict[int, int] = {
    TypeId.BOOL: 1000, TypeId.BYTEA: 1001, TypeId.CHAR: 1002, TypeId.NAME: 1003, TypeId.INT8: 1016,
    TypeId.INT2: 1005, TypeId.INT4: 1007, TypeId.TEXT: 1009, TypeId.OID: 1028, TypeId.JSON: 199,
    TypeId.FLOAT4: 1021, TypeId.FLOAT8: 1022, TypeId.BPCHAR: 1014, TypeId.VARCHAR: 1015, TypeId.DATE: 1182,
    TypeId.TIME: 1183, TypeId.TIMESTAMP: 1115, TypeId.TIMESTAMPTZ: 1185, TypeId.INTERVAL: 1187, TypeId.TIMETZ: 1270,
    TypeId.BIT: 1561, TypeId.VARBIT: 1563, TypeId.NUMERIC: 1231, TypeId.UUID: 2951, TypeId.JSONB: 3807,
}  # fmt: skip

_Encode = Callable[[pa.Array], Cells]


@dataclass(frozen=True, slots=True)
class Codec:
    """Where Arrow loses something or lacks it, DuckDB first applies an expression in which `@` is the value."""

    type_id: int
    text: _Encode
    binary: _Encode
    size: int = -1
    modifier: int = -1
    text_export: str = "@"
    binary_export: str = "@"

    def export(self, value: str, binary: bool) -> str:
        return (self.binary_export if binary else self.text_export).replace("@", value)

    def encode(self, values: pa.Array, binary: bool) -> Cells:
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
        cells = (self.binary if binary else self.text)(values)
        return cells if cells.null_count == values.null_count else with_nulls(cells, values)


def _exported(codec: Codec, expression: str) -> Codec:
    return replace(codec, text_export=expression, binary_export=expression)


def _fixed(type_id: int, text: _Encode, stored: str, sent: str) -> Codec:
    return Codec(type_id, text, partial(numeric.big_endian, stored, f">{sent}"), int(sent[1:]))


def _numeric(text: _Encode, scale: int = 0, modifier: int = -1) -> Codec:
    return Codec(TypeId.NUMERIC, text, lambda values: numeric.numeric_binary(text(values), scale), modifier=modifier)


def decimal_codec(width: int, scale: int) -> Codec:
    return _numeric(numeric.decimal_text, scale, (width << 16 | scale) + 4)


def array_codec(element: Codec) -> Codec:
    def export(binary: bool) -> str:
        item = element.export("item", binary)
        return "@" if item == "item" else f"list_transform(@, lambda item: {item})"

    return Codec(
        ARRAY_OF[element.type_id],
        partial(arrays.array_text, partial(element.encode, binary=False)),
        partial(arrays.array_binary, partial(element.encode, binary=True), element.type_id),
        modifier=element.modifier,
        text_export=export(False),
        binary_export=export(True),
    )


_AS_TEXT = "CAST(@ AS VARCHAR)"
_TEXT = Codec(TypeId.TEXT, strings.verbatim, strings.verbatim)
_JSON = replace(_TEXT, type_id=TypeId.JSON)
_TIME = Codec(TypeId.TIME, temporal.time_text, temporal.time_binary, 8)
_TIMESTAMP = Codec(TypeId.TIMESTAMP, temporal.timestamp_text, temporal.timestamp_binary, 8)
# The offsets come from DuckDB, so that the text agrees with its date functions whatever zone rules this machine has.
_WITH_OFFSET = "CASE WHEN @ IS NOT NULL THEN (@, date_part('timezone', CAST(@ AS TIMESTAMPTZ))) END"
_TIMESTAMPTZ = replace(_TIMESTAMP, type_id=TypeId.TIMESTAMPTZ, text=temporal.timestamptz_text, text_export=_WITH_OFFSET)
# Arrow's own interval counts nanoseconds, which wrap around at 292 years.
_INTERVAL_PARTS = """CASE WHEN @ IS NOT NULL THEN (
    year(@) * 12 + month(@), day(@), (hour(@) * 60 + minute(@)) * 60000000 + microsecond(@)) END"""

SCALARS = {
    "boolean": Codec(TypeId.BOOL, strings.boolean_text, strings.boolean_binary, 1),
    "tinyint": _fixed(TypeId.INT2, spelled, "i1", "i2"),
    "utinyint": _fixed(TypeId.INT2, spelled, "u1", "i2"),
    "smallint": _fixed(TypeId.INT2, spelled, "i2", "i2"),
    "usmallint": _fixed(TypeId.INT4, spelled, "u2", "i4"),
    "integer": _fixed(TypeId.INT4, spelled, "i4", "i4"),
    "uinteger": _fixed(TypeId.INT8, spelled, "u4", "i8"),
    "bigint": _fixed(TypeId.INT8, spelled, "i8", "i8"),
    "ubigint": _numeric(spelled),
    "hugeint": _numeric(numeric.hugeint_text),
    **dict.fromkeys(("uhugeint", "bignum"), _exported(_numeric(strings.verbatim), _AS_TEXT)),
    "float": _fixed(TypeId.FLOAT4, partial(numeric.float_text, 6), "f4", "f4"),
    "double": _fixed(TypeId.FLOAT8, partial(numeric.float_text, 15), "f8", "f8"),
    **dict.fromkeys(("varchar", "enum", "null"), _TEXT),
    "json": _JSON,
    "blob": Codec(TypeId.BYTEA, strings.bytea_text, strings.verbatim),
    "bit": _exported(Codec(TypeId.VARBIT, strings.verbatim, strings.bits_binary), _AS_TEXT),
    "uuid": Codec(TypeId.UUID, strings.uuid_text, strings.verbatim, 16),
    "date": Codec(TypeId.DATE, temporal.date_text, temporal.date_binary, 4),
    **dict.fromkeys(("time", "time_ns"), _TIME),
    "time with time zone": Codec(TypeId.TIMETZ, temporal.timetz_text, temporal.timetz_binary, 12),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), _TIMESTAMP),
    **dict.fromkeys(("timestamp with time zone", "timestamptz_ns"), _TIMESTAMPTZ),
    "interval": _exported(
        Codec(TypeId.INTERVAL, temporal.interval_text, temporal.interval_binary, 16), _INTERVAL_PARTS
    ),
}
_NESTED = _exported(_JSON, "to_json(@)")
_NESTED_TYPES = ("list", "array", "struct", "tuple", "map", "union", "variant")
_UNION = _exported(_JSON, "to_json(CAST(@ AS VARIANT))")
_OTHER = _exported(_TEXT, _AS_TEXT)
_INT2VECTOR = replace(
    array_codec(SCALARS["smallint"]),
    type_id=TypeId.INT2VECTOR,
    text=strings.verbatim,
    text_export="(@).int2vector",
    binary_export="CAST(string_split((@).int2vector, ' ') AS SMALLINT[])",
)


def codec_for(column_type: DuckDBPyType) -> Codec:
    family = column_type.id
    if family == "decimal":
        width, scale = (cast(int, value) for _, value in column_type.children)
        return decimal_codec(width, scale)
    if family in ("list", "array"):
        element = cast(DuckDBPyType, column_type.children[0][1])
        return _NESTED if element.id in _NESTED_TYPES else array_codec(codec_for(element))
    if family == "struct" and str(column_type) == "STRUCT(int2vector VARCHAR)":  # the catalog's
        return _INT2VECTOR
    if family in _NESTED_TYPES:
        return _UNION if family == "union" else _NESTED
    return _JSON if family == "varchar" and str(column_type) == "JSON" else SCALARS.get(family, _OTHER)


def scalar_type_id(family: str) -> int:
    return TypeId.NUMERIC if family == "decimal" else SCALARS.get(family, _OTHER).type_id
