"""Parameters keep their values and types, and a description holds whatever the values are."""

import pytest

from tests.engines.duckdb.client import answer, failure, on_file, texts
from tests.engines.duckdb.values import TYPES, in_postgres, postgres_cells, sample

PERSON = "shop.main.person"
WITHOUT_OWN_TYPE_ID = ("UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT", "UHUGEINT", "HUGEINT", "BIGNUM", "TIMESTAMP_")


@pytest.mark.parametrize("name", [name for name in TYPES if not name.startswith(WITHOUT_OWN_TYPE_ID)])
def test_what_postgres_sends_comes_back_unchanged(shop, oracle, name):
    scalars = [in_postgres(name, value) for value in sample(name, 25)]
    arrays = [f"ARRAY[{', '.join(scalars)}]", *(f"CAST({a} AS {TYPES[name][0]}[])" for a in ("'{}'", "NULL"))]

    async def scenario(_, connection):
        for expressions in (scalars, arrays):
            expected, type_id = postgres_cells(oracle, expressions, 0)
            sql = "SELECT " + ", ".join(f"${n + 1}" for n in range(len(expressions)))
            for code in (0, 1):
                values, _ = postgres_cells(oracle, expressions, code)
                result = await answer(connection, sql, (type_id,) * len(values), values, [code])
                assert result.rows == [tuple(expected)]
                assert {field.type for field in result.fields} == {type_id}

    on_file(shop, scenario)


@pytest.mark.parametrize(
    ("sql", "declared", "expected"),
    [
        (f"FROM {PERSON} WHERE id = $1 LIMIT $2", (), (23, 20)),
        (f"FROM {PERSON} WHERE id = $1 AND born < $2", (20, 705), (20, 1082)),
        (f"SELECT $3 FROM {PERSON} WHERE balance > $1", (), (1700, 25, 25)),
        (f"FROM {PERSON} WHERE $1 IS NULL OR id = $1", (), (23,)),
        (f"FROM {PERSON} WHERE id = ANY($1) AND name = ANY($2) AND name LIKE $3", (), (1016, 1009, 25)),
        (f"SELECT id + $1, balance * $2, now() - $3 FROM {PERSON}", (), (23, 1700, 1186)),
        ("SELECT $1::INT[], $2::TIMESTAMPTZ, $3::JSON FROM range($4)", (), (1007, 1184, 114, 20)),
        ("SELECT '$1', 1 AS \"$2\", error('never run')", (23,), (23,)),
    ],
)
def test_inferred_types(shop, sql, declared, expected):
    assert on_file(shop, lambda _, connection: connection.describe(sql, declared)).parameter_types == expected


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("SELECT $1, $1 || 'x', upper($1), [$1]", b"a"),
        (f"SELECT balance * $1, round(balance * $1, 1) FROM {PERSON}", b"1.2345678"),
        ("SELECT $1::NUMERIC + 1, date_trunc('day', DATE '2020-01-01' + $1::INT)", b"3"),
        ("SELECT date_trunc($1, TIMESTAMP '2020-02-03'), date_part($1, DATE '2020-02-03')", b"month"),
    ],
)
def test_rows_have_the_described_types(shop, sql, value):
    async def scenario(_, connection):
        described = await connection.describe(sql, ())
        for each in (value, None):
            result = await answer(connection, sql, described.parameter_types, [each], result_formats=[1])
            assert result.fields == described.fields

    on_file(shop, scenario)


@pytest.mark.parametrize(
    ("sql", "type_id", "value", "expected"),
    [
        (f"SELECT name FROM {PERSON} WHERE born = $1", 0, b"1815-12-10", "Ada"),
        (f"SELECT count(*) FROM {PERSON} WHERE name = $1", 0, b"x' OR '1'='1", "0"),
        (f"SELECT sum(id) FROM {PERSON} WHERE id = ANY($1)", 0, b"{1, 3}", "4"),
        (f"SELECT count(*) FROM {PERSON} WHERE name = ANY($1)", 0, b'{Ada,"Bo"}', "2"),
        ("SELECT 'unused'", 23, b"1", "unused"),
        ("SELECT typeof($1)", 21, None, "SMALLINT"),
        ("SELECT $1", 16, b" ON ", "t"),
        ("SELECT $1", 17, b"a\\\\\\001", "\\x615c01"),
        ("SELECT $1", 1186, b"P1Y2DT3.5S", "1 year 2 days 00:00:03.5"),
        ("SELECT $1", 1700, b"1e3", "1000"),
        ("SELECT $1", 1184, b"2024-07-01 12:00", "2024-07-01 12:00:00+02"),
        ("SELECT $1 ->> 'a'", 3802, b'{"a": "b"}', "b"),
    ],
)
def test_text_values(shop, sql, type_id, value, expected):
    async def scenario(_, connection):
        await connection.configure("timezone", "Europe/Berlin")
        return await texts(connection, sql, (type_id,), [value])

    assert on_file(shop, scenario) == [(expected,)]


def test_an_untyped_binary_value_is_read_as_inferred(shop):
    sql = f"SELECT name, $1 + 1 FROM {PERSON} WHERE id = $1"
    result = on_file(shop, lambda _, connection: answer(connection, sql, (), [b"\0\0\0\2"], [1]))
    assert ([field.name for field in result.fields], result.rows) == (["name", "($1 + 1)"], [(b"Bo", b"3")])


@pytest.mark.parametrize(
    ("type_id", "value", "code", "sqlstate"),
    [
        (23, b"1.5", 0, "22P02"),
        (21, b"40000", 0, "22003"),
        (23, b"\0", 1, "22P03"),
        (16, b"maybe", 0, "22P02"),
        (1700, b"1_0", 0, "22P02"),
        (1700, b"\0\1\0\0\0\0\0\0", 1, "22P03"),
        (2950, b"no", 0, "22P02"),
        (114, b"{", 0, "22P02"),
        (1082, b"someday", 0, "22007"),
        (17, b"\\9", 0, "22P02"),
        (25, b"\xff", 0, "22021"),
        (1007, b"{1,}", 0, "22P02"),
        (1007, b"{{1}}", 0, "0A000"),
        (1007, b"\0\0\0\1\0\0\0\0\0\0\0\x17\x7f\0\0\0\0\0\0\1", 1, "22P03"),
        (600, b"\0", 1, "0A000"),
    ],
)
def test_bad_values(shop, type_id, value, code, sqlstate):
    error = on_file(shop, lambda _, connection: failure(answer(connection, "SELECT $1", (type_id,), [value], [code])))
    assert error.sqlstate == sqlstate


@pytest.mark.parametrize("sql", ["SELECT $2", "SELECT $0", "SELECT $99999999999"])
def test_a_parameter_without_a_value(shop, sql):
    assert on_file(shop, lambda _, connection: failure(answer(connection, sql, (), [b"1"]))).sqlstate == "42P02"
