"""Results are, byte for byte, what PostgreSQL sends for the same values."""

import json

import pytest

from tests.engines.duckdb.client import answer, failure, on_file, texts
from tests.engines.duckdb.values import TYPES, in_duckdb, in_postgres, postgres_cells, rows_of, sample


async def duckdb_cells(connection, expressions, result_format):
    result = await answer(connection, rows_of(expressions), result_formats=[result_format])
    return [cell for (cell,) in result.rows], result.fields[0].type


@pytest.mark.parametrize("name", TYPES)
def test_values_and_arrays_match_postgres(shop, oracle, name):
    values = sample(name, 150)
    lists = [values[start : start + start % 5] for start in range(1, 60)]

    def spellings(spell, type_name):
        arrays = [f"CAST(ARRAY[{', '.join(spell(name, item) for item in items)}] AS {type_name}[])" for items in lists]
        nothing = [f"CAST({array} AS {type_name}[])" for array in ("NULL", "ARRAY[]")]
        return [[spell(name, value) for value in values], [spell(name, None)], [*arrays, *nothing], nothing]

    async def scenario(_, connection):
        for ours, theirs in zip(spellings(in_duckdb, name), spellings(in_postgres, TYPES[name][0]), strict=True):
            for code in (0, 1):
                assert await duckdb_cells(connection, ours, code) == postgres_cells(oracle, theirs, code)

    on_file(shop, scenario)


@pytest.mark.parametrize("zone", ["America/St_Johns", "Asia/Kathmandu", "Europe/Berlin", "-7", "UTC+3"])
def test_timestamptz_follows_the_session_zone(shop, oracle, zone):
    values = [*sample("TIMESTAMPTZ", 100), "2024-03-31 00:59:59+00", "2024-03-31 01:00:00+00"]

    async def scenario(_, connection):
        await connection.configure("timezone", zone)
        return await duckdb_cells(connection, [in_duckdb("TIMESTAMPTZ", value) for value in values], 0)

    with oracle.transaction():
        oracle.execute(f"SET LOCAL timezone = '{zone}'")
        assert on_file(shop, scenario) == postgres_cells(oracle, [in_postgres("TIMESTAMPTZ", v) for v in values], 0)


@pytest.mark.parametrize(
    ("expression", "type_id", "text"),
    [
        ("NULL", 25, None),
        ("[NULL]", 1009, "{NULL}"),
        ("'b'::ENUM('a', 'b')", 25, "b"),
        ("['b c', NULL]::ENUM('a', 'b c')[]", 1009, '{"b c",NULL}'),
        ("[1, NULL]::INTEGER[2]", 1007, "{1,NULL}"),
        ("'a' || chr(0) || 'b'", 25, "a\0b"),
        ("TIMESTAMP_NS '1969-12-31 23:59:59.999999999'", 1114, "1969-12-31 23:59:59.999999"),
        ("TIME_NS '01:02:03.000004999'", 1083, "01:02:03.000004"),
        ("{'a': 1, 'b': ['x']}", 114, '{"a":1,"b":["x"]}'),
        ("MAP {'k': 2}", 114, '{"k":2}'),
        ("[[1], [2, 3], NULL]", 114, "[[1],[2,3],null]"),
        ("(1, 'a')", 114, '[1,"a"]'),
        ("union_value(n := 5)", 114, "5"),
        ("{'a': 1}::VARIANT", 114, '{"a":1}'),
        ("NULL::VARIANT", 114, None),
        ("'POINT (1 2)'::GEOMETRY", 25, "POINT (1 2)"),
    ],
)
def test_types_that_postgres_lacks(shop, expression, type_id, text):
    result = on_file(shop, lambda _, connection: answer(connection, f"SELECT {expression}"))
    assert (result.fields[0].type, result.rows) == (type_id, [(text and text.encode(),)])


def test_every_type_of_duckdb_is_sent_as_described(shop):
    async def scenario(_, connection):
        sql = "FROM test_all_types()"
        result = await answer(connection, sql)
        assert result.fields == (await connection.describe(sql, ())).fields
        assert set(result.rows[2]) == {None}
        assert len((await answer(connection, f"{sql} OFFSET 1", result_formats=[1])).rows) == 2
        assert (await failure(answer(connection, sql, result_formats=[1]))).sqlstate == "22008"

    on_file(shop, scenario)


def test_columns_keep_their_names_and_formats(shop):
    sql = "SELECT 1 AS a, {'x': 2} AS a, 3 AS \"A\", 1.50::DECIMAL(5, 2)"
    result = on_file(shop, lambda _, connection: answer(connection, sql, result_formats=[1, 0, 0, 0]))
    assert [field.name for field in result.fields] == ["a", "a", "A", "CAST(1.50 AS DECIMAL(5, 2))"]
    assert result.fields[3].modifier == (5 << 16 | 2) + 4
    assert result.rows == [(b"\0\0\0\1", b'{"x":2}', b"3", b"1.50")]


def test_a_converted_column_keeps_the_order_across_batches(shop):
    sql = "SELECT {'n': n}, n FROM range(50000) AS t(n) ORDER BY -n"
    rows = on_file(shop, lambda _, connection: texts(connection, sql))
    assert [(json.loads(struct)["n"], int(n)) for struct, n in rows] == [(n, n) for n in reversed(range(50000))]


def test_columns_that_a_pivot_finds_in_the_data(shop):
    sql = "PIVOT (VALUES ('a', 1), ('b', 2)) AS t(k, n) ON k USING first(to_days(n))"

    async def scenario(_, connection):
        result = await answer(connection, sql)
        assert result.fields == (await connection.describe(sql, ())).fields
        return [field.name for field in result.fields], result.rows

    assert on_file(shop, scenario) == (["a", "b"], [(b"1 day", b"2 days")])
