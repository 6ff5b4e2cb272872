"""Dates, times and intervals in PostgreSQL's formats: the ISO date style and the postgres interval style."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from proxy.engines.encoding.cells import (
    BYTES,
    Cells,
    Numbers,
    choose,
    join,
    numbers,
    packed,
    ragged,
    record,
    spelled,
)
from proxy.errors import SqlError

_SECOND = 1_000_000
_HOUR = 3600 * _SECOND
_DAY = 24 * _HOUR
_DAYS_BEFORE_2000 = 10957
_LARGEST_ZONE_OFFSET = 16 * 3600 - 1


def date_text(values: pa.Array) -> Cells:
    days = numbers(values, "i4")
    day, era = _calendar(days.astype(np.int64))
    return _or_infinity(days, join(day, era))


def date_binary(values: pa.Array) -> Cells:
    return _since_2000(numbers(values, "i4"), numbers(values, "i4") - _DAYS_BEFORE_2000, ">i4")


def time_text(values: pa.Array) -> Cells:
    return _clock(_microseconds(values))


def time_binary(values: pa.Array) -> Cells:
    return packed(_microseconds(values).astype(">i8"))


def timetz_text(values: pa.Array) -> Cells:
    microseconds, east = _timetz(values)
    return join(_clock(microseconds), _zone(east))


def timetz_binary(values: pa.Array) -> Cells:
    microseconds, east = _timetz(values)
    return record(">i8,>i4", microseconds, -east)


def timestamp_text(values: pa.Array) -> Cells:
    return _moment(values, 0, b"")


def timestamptz_text(values: pa.Array) -> Cells:
    """From pairs of an instant and its zone's seconds east."""
    east = values.field(1).fill_null(0).to_numpy()
    return _moment(values.field(0), east, _zone(east))


def timestamp_binary(values: pa.Array) -> Cells:
    stored, microseconds = numbers(values, "i8"), _microseconds(values)
    shifted = microseconds - _DAYS_BEFORE_2000 * _DAY
    if ((shifted > microseconds) & ~_infinite(stored)).any():
        raise SqlError("22008", "timestamp out of range")
    return _since_2000(stored, shifted, ">i8")


def interval_text(values: pa.Array) -> Cells:
    months, days, microseconds = _interval(values)
    years = np.sign(months) * (np.abs(months) // 12)
    parts = []
    after_negative = np.zeros(len(values), bool)
    for amount, unit in ((years, b" year"), (months - 12 * years, b" mon"), (days, b" day")):
        plus = choose(after_negative & (amount > 0), b"+", b"")
        part = join(plus, spelled(pa.array(amount)), unit, choose(amount == 1, b" ", b"s "))
        parts.append(choose(amount != 0, part, b""))
        after_negative = np.where(amount != 0, amount < 0, after_negative)
    sign = choose(microseconds < 0, b"-", choose(after_negative, b"+", b""))
    clock = join(sign, _clock(np.abs(microseconds).astype(np.uint64)))
    parts.append(choose((microseconds != 0) | ((months == 0) & (days == 0)), clock, b""))
    return pc.ascii_rtrim(join(*parts).view(pa.large_string()), " ").view(BYTES)


def interval_binary(values: pa.Array) -> Cells:
    months, days, microseconds = _interval(values)
    return record(">i8,>i4,>i4", microseconds, days, months)


def _interval(values: pa.Array) -> list[Numbers]:
    return [values.field(place).fill_null(0).to_numpy() for place in range(3)]


def _timetz(values: pa.Array) -> tuple[Numbers, Numbers]:
    """DuckDB keeps the time in the upper 40 bits, and the zone, counted down from the largest, in the lower 24."""
    bits = numbers(values, "i8")
    return bits >> 24, _LARGEST_ZONE_OFFSET - (bits & 0xFFFFFF)


def _microseconds(values: pa.Array) -> Numbers:
    stored = values.view(pa.int64()).fill_null(0).to_numpy()
    unit = values.type.unit
    result: Numbers = stored // 1000 if unit == "ns" else stored * {"s": _SECOND, "ms": 1000, "us": 1}[unit]
    return result


def _infinite(stored: Numbers) -> Numbers:
    infinite: Numbers = np.abs(stored) == np.iinfo(stored.dtype).max
    return infinite


def _or_infinity(stored: Numbers, cells: Cells) -> Cells:
    infinite = _infinite(stored)
    return choose(infinite, choose(stored > 0, b"infinity", b"-infinity"), cells) if infinite.any() else cells


def _since_2000(stored: Numbers, shifted: Numbers, layout: str) -> Cells:
    """PostgreSQL's negative infinity is one below DuckDB's."""
    return packed(np.where(_infinite(stored), stored - (stored < 0), shifted).astype(layout))


def _moment(values: pa.Array, east: Numbers | int, zone: Cells | bytes) -> Cells:
    days, microseconds = np.divmod(_microseconds(values), _DAY)
    carry, microseconds = np.divmod(microseconds + east * _SECOND, _DAY)
    day, era = _calendar(days + carry)
    return _or_infinity(numbers(values, "i8"), join(day, b" ", _clock(microseconds), zone, era))


def _calendar(days: Numbers) -> tuple[Cells, Cells | bytes]:
    months = days.view("M8[D]").astype("M8[M]")
    day = days - months.astype("M8[D]").view(np.int64) + 1
    year, month = np.divmod(months.view(np.int64) + 1970 * 12, 12)
    ancient = year < 1
    text = join(_padded(np.where(ancient, 1 - year, year), 4), packed(_digits(b"-00-00", (month + 1) * 100 + day)))
    return text, choose(ancient, b" BC", b"") if ancient.any() else b""


def _clock(microseconds: Numbers) -> Cells:
    hours, rest = np.divmod(microseconds, _HOUR)
    seconds, fraction = np.divmod(rest.astype(np.uint32), _SECOND)
    parts = [_padded(hours, 2), packed(_digits(b":00:00", seconds // 60 * 100 + seconds % 60))]
    if fraction.any():
        digits = packed(_digits(b".000000", fraction)).view(pa.large_string())
        parts.append(pc.ascii_rtrim(digits, ".0").view(BYTES))
    return join(*parts)


def _zone(east: Numbers) -> Cells:
    seconds = np.abs(east)
    matrix = _digits(b"+00:00:00", seconds // 3600 * 10000 + seconds // 60 % 60 * 100 + seconds % 60)
    matrix[east < 0, 0] = ord("-")
    width = 3 + 3 * (seconds % 3600 > 0) + 3 * (seconds % 60 > 0)
    return ragged(matrix, np.arange(9) < width[:, None])


def _padded(values: Numbers, width: int) -> Cells:
    return pc.ascii_lpad(pa.array(values).cast(pa.large_string()), width, "0").view(BYTES)


def _digits(pattern: bytes, values: Numbers) -> Numbers:
    """A row of characters for each value: the pattern, with the value's digits in the places of its zeros."""
    matrix = np.empty((len(values), len(pattern)), np.uint8)
    rest = values.astype(np.uint32)
    for place, character in reversed(list(enumerate(pattern))):
        if character == ord("0"):
            rest, digit = np.divmod(rest, 10)
            matrix[:, place] = digit + character
        else:
            matrix[:, place] = character
    return matrix
