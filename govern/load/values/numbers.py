"""Reads numbers from text, exactly or not at all."""

from __future__ import annotations

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.faults import Misfit
from govern.load.options import Spelling
from govern.load.values.patterns import each_distinct, matches, require

PLAIN = r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)"
EXPONENT = r"[eE][-+]?\d{1,3}"
NOT_FINITE = r"(?i:nan|-?inf|-?infinity)"
_GAPS = " '\u2019\u00a0\u202f"


def marked(mark: str) -> str:
    """The pattern of a number with this decimal mark, whose thousands may be grouped."""
    separator = f"[{',' if mark == '.' else '.'}{_GAPS}]"
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
    return rf"-?(?:(?:{whole})(?:{re.escape(mark)}\d+)?|{re.escape(mark)}\d+)(?:{EXPONENT})?"


def are_ambiguous(values: pa.Array, spelling: Spelling) -> bool:
    doubtful = spelling.has_semicolons and not spelling.decimal_mark
    return doubtful and bool(matches(values, r"-?[1-9]\d{0,2}\.\d{3}").true_count)


def plain(values: pa.Array, spelling: Spelling) -> pa.Array:
    """The numbers with a decimal point and no grouping."""
    values = pc.replace_substring(values, "\N{MINUS SIGN}", "-")
    if matches(values, r"(?:\+|-?0\d)[\d.,]*").true_count:
        raise Misfit("a number would lose the leading zero or +")
    if are_ambiguous(values, spelling):
        raise Misfit("in a file with semicolons, this point may group thousands; give --decimal-mark")
    mark = spelling.decimal_mark
    pattern = marked(mark) if mark else f"{PLAIN}(?:{EXPONENT})?"
    advice = "for a decimal comma or grouped thousands give --decimal-mark, and for a word that means NULL --null"
    require(values, f"{pattern}|{NOT_FINITE}", f"not a number; {advice}")
    if not mark:
        return values
    values = pc.replace_substring_regex(values, f"[{',' if mark == '.' else '.'}{_GAPS}]", "")
    return pc.replace_substring(values, mark, ".")


def to_integer(numbers: pa.Array, kind: pa.DataType) -> pa.Array:
    # Not three zeros: 1.000 may be a thousand. No exponent: that is how a spreadsheet cuts a long number.
    require(numbers, r"-?\d+(?:\.00?|\.0{4,})?", "not a plain whole number; for grouped thousands give --decimal-mark")
    try:
        return pc.replace_substring_regex(numbers, r"\.0+$", "").cast(kind)
    except pa.ArrowInvalid:
        raise Misfit(f"the number is outside the range of {kind}") from None


def to_decimal(numbers: pa.Array, kind: pa.DataType) -> pa.Array:
    """Counts the digits itself, since Arrow's cast wraps around on some long numbers."""
    if pc.match_substring_regex(numbers, EXPONENT).true_count:
        numbers = each_distinct(numbers, lambda text: format(Decimal(text), "f"))
    name = f"DECIMAL({kind.precision}, {kind.scale})"
    require(numbers, rf"-?(?:0|\d{{0,{kind.precision - kind.scale}}})(?:\.\d+)?", f"the number is too large for {name}")
    require(numbers, rf"-?\d*(?:\.\d{{0,{kind.scale}}}0*)?", f"{name} would round the number")
    return pc.replace_substring_regex(numbers, rf"(\.\d{{{max(kind.scale, 1)}}})0+$", r"\1").cast(kind)


def to_float(numbers: pa.Array, kind: pa.DataType) -> pa.Array:
    """A float is unchanged if it gives back every digit that was written."""
    floats = numbers.cast(kind)
    sure = 6 if kind == pa.float32() else 15
    short = matches(numbers, rf"-?[\d.]{{1,{sure}}}|{NOT_FINITE}")
    doubtful = pc.invert(pc.or_(short, pc.equal(numbers, floats.cast(pa.string()))))
    for text, value in zip(numbers.filter(doubtful).to_pylist(), floats.filter(doubtful).to_pylist(), strict=True):
        digits = len(text.lower().partition("e")[0].replace(".", "").strip("-0")) or 1
        if Decimal(f"{value:.{digits - 1}e}") != Decimal(text):
            raise Misfit(f"{kind} would round the number")
    return floats
