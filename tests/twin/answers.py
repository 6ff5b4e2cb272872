"""What a statement gave, in a form in which the proxy's answer and the twin's can be compared."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import duckdb
import psycopg
from psycopg.adapt import Loader
from psycopg.postgres import types

_FLOATS = (types["float4"].oid, types["float8"].oid)
# The table of docs/duckdb.md. Any other type is sent as text.
_SENT_AS = {
    "bool": "boolean",
    "int2": "tinyint utinyint smallint",
    "int4": "usmallint integer",
    "int8": "uinteger bigint",
    "numeric": "ubigint hugeint uhugeint bignum decimal",
    "float4": "float",
    "float8": "double",
    "bytea": "blob",
    "varbit": "bit",
    "uuid": "uuid",
    "json": "json struct tuple map union variant",
    "date": "date",
    "time": "time time_ns",
    "timetz": "time_with_time_zone",
    "interval": "interval",
    "timestamp": "timestamp timestamp_s timestamp_ms timestamp_ns",
    "timestamptz": "timestamp_with_time_zone",
}
_WIRE_TYPES = {name: types[sent] for sent, names in _SENT_AS.items() for name in names.split()}


@dataclass
class Answer:
    names: list = field(default_factory=list)
    types: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    error: str | None = None
    sqlstate: str | None = None

    @property
    def text(self):
        return f"{self.names} {self.rows} {self.error}"


def difference(got, twin, *, ordered):
    """How the proxy's answer departs from the twin's, or None."""
    if got.error and twin.error:
        alike = got.sqlstate == twin.sqlstate if twin.sqlstate else got.sqlstate != "XX000"
        return None if alike else f"failed with {got.sqlstate} {got.error}; the twin with {twin.sqlstate} {twin.error}"
    if got.error or twin.error:
        return f"failed with {got.sqlstate} {got.error}" if got.error else f"succeeded; the twin says {twin.error}"
    for part in ("names", "types"):
        if getattr(got, part) != getattr(twin, part):
            return f"has the {part} {getattr(got, part)}; the twin has {getattr(twin, part)}"
    ours, theirs = Counter(map(repr, got.rows)), Counter(map(repr, twin.rows))
    if ours != theirs:
        extra, missing = list(ours - theirs)[:2], list(theirs - ours)[:2]
        return f"has {len(got.rows)} rows, the twin {len(twin.rows)}; extra: {extra}; missing: {missing}"
    return "has the twin's rows in another order" if ordered and repr(got.rows) != repr(twin.rows) else None


def is_ordered(sql):
    """Whether the outermost query has an ORDER BY."""
    while (shorter := re.sub(r"\([^()]*\)", "", sql)) != sql:
        sql = shorter
    return "ORDER BY" in sql.upper()


def ask_wire(connection, sql, parameters, *, exact):
    """With `exact`, cells are the text that was sent, and types have their modifiers."""
    cursor = psycopg.RawCursor(connection)
    cursor.adapters.register_loader("interval", _ThirtyDayMonths)
    try:
        result = cursor.execute(sql, parameters, prepare=parameters is not None).pgresult
    except psycopg.Error as error:
        if connection.broken:
            raise
        said = error.diag
        parts = (said.message_primary, said.message_detail, said.message_hint, said.context, said.internal_query)
        return Answer(error=" | ".join(filter(None, parts)) or str(error), sqlstate=error.sqlstate)
    places = range(result.nfields)
    names = [result.fname(at).decode() for at in places]
    if exact:
        rows = [[_sent(result, row, at) for at in places] for row in range(result.ntuples)]
        return Answer(names, [_exact_type(result, at) for at in places], rows)
    return Answer(names, [result.ftype(at) for at in places], _plain(cursor.fetchall() if names else []))


def ask_duckdb(connection, sql, parameters):
    try:
        rows = connection.execute(sql, parameters).fetchall()
    except duckdb.Error as error:
        return Answer(error=str(error))
    if re.match(r"(SET|RESET|BEGIN|COMMIT|ROLLBACK|PREPARE|DEALLOCATE)\b", sql):
        return Answer()
    columns = connection.description
    return Answer([column[0] for column in columns], [_wire_type(column[1]) for column in columns], _plain(rows))


def _exact_type(result, at):
    """The number of a database's own type differs between databases, and docs/sql.md makes a whole row a `record`."""
    known = types.get(result.ftype(at))
    return (result.ftype(at), result.fmod(at)) if known and known.name != "record" else "own type"


def _sent(result, row, at):
    value = result.get_value(row, at)
    if value is None:
        return None
    return _plain(float(value)) if result.ftype(at) in _FLOATS else value.decode()


def _wire_type(duck_type):
    if duck_type.id in ("list", "array"):
        element = duck_type.children[0][1]
        nested = element.id in ("list", "array") or element.id in _SENT_AS["json"].split()
        return types["json"].oid if nested else types[_wire_type(element)].array_oid
    name = "json" if str(duck_type) == "JSON" else duck_type.id.replace(" ", "_")
    return _WIRE_TYPES.get(name, types["text"]).oid


def _plain(value):
    """Evens out what the two clients make of one value. Floats are rounded, as sums depend on the order of rows."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        try:
            return _plain(json.loads(value))
        except ValueError:
            return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        value = Decimal(f"{value + 0.0:.6g}")
    if isinstance(value, int | Decimal):
        text = f"{Decimal(value):f}"
        return text.rstrip("0").rstrip(".") if "." in text else text
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return None if value is None else str(value)


class _ThirtyDayMonths(Loader):
    """Reads an interval as DuckDB's client does, for which a year is 360 days."""

    def load(self, data):
        text, days = bytes(data).decode(), {"year": 360, "mon": 30, "day": 1}
        total = timedelta(sum(int(count) * days[unit] for count, unit in re.findall(r"(-?\d+) (year|mon|day)", text)))
        if clock := re.search(r"(-?)(\d+):(\d+):([\d.]+)", text):
            time = timedelta(hours=int(clock[2]), minutes=int(clock[3]), seconds=float(clock[4]))
            total += -time if clock[1] else time
        return total
