"""Each of Trino's types reaches a client as the same bytes that PostgreSQL sends, and comes back as a parameter."""

import json
import random
import uuid

import pytest

from proxy.engines.trino.parameters import literal
from proxy.engines.trino.types import from_text
from proxy.errors import SqlError
from tests.engines.duckdb import values
from tests.engines.duckdb.client import answer, from_postgres, texts
from tests.engines.trino.cluster import address, play

ROWS = 12
ZONE = "Europe/Berlin"
FLOATS = ["NaN", "Infinity", "-Infinity", "0", "1e-5", "1e15"]


def recent(r):
    return f"{r.randint(1980, 2030)}-{r.randint(1, 12):02}-{r.randint(1, 20):02} {values.clock(r)}"


def drawn(*samples):
    return lambda r: r.choice(samples)


# Trino's type: PostgreSQL's, and a generator of texts that both read alike
TYPES = {
    "boolean": ("bool", drawn("true", "false")),
    "tinyint": ("int2", values.integer(8)),
    "smallint": ("int2", values.integer(16)),
    "integer": ("int4", values.integer(32)),
    "bigint": ("int8", values.integer(64)),
    "decimal(10,2)": ("numeric(10,2)", values.decimal(10, 2)),
    "decimal(38,37)": ("numeric(38,37)", values.decimal(38, 37)),
    "real": ("float4", drawn(*FLOATS, "0.1", "-123456.7")),
    "double": ("float8", lambda r: r.choice([r.choice(FLOATS), values.double(r)])),
    "varchar": ("text", lambda r: "".join(r.choices(values.PIECES, k=r.randrange(4)))),
    "char(2)": ("text", drawn("ab", "é😀")),
    "uuid": ("uuid", lambda r: str(uuid.UUID(int=r.getrandbits(128)))),
    "ipaddress": ("text", drawn("10.0.0.1", "2001:db8::1")),
    "date": ("date", values.date),
    "time(6)": ("time", values.clock),
    "time(6) with time zone": ("timetz", lambda r: values.clock(r) + r.choice(["+05:30", "-08:00", "+00:00"])),
    "timestamp(9)": ("timestamp", lambda r: f"{values.date(r)} {values.clock(r)}"),
    "timestamp(6) with time zone": (
        "timestamptz",
        lambda r: f"{recent(r)} {r.choice(['UTC', '-03:30', 'Asia/Kolkata', 'America/New_York'])}",
    ),
}
# What the two spell differently.
PAIRS = {
    "X'00ff'": r"'\x00ff'::bytea",
    "ARRAY[X'', NULL]": r"ARRAY[''::bytea, NULL]",
    "JSON '[1,\"é\"]'": "'[1,\"é\"]'::json",
    "DATE '-0043-03-15'": "'0044-03-15 BC'::date",
    "TIMESTAMP '12345-01-02 03:04:05'": "'12345-01-02 03:04:05'::timestamp",
    "INTERVAL -'14' MONTH": "'-14 months'::interval",
    "INTERVAL '3 04:05:06.789' DAY TO SECOND": "'3 days 04:05:06.789'::interval",
    "INTERVAL -'90' MINUTE": "'-90 minutes'::interval",
    "CAST(ARRAY[] AS array(date))": "'{}'::date[]",
    "CAST(NULL AS array(timestamp with time zone))": "NULL::timestamptz[]",
    "NULL": "NULL::text",
}


@pytest.fixture(scope="module")
def oracle(postgres18):
    with postgres18.create("trino_formats") as connection:
        connection.execute(f"SET timezone = '{ZONE}'")
        yield connection


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def samples(names):
    """A query of seeded texts, with a NULL in each column, that casts them to the types and to arrays of them."""
    r = random.Random(8)
    listed = ", ".join(f"ARRAY[{', '.join(quoted(make(r)) for _ in range(ROWS))}, NULL]" for _, make in TYPES.values())
    casts = [f"CAST(c{at} AS {name})" for at, name in enumerate(names)]
    items = ", ".join([*casts, *(f"ARRAY[{cast}, NULL]" for cast in casts)])
    columns = ", ".join(f"c{at}" for at in range(len(names)))
    return f"SELECT {items} FROM UNNEST({listed}) WITH ORDINALITY t ({columns}, n) ORDER BY n"


