"""Turns the values of Trino's JSON into the texts of a tally, or into Arrow."""

from __future__ import annotations

import base64
import re
import struct
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import orjson
import pyarrow as pa

from proxy.catalog import Column, Kind
from proxy.engines.trino.types import TrinoType
from proxy.sql.grammar.writer import quote_name

_PLAIN = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "real": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
}
_TRAILING_ZEROS = re.compile(r"(\.\d*[1-9])0+$|\.0+$")


def selected(column: Column) -> str:
    cell = quote_name(column.name)
    return f"{cell} AT TIME ZONE 'UTC'" if column.kind is Kind.TIMESTAMPTZ else cell


def spelled(value: Any, kind: TrinoType) -> str | None:
    """As selection.py asks."""
    if value is None:
        return None
    match kind.name:
        case "real" | "double":
            number = float(value)
            whole = struct.unpack("f", struct.pack("f", number))[0] if kind.name == "real" else number
            return str(int(whole)) if number.is_integer() else repr(number)
        case "decimal":
            return _TRAILING_ZEROS.sub(r"\1", value)
        case "timestamp" | "timestamp with time zone":
            day, clock, *zone = value.split(" ")
            return f"{day}T" + _TRAILING_ZEROS.sub(r"\1", clock) + "+00:00" * len(zone)
        case "varbinary":
            return rf"\x{base64.b64decode(value).hex()}"
        case "char":
            return str(value.rstrip(" "))
    return value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def as_arrow(values: Sequence[Any], kind: TrinoType) -> pa.Array:
    """What Arrow cannot hold comes as text."""
    nulls = pa.array([value is None for value in values], pa.bool_())
    if kind.name == "row":
        fields = [as_arrow([value and value[at] for value in values], part) for at, part in enumerate(kind.parts)]
        return pa.StructArray.from_arrays(fields, kind.part_names, mask=nulls)
    if kind.parts:
        present = [value or {} for value in values]
        offsets = pa.array([0, *accumulate(map(len, present))], pa.int32())
        members = as_arrow([member for value in present for member in value], kind.parts[0])
        if kind.name == "array":
            return pa.ListArray.from_arrays(offsets, members, mask=nulls)
        items = as_arrow([item for value in present for item in value.values()], kind.parts[1])
        return pa.MapArray.from_arrays(offsets, members, items, mask=nulls)
    if kind.name == "varbinary":
        return pa.array([None if value is None else base64.b64decode(value) for value in values], pa.binary())
    texts = pa.array([_text(value, kind) for value in values], pa.string())
    with suppress(pa.ArrowInvalid):
        return texts.cast(_scalar_type(kind))
    return texts


def _text(value: Any, kind: TrinoType) -> str | None:
    """Unlike a tally's, it keeps the sign of a zero, and the zone of a moment within a nested value."""
    if value is not None and kind.name in ("real", "double", "timestamp with time zone"):
        return str(value).replace(" UTC", "Z")
    return spelled(value, kind)


def _scalar_type(kind: TrinoType) -> pa.DataType:
    if kind.name == "decimal":
        return pa.decimal128(*kind.numbers)
    if kind.name.startswith("timestamp"):
        return pa.timestamp("ns" if kind.numbers > (6,) else "us", "UTC" if "zone" in kind.name else None)
    return _PLAIN.get(kind.name, pa.string())
