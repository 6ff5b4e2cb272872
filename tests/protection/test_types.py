"""`detokenize` gives each type back, in text and in binary."""

import asyncio
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import asyncpg
import pyarrow as pa
import pytest

from tests.protection.estate import SOURCES, new_table

MOMENT = datetime(1969, 7, 20, 20, 17, 40, 500)
# A column's name, its type in the file and in PostgreSQL's words, and two values.
KINDS = [
    ("text", pa.string(), "text", "Zoë | 007", ""),
    ("int8", pa.int8(), "int2", -128, 0),
    ("int32", pa.int32(), "int4", 2**31 - 1, -1),
    ("int64", pa.int64(), "int8", -(2**63), 60),
    ("uint64", pa.uint64(), "numeric", 2**64 - 1, 1),
    ("float32", pa.float32(), "float4", 1.5, float("-inf")),
    ("float64", pa.float64(), "float8", 0.1, 1e300),
    ("decimal", pa.decimal128(10, 2), "numeric", Decimal("-12.50"), Decimal("60.00")),
    ("bool", pa.bool_(), "bool", True, False),
    ("date", pa.date32(), "date", date(1980, 2, 29), date(1, 1, 2)),
    ("time", pa.time64("us"), "time", time(9, 30, 0, 500000), time(0)),
    ("seconds", pa.time32("ms"), "time", time(23, 59, 59), time(1)),
    ("stamp", pa.timestamp("us"), "timestamp", MOMENT, datetime(2030, 1, 31)),
    ("nanos", pa.timestamp("ns"), "timestamp", MOMENT, datetime(2030, 1, 31, 1)),
    ("zoned", pa.timestamp("us", "Asia/Tokyo"), "timestamptz", MOMENT.replace(tzinfo=UTC), datetime.now(UTC)),
    ("uuid", pa.uuid(), "text", str(UUID(int=7)), str(UUID(int=2**127))),
    ("binary", pa.binary(), "bytea", b"\0\xff'", b""),
]
EXPECTED = [tuple(kind[at] for kind in KINDS) for at in (3, 4)] + [(None,) * len(KINDS)]


@pytest.fixture(scope="module")
def table(estate):
    table, columns = new_table("kinds"), {"customer_id": [901, 902, 903]}
    for name, kind, _, *values in KINDS:
        array = pa.array([UUID(value).bytes if name == "uuid" else value for value in values] + [None], kind)
        columns |= {f"token_{name}": array, f"sealed_{name}": array}
    for source in SOURCES:
        estate.load(source, table, pa.table(columns))
    return table


@pytest.fixture(params=["token", "sealed"])
def sql(request, table):
    items = ", ".join(f"detokenize({request.param}_{name}) AS c_{name}" for name, *_ in KINDS)
    return f"SELECT {items} FROM {table} ORDER BY customer_id"


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_psycopg(fay, sql, binary):
    fay.execute("SET TimeZone = 'America/Lima'")
    cursor = fay.execute(sql, binary=binary)
    assert cursor.fetchall() == EXPECTED
    assert [fay.adapters.types[each.type_code].name for each in cursor.description] == [kind[2] for kind in KINDS]


def test_asyncpg_is_told_the_types_before_it_runs(estate, source, sql):
    async def ask():
        connection = await asyncpg.connect(estate.url("fay", source))
        try:
            statement = await connection.prepare(sql)
            return [each.type.name for each in statement.get_attributes()], list(map(tuple, await statement.fetch()))
        finally:
            await connection.close()

    assert asyncio.run(ask()) == ([kind[2] for kind in KINDS], EXPECTED)


def test_a_union_of_two_types_is_text(estate, source, fay, table):
    union = f"SELECT token_int64 AS code FROM {table} UNION ALL SELECT token_text FROM {table}"
    rows = fay.execute(f"SELECT detokenize(code) FROM ({union}) s").fetchall()
    assert {value for (value,) in rows} == {str(-(2**63)), "60", "Zoë | 007", "", None}


@pytest.mark.parametrize("literal", ["60", "60.00", "6e1", "0060", "'60'"])
def test_a_number_is_found_however_it_is_written(fay, table, literal):
    sql = f"SELECT customer_id FROM {table} WHERE token_decimal = tokenize({literal}, 'pii.code')"
    assert fay.execute(sql).fetchall() == [(902,)]


def test_a_negative_number_is_found_by_its_text(fay, table):
    sql = f"SELECT customer_id FROM {table} WHERE token_decimal = tokenize('-12.5', 'pii.code')"
    assert fay.execute(sql).fetchall() == [(901,)]
