"""Converts values to a column's type, and fails rather than change one."""

from __future__ import annotations

import json
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.columns import Column
from govern.load.faults import Misfit
from govern.load.options import Spelling
from govern.load.values import numbers, times
from govern.load.values.patterns import matches, require, trimmed
from govern.load.values.rendering import as_text
from govern.load.values.types import is_bytes, is_string
from proxy.catalog import Kind


def convert(values: pa.Array, column: Column, spelling: Spelling) -> pa.Array:
    """Raises Misfit. A value of another type goes by way of its text, so that one set of rules judges all."""
    try:
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        if values.null_count == len(values):
            return pa.nulls(len(values), column.type)
        if values.type == column.type and column.limit is None and column.holds is Kind.TEXT:
            return values
        if _is_exact_cast(values.type, column.type):
            return values.cast(column.type)
        if not is_string(values.type):
            spelling = Spelling(time_zone=spelling.time_zone)
        return _from_text(as_text(values), column, spelling)
    except (pa.ArrowException, ValueError, TypeError, KeyError, OverflowError):
        raise Misfit("the value does not fit the column's type") from None


def _is_exact_cast(source: pa.DataType, target: pa.DataType) -> bool:
    """Arrow checks these itself."""
    is_number = pa.types.is_integer(source) or pa.types.is_floating(source) or pa.types.is_decimal(source)
    return (is_number and pa.types.is_integer(target)) or (is_bytes(source) and is_bytes(target))


def _from_text(values: pa.Array, column: Column, spelling: Spelling) -> pa.Array:
    kind = column.type
    if column.is_text:
        if column.limit is not None and pc.greater(pc.utf8_length(values), column.limit).true_count:
            raise Misfit(f"the text is longer than the column's {column.limit} characters")
        return values
    if is_string(kind) and column.holds is Kind.OTHER:
        return values
    if pa.types.is_dictionary(kind):
        return values.cast(kind)
    values = trimmed(values)
    if kind == pa.uuid():
        return pa.array([text and UUID(text).bytes for text in values.to_pylist()], kind)
    if pa.types.is_boolean(kind):
        require(
            values, "(?i:true|false|t|f|yes|no|y|n|1|0)", "not true or false; for a word that means NULL give --null"
        )
        return matches(values, "(?i:true|t|yes|y|1)")
    if pa.types.is_date(kind):
        return times.to_date(times.iso(values, spelling), kind)
    if pa.types.is_timestamp(kind):
        return times.to_timestamp(times.iso(values, spelling), kind, column.limit, spelling.time_zone)
    if pa.types.is_time(kind):
        return times.to_time(values, kind, column.limit)
    if is_bytes(kind):
        require(values, r"\\x(?:[0-9a-fA-F]{2})*", r"not bytes in hex, such as \x01ff")
        return pa.array([text and bytes.fromhex(text[2:]) for text in values.to_pylist()], kind)
    if pa.types.is_nested(kind):
        return _nested([text and json.loads(text, parse_float=Decimal) for text in values.to_pylist()], kind)
    values = numbers.plain(values, spelling)
    if pa.types.is_integer(kind):
        return numbers.to_integer(values, kind)
    if pa.types.is_decimal(kind):
        return numbers.to_decimal(values, kind)
    return numbers.to_float(values, kind) if pa.types.is_floating(kind) else values.cast(kind)


def _nested(values: list[object], kind: pa.DataType) -> pa.Array:
    """Builds lists and structs from parsed JSON, with each leaf under the rules for its own type."""
    missing = pa.array([value is None for value in values], pa.bool_())
    if pa.types.is_struct(kind):
        names = {each.name for each in kind}
        records = [{} if value is None else value for value in values]
        if not all(isinstance(record, dict) and record.keys() <= names for record in records):
            raise Misfit("not an object, or one with a key that the column lacks")
        fields = [_nested([record.get(each.name) for record in records], each.type) for each in kind]  # type: ignore[attr-defined]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=missing)
    if pa.types.is_nested(kind):
        return _listed(values, kind, missing)
    if any(isinstance(value, dict | list) for value in values):
        raise Misfit("the value is nested more deeply than the column")
    texts = [
        None if value is None else str(value).lower() if isinstance(value, bool) else str(value) for value in values
    ]
    return convert(pa.array(texts, pa.string()), Column("", kind), Spelling())


def _listed(values: list[object], kind: pa.DataType, missing: pa.Array) -> pa.Array:
    is_map = pa.types.is_map(kind)
    offsets = [0]
    items: list[object] = []
    for value in values:
        if is_map and isinstance(value, dict):
            items += ({"key": key, "value": item} for key, item in value.items())
        elif not is_map and isinstance(value, list):
            items += value
        elif value is not None:
            raise Misfit("not an object" if is_map else "not a list")
        offsets.append(len(items))
    item_type = pa.struct({"key": kind.key_type, "value": kind.item_type}) if is_map else kind.value_type
    starts, flat = pa.array(offsets, pa.int32()), _nested(items, item_type)
    if is_map:
        return pa.MapArray.from_arrays(starts, flat.field(0), flat.field(1), kind, mask=missing)
    return pa.ListArray.from_arrays(starts, flat, mask=missing).cast(kind)
