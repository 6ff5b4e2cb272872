"""Reads a parameter, in PostgreSQL's text or binary format, into a text that DuckDB casts to its type."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from proxy.engines.duckdb import literals
from proxy.engines.encoding.codecs import ARRAY_OF, TypeId
from proxy.errors import INVALID_BINARY, INVALID_TEXT, NOT_SUPPORTED, SqlError
from proxy.wire.framing import Reader, decode

_DECIMAL = "DECIMAL"
_ELEMENT_OF = {array: element for element, array in ARRAY_OF.items()}
_ARRAY_ITEM = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*)"\s*|((?:[^"\\{},]|\\.)+))(?:,(?=.)|\Z)', re.DOTALL)


@dataclass(frozen=True, slots=True)
class Argument:
    type: str | None  # SQL; without one, the value acts as a string literal
    value: str | list[str | None] | None = field(repr=False)


class _Syntax(NamedTuple):
    type: str
    sample: str
    from_text: Callable[[str], str]
    from_binary: Callable[[bytes], str]


def _unpacked(code: str) -> Callable[[bytes], str]:
    return lambda data: str(struct.unpack(f"!{code}", data)[0])


def _integer(type_sql: str, code: str) -> _Syntax:
    return _Syntax(type_sql, "1", lambda text: literals.integer(text, code), _unpacked(code))


_TEXT = _Syntax("VARCHAR", "", str, decode)
_JSON = _Syntax("JSON", "1", str, decode)
_BITS = _Syntax("BIT", "1", str, literals.binary_bits)
_SYNTAXES: dict[int, _Syntax] = {
    TypeId.BOOL: _Syntax("BOOLEAN", "true", literals.boolean, _unpacked("?")),
    TypeId.INT2: _integer("SMALLINT", "h"),
    TypeId.INT4: _integer("INTEGER", "i"),
    TypeId.INT8: _integer("BIGINT", "q"),
    TypeId.OID: _integer("BIGINT", "I"),
    TypeId.FLOAT4: _Syntax("FLOAT", "1", literals.number, _unpacked("f")),
    TypeId.FLOAT8: _Syntax("DOUBLE", "1", literals.number, _unpacked("d")),
    TypeId.NUMERIC: _Syntax(_DECIMAL, "1.0", literals.number, literals.binary_numeric),
    **dict.fromkeys((TypeId.TEXT, TypeId.VARCHAR, TypeId.BPCHAR, TypeId.NAME, TypeId.CHAR), _TEXT),
    TypeId.BYTEA: _Syntax("BLOB", "1", literals.bytea, literals.blob),
    TypeId.DATE: _Syntax("DATE", "2000-01-01", literals.local_moment, literals.binary_date),
    TypeId.TIME: _Syntax("TIME", "00:00:00", literals.local_moment, literals.binary_time),
    TypeId.TIMETZ: _Syntax("TIMETZ", "00:00:00+00", str, literals.binary_timetz),
    TypeId.TIMESTAMP: _Syntax("TIMESTAMP", "2000-01-01", literals.local_moment, literals.binary_timestamp),
    TypeId.TIMESTAMPTZ: _Syntax("TIMESTAMPTZ", "2000-01-01", literals.moment, literals.binary_timestamptz),
    TypeId.INTERVAL: _Syntax("INTERVAL", "1 day", literals.interval, literals.binary_interval),
    TypeId.UUID: _Syntax("UUID", str(UUID(int=0)), lambda text: str(UUID(text)), lambda data: str(UUID(bytes=data))),
    TypeId.JSON: _JSON,
    TypeId.JSONB: _JSON._replace(from_binary=literals.binary_jsonb),
    TypeId.BIT: _BITS,
    TypeId.VARBIT: _BITS,
}


def read_argument(data: bytes | None, type_id: int, format_code: int) -> Argument:
    syntax = _SYNTAXES.get(_ELEMENT_OF.get(type_id, type_id))
    if not syntax:
        if format_code and data is not None:
            raise SqlError(NOT_SUPPORTED, f"parameters of type {type_id} are not supported in binary format")
        return Argument(None, None if data is None else decode(data))
    array = type_id in _ELEMENT_OF
    try:
        read = value_reader(type_id, binary=bool(format_code))
        return _typed(syntax, None if data is None else read(data if format_code else decode(data)), array)
    except (ValueError, ArithmeticError, struct.error):
        name = TypeId(_ELEMENT_OF.get(type_id, type_id)).name.lower() + "[]" * array
        if format_code:
            raise SqlError(INVALID_BINARY, f"incorrect binary data format for a parameter of type {name}") from None
        raise SqlError(INVALID_TEXT, f"invalid input syntax for a parameter of type {name}") from None


def sample_argument(type_id: int, text: str | None) -> Argument:
    """Some value of the type; `text` is the one to take for the text types."""
    syntax = _SYNTAXES.get(_ELEMENT_OF.get(type_id, type_id))
    if not syntax:
        return Argument(None, text if type_id else None)
    sample = syntax.sample or text
    return _typed(syntax, [sample], True) if type_id in _ELEMENT_OF else _typed(syntax, sample, False)


def value_reader(type_id: int, *, binary: bool) -> Callable[[Any], str | list[str | None]]:
    """Takes bytes in the binary format, and a text otherwise. A bad value raises what `read_argument` catches."""
    syntax = _SYNTAXES[_ELEMENT_OF.get(type_id, type_id)]
    read: Callable[[Any], str] = syntax.from_binary if binary else syntax.from_text
    items: Callable[[Any], Sequence[object]] = _binary_items if binary else _text_items
    if type_id not in _ELEMENT_OF:
        return read
    return lambda array: [None if item is None else read(item) for item in items(array)]


def _typed(syntax: _Syntax, value: str | list[str | None] | None, array: bool) -> Argument:
    type_sql = syntax.type
    if type_sql == _DECIMAL:
        type_sql = _decimal_type([Decimal(item) for item in (value if isinstance(value, list) else [value]) if item])
    return Argument(type_sql + "[]" * array, value)


def _decimal_type(numbers: list[Decimal]) -> str:
    """As DuckDB types a literal: a decimal of just enough digits, or a double where none is wide enough."""
    if not all(number.is_finite() for number in numbers):
        return "DOUBLE"
    scale = max([0, *(-int(number.as_tuple().exponent) for number in numbers)])
    width = scale + max([1, *(number.adjusted() + 1 for number in numbers)])
    return f"DECIMAL({width},{scale})" if width <= 38 else "DOUBLE"


def _text_items(text: str) -> list[str | None]:
    braces = re.fullmatch(r"\s*(?:\[-?\d+:-?\d+\]=)?\{(.*)\}\s*", text, re.DOTALL)
    if not braces:
        raise ValueError
    body, items, at = braces[1].lstrip(), list[str | None](), 0
    if body.startswith("{"):
        raise _too_many_dimensions()
    while at < len(body):
        if not (item := _ARRAY_ITEM.match(body, at)):
            raise ValueError
        quoted, bare = item[1], (item[2] or "").rstrip()
        escaped = bare if quoted is None else quoted
        items.append(None if bare.upper() == "NULL" else re.sub(r"\\(.)", r"\1", escaped, flags=re.DOTALL))
        at = item.end()
    return items


def _binary_items(data: bytes) -> list[bytes | None]:
    (dimensions,) = struct.unpack_from("!I8x", data)
    if dimensions > 1:
        raise _too_many_dimensions()
    (count,) = struct.unpack_from("!I4x", data, 12) if dimensions else (0,)
    reader = Reader(data[12 + 8 * dimensions :])
    try:
        items = [reader.value() for _ in range(count)]
        reader.finish()
    except SqlError:
        raise ValueError from None
    return items


def _too_many_dimensions() -> SqlError:
    return SqlError(NOT_SUPPORTED, "an array parameter can have only one dimension")
