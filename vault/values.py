"""Spells Arrow values as text with the name of their type, and reads them back unchanged.

Equal values get one spelling whatever their type, so that 60, 60.00 and "60" share a token and name one subject.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from vault.errors import UnfitInput

Texts = Sequence[str | None]

_DECIMAL = re.compile(r"decimal\((\d+),(-?\d+)\)")
_ZONED = re.compile(r"timestamp\[(\w+),(.+)\]")
_TEXTS = (pa.string(), pa.large_string(), pa.string_view(), pa.null())
_BINARIES = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view, pa.types.is_fixed_size_binary)
_TAKEABLE = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
_NAMES = {pa.bool_(): "bool", pa.float32(): "float32", pa.float64(): "float64", pa.uuid(): "uuid"}
_NAMES |= {pa.date32(): "date32", pa.date64(): "date64"}


@dataclass(frozen=True, slots=True)
class Spelled:
    type_name: str  # empty for text
    texts: list[str | None] = field(repr=False)


def name_of(kind: pa.DataType) -> str:
    """Raises UnfitInput for a type that the vault does not hold."""
    if pa.types.is_dictionary(kind):
        return name_of(kind.value_type)
    if kind in _TEXTS:
        return ""
    if pa.types.is_integer(kind):
        return f"{'' if pa.types.is_signed_integer(kind) else 'u'}int{kind.bit_width}"
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_timestamp(kind):
        return f"timestamp[{kind.unit},{kind.tz}]" if kind.tz else f"timestamp[{kind.unit}]"
    if pa.types.is_time(kind):
        return f"time{kind.bit_width}[{kind.unit}]"
    if any(is_binary(kind) for is_binary in _BINARIES):
        return "binary"
    if isinstance(kind, pa.ExtensionType) or kind not in _NAMES:  # the former cannot be hashed
        raise UnfitInput(f"values of the type {kind} cannot be protected")
    return _NAMES[kind]


def type_named(name: str) -> pa.DataType:
    if digits := _DECIMAL.fullmatch(name):
        return (pa.decimal128 if int(digits[1]) <= 38 else pa.decimal256)(int(digits[1]), int(digits[2]))
    if zoned := _ZONED.fullmatch(name):
        return pa.timestamp(zoned[1], zoned[2])
    return pa.uuid() if name == "uuid" else pa.type_for_alias(name or "string")


def spell(values: pa.Array) -> Spelled:
    """Raises UnfitInput for a value that would not come back as it is."""
    type_name = name_of(values.type)
    if pa.types.is_dictionary(values.type):
        values = values.dictionary.cast(_TAKEABLE.get(values.type.value_type, values.type.value_type)).take(
            values.indices
        )
    if (texts := _faithful_texts(values)) is None:
        position = next(at for at in range(len(values)) if _faithful_texts(values[at : at + 1]) is None)
        fault = "out of the range that can be protected" if type_name else "not valid UTF-8"
        raise UnfitInput(f"the value is {fault}", position)
    return Spelled(type_name, texts)


def among_nulls(present: Sequence[str], texts: Texts) -> list[str | None]:
    """Puts what was made of each text that is not NULL back in its place."""
    if len(present) == len(texts):
        return list(present)
    each = iter(present)
    return [None if text is None else next(each) for text in texts]


def read(texts: list[str | None], kind: pa.DataType) -> pa.Array:
    """Raises ValueError, which quotes it, if a text is not of that type."""
    if kind == pa.uuid():
        return pa.array([text and UUID(text).bytes for text in texts], kind)
    if kind == pa.binary():
        return pa.array([None if text is None else bytes.fromhex(text.removeprefix("\\x")) for text in texts], kind)
    if pa.types.is_time(kind):
        # Arrow parses no time by itself, and Python none with nanoseconds.
        return (
            pa.array([text and f"1970-01-01 {text}" for text in texts], pa.string())
            .cast(pa.timestamp(kind.unit))
            .cast(kind)
        )
    return pa.array(texts, pa.string()).cast(kind)


def _texts(values: pa.Array) -> list[str | None]:
    kind = values.type
    if kind == pa.uuid():
        return [value and str(value) for value in values.to_pylist()]
    if name_of(kind) == "binary":
        return [None if value is None else f"\\x{value.hex()}" for value in values.to_pylist()]
    is_zoned = pa.types.is_timestamp(kind) and kind.tz
    texts = (values.cast(pa.timestamp(kind.unit)) if is_zoned else values).cast(pa.large_string())
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        texts = pc.replace_substring_regex(texts, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    listed: list[str | None] = texts.to_numpy(zero_copy_only=False).tolist()  # several times as fast as to_pylist
    if pa.types.is_decimal(kind) or pa.types.is_floating(kind):
        return [text and _plain_number(text) for text in listed]
    return [text and f"{text}Z" for text in listed] if is_zoned else listed


def _plain_number(text: str) -> str:
    digits = f"{Decimal(text):f}" if "e" in text.lower() else text
    return "0" if digits == "-0" else digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _faithful_texts(values: pa.Array) -> list[str | None] | None:
    """None rather than Arrow's errors, which quote the value."""
    kind = values.type
    is_doubtful = pa.types.is_temporal(kind) or (pa.types.is_decimal(kind) and not 0 <= kind.scale <= kind.precision)
    try:
        values.validate(full=True)
        texts = _texts(values)
        return None if is_doubtful and not read(texts, kind).equals(values) else texts
    except (ValueError, ArithmeticError):
        return None
