"""The types that a new column can have."""

from __future__ import annotations

import re

import pyarrow as pa

from govern.load.faults import BadOption

TIMESTAMP, TIMESTAMPTZ = pa.timestamp("us"), pa.timestamp("us", "UTC")
MAX_DIGITS = 38

# The first name of each is one that DuckDB and PostgreSQL both know.
_NAMES = {
    pa.string(): ("text", "varchar", "string"),
    pa.bool_(): ("boolean", "bool"),
    pa.int16(): ("smallint",),
    pa.int32(): ("integer", "int"),
    pa.int64(): ("bigint",),
    pa.float32(): ("real",),
    pa.float64(): ("double precision", "double", "float"),
    pa.date32(): ("date",),
    pa.time64("us"): ("time",),
    TIMESTAMP: ("timestamp",),
    TIMESTAMPTZ: ("timestamptz",),
    pa.binary(): ("bytea", "blob"),
}
_WIDENED = {
    pa.int8(): pa.int16(),
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
    pa.date64(): pa.date32(),
}


def parse_type(name: str) -> pa.DataType:
    name = name.strip().lower()
    if found := re.fullmatch(r"(?:decimal|numeric) ?\((\d+)(?:, ?(\d+))?\)", name):
        precision, scale = int(found[1]), int(found[2] or 0)
        if scale <= precision and 0 < precision <= MAX_DIGITS:
            return pa.decimal128(precision, scale)
    if kind := named_type(name):
        return kind
    known = ", ".join(names[0] for names in _NAMES.values())
    raise BadOption(f"--type takes COLUMN=TYPE, where TYPE is decimal(P,S) of up to {MAX_DIGITS} digits, {known}")


def named_type(name: str) -> pa.DataType | None:
    return next((kind for kind, names in _NAMES.items() if name in names), None)


def sql_name(kind: pa.DataType) -> str | None:
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision}, {kind.scale})"
    return _NAMES[kind][0] if kind in _NAMES else None


def is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def portable(kind: pa.DataType) -> pa.DataType:
    """The nearest type that every target has, or a nested type as it is."""
    if pa.types.is_dictionary(kind):
        return portable(kind.value_type)
    if pa.types.is_timestamp(kind):
        return TIMESTAMPTZ if kind.tz else TIMESTAMP
    if pa.types.is_time(kind):
        return pa.time64("us")
    if pa.types.is_decimal(kind):
        return pa.decimal128(kind.precision, kind.scale) if kind.precision <= MAX_DIGITS else pa.string()
    if is_bytes(kind):
        return pa.binary()
    return _WIDENED.get(kind, kind if kind in _NAMES or pa.types.is_nested(kind) else pa.string())
