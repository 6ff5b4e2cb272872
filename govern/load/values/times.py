"""Reads dates and times from text: ISO 8601, or the formats that the operator gave."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from govern.load.faults import Misfit
from govern.load.options import Spelling
from govern.load.values.patterns import each_distinct, matches, require

DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_OFFSET = r"(?:Z|[-+]\d\d(?::?\d\d)?)"
ISO = f"{DATE}(?:[T ]{_TIME}{_OFFSET}?)?"
_ZONED = f"{DATE}[T ]{_TIME}{_OFFSET}"
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def iso(values: pa.Array, spelling: Spelling) -> pa.Array:
    if spelling.date_formats:
        values = each_distinct(values, lambda text: _respelled(text, spelling.date_formats))
    advice = "give its --date-format, such as %d/%m/%Y or %m/%d/%Y, or --null for a word that means NULL"
    if matches(values, ISO).false_count or pc.starts_with(values, "0000").true_count:
        raise Misfit(f"not a date in ISO form or in exactly one of the formats given; {advice}")
    return values


def to_date(moments: pa.Array, kind: pa.DataType) -> pa.Array:
    require(moments, f"{DATE}(?:[T ][0:.]+)?", "a date would lose the time of day or the zone")
    return _parsed(pc.utf8_slice_codeunits(moments, 0, 10), pa.date32()).cast(kind)


def to_timestamp(moments: pa.Array, kind: pa.DataType, digits: int | None, zone: str | None) -> pa.Array:
    moments = _within(moments, _DIGITS[kind.unit] if digits is None else digits)
    zoned = matches(moments, _ZONED)
    if not kind.tz:
        if zoned.true_count:
            raise Misfit("the column has no time zone, so the offset would be lost")
        return _parsed(moments, kind)
    stated = _parsed(pc.if_else(zoned, moments, None), kind)
    if not zoned.false_count:
        return stated
    if not zone:
        raise Misfit("the time states no offset, and the column needs one; give --time-zone")
    try:
        assumed = pc.assume_timezone(_parsed(pc.if_else(zoned, None, moments), pa.timestamp(kind.unit)), zone)
    except pa.ArrowInvalid:
        raise Misfit(f"the clocks of {zone} skip or repeat this time; write its offset") from None
    return pc.coalesce(stated, assumed.cast(kind))


def to_time(values: pa.Array, kind: pa.DataType, digits: int | None) -> pa.Array:
    require(values, _TIME, "not a time of day such as 09:30:00")
    moments = pc.binary_join_element_wise("1970-01-01", values, " ")
    return to_timestamp(moments, pa.timestamp(kind.unit), digits, None).cast(kind)


def _within(moments: pa.Array, digits: int) -> pa.Array:
    if pc.match_substring_regex(moments, rf"\.\d{{{digits}}}0*[1-9]").true_count:
        raise Misfit(f"the column keeps {digits} digits of a second, and would round the time")
    return pc.replace_substring_regex(moments, *((rf"(\.\d{{{digits}}})0+", r"\1") if digits else (r"\.0+", "")))


def _parsed(moments: pa.Array, kind: pa.DataType) -> pa.Array:
    try:
        return moments.cast(kind)
    except pa.ArrowInvalid:
        raise Misfit("there is no such date or time in the column's range") from None


def _respelled(text: str, formats: tuple[str, ...]) -> str:
    """Arrow's strptime is no use here: it takes 30 February for a day in March."""
    readings = set()
    for spelled in formats:
        with suppress(ValueError):
            moment = datetime.strptime(text, spelled)
            readings.add(moment.isoformat() if re.search("%[HIXc]", spelled) else moment.date().isoformat())
    return text if not readings else readings.pop() if len(readings) == 1 else ""
