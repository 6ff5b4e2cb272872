"""Seeded values of each type that both engines have, as text that both read alike."""

import random
import struct
import uuid

from tests.engines.duckdb.client import from_postgres

PIECES = ["a", "é", "😀", " ", "\t", "\n", '"', "'", "\\", "{", "}", ",", "NULL", "null", "$1"]


def integer(bits):
    return lambda r: str(r.choice([-1, 1]) * r.getrandbits(r.randrange(1, bits)))


def decimal(width, scale):
    def make(r):
        digits = "".join(r.choice("0000123456789") for _ in range(r.randint(1, width))).zfill(scale + 1)
        return r.choice(["", "-"]) + (f"{digits[:-scale]}.{digits[-scale:]}" if scale else digits)

    return make


def double(r):
    # From 2**53 on, PostgreSQL may take one digit more than the shortest text that reads back the same.
    value = r.choice([struct.unpack("d", r.randbytes(8))[0], r.uniform(-1, 1) * 10 ** r.randint(-8, 15)])
    return repr(value) if not 2**53 < abs(value) < 1e30 else "1e15"


def date(r):
    return f"{r.choice([r.randint(1, 4000), r.randint(1900, 2100)]):04}-{r.randint(1, 12):02}-{r.randint(1, 28):02}"


def clock(r):
    fraction = r.choice(["", ".5", ".010", f".{r.randrange(10**6):06}"])
    return f"{r.randrange(24):02}:{r.randrange(60):02}:{r.randrange(60):02}{fraction}"


def moment(r):
    return f"{date(r)}{r.choice(['', '', ' (BC)'])} {clock(r)}"


def interval(r):
    amounts = [r.choice([0, 0, 1, -1, r.randint(-top, top)]) for top in (500, 500, 10**8, 10**15)]
    return "{} months {} days {} hours {} microseconds".format(*amounts)


INFINITIES = ["infinity", "-infinity"]
SPECIAL_FLOATS = ["NaN", "Infinity", "-Infinity", "0", "-0", "1e-4", "1e-5", "100000", "1000000", "1e10", "1e15"]
# DuckDB's name: PostgreSQL's name, a generator, edge cases
TYPES = {
    "BOOLEAN": ("bool", lambda r: r.choice(["true", "false"]), []),
    "TINYINT": ("int2", integer(8), ["-128"]),
    "SMALLINT": ("int2", integer(16), ["-32768"]),
    "INTEGER": ("int4", integer(32), ["-2147483648"]),
    "BIGINT": ("int8", integer(64), [str(-(2**63))]),
    "HUGEINT": ("numeric", integer(128), [str(-(2**127)), "10000", "0"]),
    "UTINYINT": ("int2", lambda r: str(r.getrandbits(8)), ["255"]),
    "USMALLINT": ("int4", lambda r: str(r.getrandbits(16)), ["65535"]),
    "UINTEGER": ("int8", lambda r: str(r.getrandbits(32)), [str(2**32 - 1)]),
    "UBIGINT": ("numeric", lambda r: str(r.getrandbits(64)), [str(2**64 - 1)]),
    "UHUGEINT": ("numeric", lambda r: str(r.getrandbits(128)), [str(2**128 - 1)]),
    "BIGNUM": ("numeric", integer(400), ["0"]),
    **{
        f"DECIMAL({width},{scale})": (f"numeric({width},{scale})", decimal(width, scale), ["0"])
        for width, scale in [(4, 0), (4, 4), (10, 2), (18, 9), (38, 15), (38, 37)]
    },
    "FLOAT": ("float4", lambda r: f"{r.uniform(-1, 1) * 10 ** r.randint(-20, 7):.7g}", SPECIAL_FLOATS),
    "DOUBLE": ("float8", double, [*SPECIAL_FLOATS, "5e-324", "1.7976931348623157e308"]),
    "VARCHAR": ("text", lambda r: "".join(r.choices(PIECES, k=r.randrange(4))), [""]),
    "BLOB": ("bytea", lambda r: "".join(f"\\x{byte:02x}" for byte in r.randbytes(r.randrange(5))), [""]),
    "UUID": ("uuid", lambda r: str(uuid.UUID(bytes=r.randbytes(16))), []),
    "JSON": ("json", lambda r: r.choice(['{"a": [1, null]}', '"x"', "1.50", "null"]), []),
    "BIT": ("varbit", lambda r: "".join(r.choices("01", k=r.randint(1, 20))), []),
    "DATE": ("date", lambda r: date(r) + r.choice(["", " (BC)"]), [*INFINITIES, "0001-12-31 (BC)", "123456-02-29"]),
    "TIME": ("time", clock, ["00:00:00", "24:00:00"]),
    "TIMETZ": ("timetz", lambda r: clock(r) + r.choice(["+00", "-08", "+05:30", "-00:30:15"]), []),
    "TIMESTAMP": ("timestamp", moment, [*INFINITIES, "1969-12-31 23:59:59.999999", "200000-01-01 00:00:00"]),
    "TIMESTAMP_S": ("timestamp", lambda r: moment(r).partition(".")[0], INFINITIES),
    "TIMESTAMP_MS": ("timestamp", lambda r: moment(r).partition(".")[0] + ".120", INFINITIES),
    "TIMESTAMP_NS": ("timestamp", lambda r: f"{r.randint(1700, 2200)}-06-01 {clock(r)}", INFINITIES),
    "TIMESTAMPTZ": ("timestamptz", lambda r: moment(r) + "+00", INFINITIES),
    "INTERVAL": ("interval", interval, ["0 days", "-1 months", "12 months", "-1 microseconds"]),
}


def sample(name, count):
    _, make, edges = TYPES[name]
    r = random.Random(name)
    return [None, *edges, *(None if r.random() < 0.1 else make(r) for _ in range(count))]


def in_duckdb(name, value):
    return f"CAST({_literal(value)} AS {name})"


def in_postgres(name, value):
    if value and name == "BLOB":
        value = "\\x" + value.replace("\\x", "")
    if value and " (BC)" in value:
        value = value.replace(" (BC)", "") + " BC"
    return f"CAST({_literal(value)} AS {TYPES[name][0]})"


def postgres_cells(oracle, expressions, result_format):
    rows, types = from_postgres(oracle, rows_of(expressions), result_format)
    return [cell for (cell,) in rows], types[0]


def rows_of(expressions):
    return "SELECT * FROM (VALUES " + ", ".join(f"({each})" for each in expressions) + ") AS t(v)"


def _literal(value):
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'"
