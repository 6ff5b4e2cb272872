"""Brings the values in Trino's JSON into the Arrow layouts that the encoders take, a column at a time."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import orjson
import pyarrow as pa

from proxy.engines.trino.types import TrinoType
from proxy.errors import NOT_SUPPORTED, SqlError

Values: TypeAlias = Sequence[Any]
Reader: TypeAlias = Callable[[Values], pa.Array]

_SECOND = 1_000_000
_LARGEST_ZONE_OFFSET = 16 * 3600 - 1
# Zones' rules are known for Python's years. Before them and after them, those of the nearest day count.
_EARLIEST, _LATEST = np.datetime64("0001-01-03", "us"), np.datetime64("9999-12-29", "us")
_YEAR_DIGITS = 5  # of those that fit into microseconds, whatever they are


def plain(kind: pa.DataType) -> Reader:
    return lambda values: pa.array(values, kind)


def booleans(values: Values) -> pa.Array:
    return pa.array(values, pa.bool_()).cast(pa.uint8())


def floats(kind: pa.DataType) -> Reader:
    """NaN and the infinities come as strings."""
    return lambda values: pa.array([float(each) if isinstance(each, str) else each for each in values], kind)


def decimals(precision: int, scale: int) -> Reader:
    return lambda values: pa.array(values, pa.string()).cast(pa.decimal128(precision, scale))


def texts(values: Values) -> pa.Array:
    """A type of some plugin's may come as any JSON."""
    try:
        return pa.array(values, pa.large_string())
    except pa.ArrowTypeError:
        return _each(lambda value: value if isinstance(value, str) else orjson.dumps(value), pa.large_string())(values)


def binaries(values: Values) -> pa.Array:
    return _each(base64.b64decode, pa.large_binary())(values)


def uuids(values: Values) -> pa.Array:
    return _each(lambda text: bytes.fromhex(text.replace("-", "")), pa.binary(16))(values)


def dates(values: Values) -> pa.Array:
    days = np.array(values, "M8[D]")
    return pa.array(days.view(np.int64).astype(np.int32), mask=np.isnat(days))


def times(values: Values) -> pa.Array:
    return _each(_clock, pa.int64())(values).view(pa.time64("us"))


def zoned_times(values: Values) -> pa.Array:
    return _each(lambda text: _clock(text[:-6]) << 24 | _LARGEST_ZONE_OFFSET - _offset(text[-6:]), pa.int64())(values)


def timestamps(values: Values) -> pa.Array:
    return pa.array(_moments(values))


def instants(values: Values) -> pa.Array:
    return pa.array(_instants(values))


def instants_in(zone: str) -> Reader:
    """Each with the zone's seconds east at the time."""

    def read(values: Values) -> pa.Array:
        moments, rules = _instants(values), _rules(zone)
        east = [0] * len(moments)
        if zone != "UTC":
            east = [_east(each.replace(tzinfo=UTC).astimezone(rules)) if each else 0 for each in _clipped(moments)]
        parts = [pa.array(moments), pa.array(east, pa.int64())]
        return pa.StructArray.from_arrays(parts, ["instant", "east"], mask=pa.array(np.isnat(moments)))

    return read


def intervals(values: Values) -> pa.Array:
    parts = pa.struct([("months", pa.int64()), ("days", pa.int64()), ("microseconds", pa.int64())])
    return _each(_interval, parts)(values)


def lists(read: Reader) -> Reader:
    def read_lists(values: Values) -> pa.Array:
        bounds = np.cumsum([0, *(len(each or ()) for each in values)])
        items = read([item for each in values for item in each or ()])
        return pa.LargeListArray.from_arrays(bounds, items, mask=pa.array([each is None for each in values]))

    return read_lists


def documents(kind: TrinoType) -> Reader:
    return _each(lambda value: orjson.dumps(_document(value, kind)), pa.large_string())


def _document(value: Any, kind: TrinoType) -> object:
    if value is None:
        return None
    if kind.name == "row":
        return dict(zip(kind.part_names, map(_document, value, kind.parts), strict=True))
    if kind.name == "map":
        return {key: _document(each, kind.parts[1]) for key, each in value.items()}
    if kind.name == "array":
        return [_document(each, kind.parts[0]) for each in value]
    return orjson.Fragment(value) if kind.name in ("json", "decimal") else value


def _each(convert: Callable[[Any], object], kind: pa.DataType) -> Reader:
    return lambda values: pa.array([None if each is None else convert(each) for each in values], kind)


def _moments(values: Values) -> np.ndarray[Any, Any]:
    if any(each and each[0] in "+-" and each.index("-", 1) > 1 + _YEAR_DIGITS for each in values):
        raise SqlError("22008", "timestamp out of range")
    return np.array(values, "M8[us]")


def _instants(values: Values) -> np.ndarray[Any, Any]:
    """Trino gives a local time and a zone. Where clocks were turned back, that is taken for the earlier instant."""
    split = [each.rpartition(" ") if each else (None, "", "UTC") for each in values]
    moments, zones = _moments([each[0] for each in split]), [each[2] for each in split]
    if set(zones) <= {"UTC"}:
        return moments
    east = [
        _offset(zone) if zone[0] in "+-" else _east(local.replace(tzinfo=_rules(zone))) if local else 0
        for local, zone in zip(_clipped(moments), zones, strict=True)
    ]
    moments -= np.array(east, "m8[s]")
    return moments


def _clipped(moments: np.ndarray[Any, Any]) -> list[datetime | None]:
    clipped: list[datetime | None] = np.clip(moments, _EARLIEST, _LATEST).tolist()
    return clipped


@lru_cache(1024)
def _rules(zone: str) -> ZoneInfo:
    try:
        return ZoneInfo(zone)
    except ZoneInfoNotFoundError:
        raise SqlError(NOT_SUPPORTED, f"Govern's machine does not know the time zone {zone}") from None


def _east(moment: datetime) -> int:
    offset = moment.utcoffset()
    return int(offset.total_seconds()) if offset else 0


def _offset(text: str) -> int:
    return (int(text[1:3]) * 3600 + int(text[4:6]) * 60) * (-1 if text[0] == "-" else 1)


def _clock(text: str) -> int:
    return (int(text[:2]) * 3600 + int(text[3:5]) * 60 + int(text[6:8])) * _SECOND + int(text[9:15].ljust(6, "0"))


def _interval(text: str) -> tuple[int, int, int]:
    """From `1-2` or `3 04:05:06.789`, either of which may be negative as a whole."""
    sign, size = -1 if text[0] == "-" else 1, text.lstrip("-")
    if " " in size:
        days, clock = size.split(" ")
        return 0, sign * int(days), sign * _clock(clock)
    years, months = size.split("-")
    return sign * (12 * int(years) + int(months)), 0, 0
