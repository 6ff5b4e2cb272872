"""Trino's rules for bringing values to one type, as far as they tell whether that can fail."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from proxy.catalog import Kind
from proxy.sql.typed import NUMBERS, Typed

MOST_DIGITS = 38
BIGINT, INTEGER = Typed(Kind.INTEGER, "bigint"), Typed(Kind.INTEGER, "integer")
DOUBLE, TEXT = Typed(Kind.FLOAT, "double"), Typed(Kind.TEXT, "varchar")
ARRAYS: dict[Kind | None, Typed] = {
    Kind.TEXT: Typed(Kind.OTHER, "array(varchar)"),
    Kind.INTEGER: Typed(Kind.OTHER, "array(bigint)"),
}
NULL = Typed(None, "null")
ADAPTING = Typed(None, "parameter")  # it is given the type of what stands beside it
# The names of moments that are known to lie within the 70,000 years that a time with a zone can hold.
NEAR, SHIFTED = "near", "shifted"
_INTEGER_DIGITS = {"tinyint": 3, "smallint": 5, "integer": 10, "bigint": 19}
_DECIMAL = re.compile(r"decimal\(([0-9]+), ?([0-9]+)\)")
_MOMENTS = (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)


class Digits(NamedTuple):
    whole: int  # at most
    scale: int


def digits(typed: Typed) -> Digits | None:
    if typed.kind is Kind.INTEGER:
        return Digits(_INTEGER_DIGITS.get(typed.name, 19), 0)
    found = _DECIMAL.fullmatch(typed.name)
    return Digits(int(found[1]) - int(found[2]), int(found[2])) if found else None


def decimal(whole: int, scale: int) -> Typed | None:
    """None where a value might not fit."""
    return Typed(Kind.DECIMAL, f"decimal({whole + scale},{scale})") if whole + scale <= MOST_DIGITS else None


def is_bounded(moment: Typed) -> bool:
    return moment.name in (NEAR, SHIFTED)


def common(types: Sequence[Typed | None]) -> Typed | None:
    """The type that all are converted to, if that cannot fail."""
    known = [typed for typed in types if typed and typed.kind]
    kinds = {typed.kind for typed in known}
    if None in types or (ADAPTING in types and Kind.DECIMAL in kinds):
        return None
    if ADAPTING in types:
        known = [Typed(typed.kind) for typed in known]  # whatever is known of the others' values does not hold for it
    if len(set(known)) <= 1:
        return known[0] if known else ADAPTING if ADAPTING in types else NULL
    if kinds <= NUMBERS:
        return _common_number(known)
    if kinds <= set(_MOMENTS):
        widest = next(kind for kind in reversed(_MOMENTS) if kind in kinds)
        can_overflow = any(typed.kind is not widest and not is_bounded(typed) for typed in known)
        return None if can_overflow else Typed(widest, SHIFTED if all(map(is_bounded, known)) else "")
    return Typed(kinds.pop()) if len(kinds) == 1 and Kind.OTHER not in kinds else None


def computed(left: Typed | None, sign: str, right: Typed | None) -> Typed | None:
    """The result of `+`, `-` or `*`, if it cannot overflow. Integers can, and floats never do."""
    if not (left and right and {left.kind, right.kind} <= NUMBERS):
        return None
    if Kind.FLOAT in (left.kind, right.kind):
        return DOUBLE
    ours, theirs = digits(left), digits(right)
    if not (ours and theirs) or left.kind is right.kind is Kind.INTEGER or sign not in ("+", "-", "*"):
        return None
    if sign == "*":
        return decimal(ours.whole + theirs.whole, ours.scale + theirs.scale)
    return decimal(max(ours.whole, theirs.whole) + 1, max(ours.scale, theirs.scale))


def _common_number(types: Sequence[Typed]) -> Typed | None:
    kinds = {typed.kind for typed in types}
    if Kind.FLOAT in kinds:
        return DOUBLE
    if kinds == {Kind.INTEGER}:
        return BIGINT
    sizes = [size for typed in types if (size := digits(typed))]
    if len(sizes) < len(types):
        return None
    return decimal(max(size.whole for size in sizes), max(size.scale for size in sizes))