@pytest.mark.parametrize("code", [0, 1], ids=["text", "binary"])
def test_results_are_postgresqls_bytes(trino, oracle, code):
    queries = {
        samples(list(TYPES)): samples([name for name, _ in TYPES.values()]),
        f"SELECT {', '.join(PAIRS)}": f"SELECT {', '.join(PAIRS.values())}",
    }

    async def scenario(connection):
        await connection.configure("timezone", ZONE)
        return [await answer(connection, sql, result_formats=[code]) for sql in queries]

    for found, sql in zip(play(address(trino, "tpch", "tiny"), scenario), queries.values(), strict=True):
        assert (found.rows, [field.type for field in found.fields]) == from_postgres(oracle, sql, code)


@pytest.mark.parametrize("code", [0, 1], ids=["text", "binary"])
def test_parameters_come_back_unchanged(trino, oracle, code):
    rows, types = from_postgres(oracle, samples([name for name, _ in TYPES.values()]), code)
    others = [sql for sql in PAIRS.values() if "BC" not in sql and "12345" not in sql]
    [more], more_types = from_postgres(oracle, f"SELECT {', '.join(others)}", code)
    given, types = [*rows[code], *more], (*types, *more_types)
    if code:  # Trino's time grows faster than the number of columns, and a NULL is the same in both formats
        given, types = [None] * len(rows[0]) + given, (*types[: len(rows[0])], *types)
    sql = "SELECT " + ", ".join(f"${number}" for number in range(1, len(given) + 1))

    async def scenario(connection):
        await connection.configure("timezone", ZONE)
        found = await answer(connection, sql, types, given, [code], [code])
        return found if code else await connection.describe(sql, types), found

    described, found = play(address(trino, "tpch", "tiny"), scenario)
    assert found.rows == [tuple(given)]
    assert tuple(field.type for field in found.fields) == tuple(field.type for field in described.fields) == types


def test_a_list_may_be_longer_than_trinos_array_constructor(trino):
    given = [
        b"{%s}" % b",".join(items) for items in ([b"NULL"] * 300 + [b"%d" % n for n in range(300)], [b"NULL"] * 255)
    ]
    where = address(trino, "tpch", "tiny")
    found = play(where, lambda connection: answer(connection, "SELECT $1, $2", (1007, 1007), given, [0], [0]))
    assert found.rows == [tuple(given)]


def test_nested_values_are_json(trino):
    kind = 'row(price decimal(3,2), "a b" json, tags array(varchar))'
    row = f"""CAST(ROW(1.50, JSON '{{"a":1}}', ARRAY[NULL, 'x']) AS {kind})"""
    sql = f"SELECT {row}, MAP(ARRAY[1], ARRAY[ROW(DATE '2020-01-02', NULL)]), ARRAY[ARRAY[1], NULL]"
    [found] = play(address(trino, "tpch", "tiny"), lambda connection: texts(connection, sql))
    assert found[0] == '{"price":1.50,"a b":{"a":1},"tags":[null,"x"]}'
    assert list(map(json.loads, found[1:])) == [{"1": {"field0": "2020-01-02", "field1": None}}, [[1], None]]


@pytest.mark.parametrize(
    ("type_id", "text", "expected"),
    [
        (25, "it's $1 \\", "'it''s $1 \\'"),
        (1186, "1 day, 2:00:00.5", "INTERVAL '93600.500' SECOND"),
        (1186, "P1Y2M", "INTERVAL '14' MONTH"),
        (1184, "2024-07-01T12:00", "TIMESTAMP '2024-07-01 10:00:00.000000 UTC'"),
        (1082, "2024-07-01 +05:30", "DATE '2024-07-01'"),
        (1700, "1e3", "DECIMAL '1000'"),
        (23, "1) OR (1", "22P02"),
        (1082, "infinity", "22007"),
        (1186, "1 month 1 day", "0A000"),
        (1700, "NaN", "22003"),
        (1562, "101", "0A000"),
    ],
)
def test_a_parameter_is_a_literal_or_an_error(type_id, text, expected):
    try:
        found = literal(text.encode(), type_id, 0, ZONE)
    except SqlError as error:
        found = error.sqlstate
    assert found == expected


@pytest.mark.parametrize(
    ("listed", "spelled"),
    [
        ("map(varchar(3), array(timestamp(6) with time zone))", "map(varchar(3), array(timestamp(6) with time zone))"),
        (
            'row(a decimal(3, 2), "b "", c" interval day to second)',
            'row("a" decimal(3,2), "b "", c" interval day to second)',
        ),
        ("row(first name varchar)", None),
        ("row(a integer)) FROM secret --", None),
    ],
)
def test_a_type_is_spelled_anew_or_not_at_all(listed, spelled):
    kind = from_text(listed)
    assert (kind and kind.sql) == spelled
