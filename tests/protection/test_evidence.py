"""Both functions are audited, and no log gets a value."""

import asyncio
import json

import asyncpg
import psycopg
import pytest

from tests.protection.estate import guests, new_table, residue


def test_the_records_name_what_was_revealed(estate, source, fay):
    since = estate.mark()
    fay.execute("SELECT detokenize(last_name), phone FROM cold.people")
    fay.execute("SELECT tokenize('eva@example.com', 'pii.email')")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        fay.execute("SELECT detokenize(pin) FROM cold.people")
    opened, found, refused = records = estate.recorded(since, 3)
    assert (opened["revealed"], opened["rows"]) == ([f"{source}.cold.people.last_name"], 4)
    assert (found["shape"].replace(" (", "("), found["tags"]) == ("SELECT tokenize(?, ?)", ["pii.email"])
    assert (refused["outcome"], refused["revealed"]) == ("refused", [])
    assert "eva@" not in json.dumps(records)


def test_a_record_names_each_column_of_a_union(estate, source, fay):
    since = estate.mark()
    fay.execute("SELECT detokenize(email) FROM (SELECT email FROM cold.people UNION SELECT email FROM cold.orders) s")
    [record] = estate.recorded(since, 1)
    assert record["revealed"] == [f"{source}.cold.orders.email", f"{source}.cold.people.email"]


def test_neither_postgres_nor_govern_logs_a_value(estate):
    table, people = new_table("guests"), guests(1)
    [(_, email, name)] = [row.values() for row in people.to_pylist()]
    estate.load("postgres", table, people)
    call = "tokenize({}, 'pii.email')"
    template = f"SELECT detokenize(last_name) FROM {table} WHERE email IN ({call}, {call})"
    literal, bound = template.format(f"'{email}'", "'absent@example.com'"), template.format("$1", "$2")
    values = email, "absent@example.com"

    async def with_asyncpg():
        connection = await asyncpg.connect(estate.url("fay", "postgres"))
        try:
            return [await connection.fetchval(literal), await connection.fetchval(bound, *values)]
        finally:
            await connection.close()

    answers = asyncio.run(with_asyncpg())
    with estate.connect("fay", "postgres", cursor_factory=psycopg.RawCursor) as fay:
        fay.execute(f"PREPARE q AS {literal}")
        for sql in (literal, "EXECUTE q"):
            answers += fay.execute(sql).fetchone()
        answers += fay.execute(bound, values, prepare=True).fetchone()
        with fay.transaction(), fay.cursor("c") as cursor:
            answers += cursor.execute(literal).fetchone()
        fay.execute(f"PREPARE r AS {bound}")
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="EXECUTE cannot pass"):
            fay.execute(f"EXECUTE r('{email}', 'absent@example.com')")
        for ending in ("AND missing", "AND 1 / 0 = 1", "AND"):
            with pytest.raises(psycopg.Error):
                fay.execute(f"{literal} {ending}")
    assert answers == [name] * 6
    assert estate.attempt("explain", "--as", "fay", "--source", "postgres", literal)[0] == 0
    [(token,)] = estate.directly("postgres", f"SELECT email FROM {table}")
    assert residue([estate.postgres.log, estate.log], [token, name, *values]) == {token}
