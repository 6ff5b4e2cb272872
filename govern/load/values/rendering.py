"""Writes values of any type as text that loses nothing."""

from __future__ import annotations

from decimal import Decimal

import orjson
import pyarrow as pa

from govern.load.faults import Misfit
from govern.load.values.patterns import each_distinct
from govern.load.values.types import is_bytes


def as_text(values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_nested(kind):
        return pa.array(map(_json, values.to_pylist(maps_as_pydicts="strict")), pa.string())
    if is_bytes(kind) or kind == pa.uuid():
        return pa.array(map(_scalar, values.to_pylist()), pa.string())
    if pa.types.is_duration(kind):
        return each_distinct(values.cast(pa.string()), lambda number: f"{number} {kind.unit}")
    if pa.types.is_timestamp(kind) and kind.tz:
        values = values.cast(pa.timestamp(kind.unit, "UTC"))  # an old local offset has seconds, which Arrow drops
    text = values.cast(pa.string())
    if pa.types.is_decimal(kind) and kind.scale > 6:  # Arrow gives the small ones an exponent
        return each_distinct(text, lambda number: format(Decimal(number), "f"))
    return text


def _scalar(value: object) -> str | None:
    if value is None:
        return None
    return f"\\x{value.hex()}" if isinstance(value, bytes) else str(value)


def _json(value: object) -> bytes | None:
    if value is None:
        return None
    try:
        return orjson.dumps(value, _inner, orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:
        raise Misfit("the nested value cannot be written as JSON") from None


def _inner(value: object) -> object:
    return orjson.Fragment(format(value, "f")) if isinstance(value, Decimal) else _scalar(value)
