"""Writes a parameter as a Trino literal of its type. Trino checks those before it reads a row, unlike a cast."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

from proxy.engines.duckdb.parameters import read_argument
from proxy.engines.duckdb.quoting import string
from proxy.engines.encoding.codecs import TypeId
from proxy.errors import NOT_SUPPORTED, SqlError

_BAD_MOMENT = "22007"
_MOST_ITEMS = 254  # that Trino takes in one ARRAY[...]
_MONTHS = {"year": 12, "mon": 1, "month": 1}
_SECONDS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "min": 60, "second": 1, "sec": 1}
_SECONDS_IN: dict[str, int | Decimal] = _SECONDS | {"millisecond": Decimal("1e-3"), "microsecond": Decimal("1e-6")}
_INTERVAL_PART = re.compile(r"\s*(?:(-?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|(-?\d+(?:\.\d+)?) ?([a-z]+?)s?\b,?)\s*")


def literal(data: bytes | None, type_id: int, format_code: int, zone: str) -> str:
    argument = read_argument(data, type_id, format_code)
    spelled, value = argument.type or "VARCHAR", argument.value
    if type_id == TypeId.NUMERIC and spelled == "DOUBLE":
        raise SqlError("22003", "a numeric parameter must be finite and have at most 38 digits on Trino")
    family = re.sub(r"\(.*|\[\]", "", spelled)
    if family not in _TYPES:
        raise SqlError(NOT_SUPPORTED, f"Trino has no type for a parameter of type {family.lower()}")
    own, write = _TYPES[family]
    own = own or spelled.removesuffix("[]")
    try:
        if isinstance(value, str):
            return write(_in_zone(value, zone) if family == "TIMESTAMPTZ" else value)
        items = [each and (_in_zone(each, zone) if family == "TIMESTAMPTZ" else each) for each in value or ()]
        if any(each is not None for each in items):
            return _array(["NULL" if each is None else write(each) for each in items])
    except (ValueError, ArithmeticError):
        hint = "Trino takes ISO 8601, in the years 1 to 9999."
        raise SqlError(_BAD_MOMENT, f"invalid value for a parameter of type {family.lower()}", hint=hint) from None
    if value is None:
        return f"CAST(NULL AS {f'array({own})' if spelled.endswith('[]') else own})"
    return f"CAST({_array(['NULL'] * len(items))} AS array({own}))"


def _array(items: list[str]) -> str:
    if len(items) <= _MOST_ITEMS:
        return f"ARRAY[{', '.join(items)}]"
    return f"flatten({_array([_array(items[at : at + _MOST_ITEMS]) for at in range(0, len(items), _MOST_ITEMS)])})"


def _typed(keyword: str, spell: Callable[[str], str] = str) -> Callable[[str], str]:
    return lambda value: f"{keyword} {string(spell(value))}"


def _float(value: str) -> str:
    return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(text := repr(float(value)), text)


def _in_zone(value: str, zone: str) -> str:
    moment = datetime.fromisoformat(value)
    return (moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))).astimezone(ZoneInfo("UTC")).isoformat()


def _timestamp(value: str) -> str:
    return datetime.fromisoformat(value).replace(tzinfo=None).isoformat(" ", "microseconds")


def _time(value: str) -> str:
    return time.fromisoformat(value).isoformat("microseconds")


def _interval(value: str) -> str:
    months, seconds, at, text = Decimal(0), Decimal(0), 0, value.lower()
    while at < len(text) or not text:
        if not (part := _INTERVAL_PART.match(text, at)):
            raise ValueError
        minus, hours, minutes, rest, amount, unit = part.groups()
        if hours:
            seconds += (int(hours) * 3600 + int(minutes) * 60 + Decimal(rest or 0)) * (-1 if minus else 1)
        elif unit in _MONTHS:
            months += Decimal(amount) * _MONTHS[unit]
        elif unit in _SECONDS_IN:
            seconds += Decimal(amount) * _SECONDS_IN[unit]
        else:
            raise ValueError
        at = part.end()
    if (months and seconds) or months % 1 or seconds * 1000 % 1:
        raise SqlError(NOT_SUPPORTED, "an interval on Trino is either whole months, or whole milliseconds")
    sign = "-" * (months + seconds < 0)
    return f"INTERVAL {sign}'{abs(months):.0f}' MONTH" if months else f"INTERVAL {sign}'{abs(seconds):.3f}' SECOND"


# By the name that the parameter's reader gives it: Trino's type, unless it is the same, and the way to write a value.
_TYPES: dict[str, tuple[str, Callable[[str], str]]] = {
    **{name: ("", _typed(name)) for name in ("SMALLINT", "INTEGER", "BIGINT", "UUID", "JSON")},
    "BOOLEAN": ("", str),
    "VARCHAR": ("", string),
    "FLOAT": ("real", _typed("REAL", _float)),
    "DOUBLE": ("", _typed("DOUBLE", _float)),
    "DECIMAL": ("", _typed("DECIMAL", lambda value: f"{Decimal(value):f}")),
    "BLOB": ("varbinary", lambda value: "X" + string(value.replace("\\x", ""))),
    "DATE": ("", _typed("DATE", lambda value: _timestamp(value)[:10])),
    "TIME": ("time(6)", _typed("TIME", _time)),
    "TIMETZ": ("time(6) with time zone", _typed("TIME", _time)),
    "TIMESTAMP": ("timestamp(6)", _typed("TIMESTAMP", _timestamp)),
    "TIMESTAMPTZ": ("timestamp(6) with time zone", _typed("TIMESTAMP", lambda value: f"{_timestamp(value)} UTC")),
    "INTERVAL": ("interval day to second", _interval),
}
