"""Both functions under parameters, prepared statements, cursors, long results and cancellation."""

import asyncio
from datetime import date

import asyncpg
import psycopg
import pytest

from tests.protection.estate import SOURCES, guests, new_table, tuples

MANY = guests(6000)  # several batches of the proxy's
FIND = "SELECT customer_id FROM cold.people WHERE email = tokenize({}, 'pii.email')"
FOUND = {"eva@example.com": [(1,)], " EVA@Example.com": [(1,)], "luc.o'hare@example.com": [(2,)], "nobody": []}


@pytest.fixture(scope="module")
def many(estate):
    table = new_table("guests")
    for source in SOURCES:
        estate.load(source, table, MANY)
    return table


@pytest.fixture
def everyone(many):
    return f"SELECT customer_id, detokenize(email), detokenize(last_name) FROM {many} ORDER BY 1"


@pytest.fixture
def with_asyncpg(estate, source):
    async def run(work):
        connection = await asyncpg.connect(estate.url("fay", source))
        try:
            return await work(connection)
        finally:
            await connection.close()

    return lambda work: asyncio.run(run(work))


@pytest.mark.parametrize("placeholder", ["%s", "%b", "%s::VARCHAR"])
@pytest.mark.parametrize("prepare", [False, True])
def test_each_run_looks_its_own_parameter_up(fay, placeholder, prepare):
    for value, rows in {**FOUND, None: [], "": []}.items():
        assert fay.execute(FIND.format(placeholder), [value], prepare=prepare).fetchall() == rows


def test_each_run_of_a_shape_looks_its_own_literal_up(fay):
    for value, rows in FOUND.items():
        assert psycopg.ClientCursor(fay).execute(FIND.format("%s"), [value]).fetchall() == rows


def test_a_shape_that_was_allowed_is_refused_with_another_tag(fay):
    assert fay.execute("SELECT tokenize('pin-one', 'pii.name')").fetchall() == [(None,)]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        fay.execute("SELECT tokenize('pin-one', 'secret')")


def test_tokenize_makes_no_token(estate, fay):
    before = estate.do("vault", "status")
    assert fay.execute("SELECT tokenize('new', 'pii.email'), tokenize(%s, 'pii.email')", ["new"]).fetchone() == (
        None,
        None,
    )
    assert estate.do("vault", "status") == before


def test_tokenize_is_text_with_or_without_a_token(fay, with_asyncpg):
    token = fay.execute("SELECT email FROM cold.people WHERE customer_id = 1").fetchone()[0]
    sql = "SELECT tokenize('eva@example.com', 'pii.email'), tokenize('x', 'pii.email'), tokenize($1, 'pii.email')"

    async def work(connection):
        statement = await connection.prepare(sql)
        types = [each.type.name for each in statement.get_attributes()]
        return types, [tuple(await statement.fetchrow(value)) for value in ("eva@example.com", "x")]

    assert with_asyncpg(work) == (["text"] * 3, [(token, None, token), (token, None, None)])


def test_asyncpg_mixes_parameters(with_asyncpg):
    sql = "SELECT detokenize(born) FROM cold.people WHERE customer_id < $1 AND email = tokenize($2, 'pii.email')"
    assert with_asyncpg(lambda connection: connection.fetchval(sql, 5, "eva@example.com")) == date(1980, 2, 29)


def test_prepare_and_execute(fay):
    found = FIND.format("'eva@example.com'").replace("customer_id", "detokenize(born)")
    fay.execute(f"PREPARE q(int) AS {found} AND customer_id < $1")
    assert fay.execute("EXECUTE q(5)").fetchall() == [(date(1980, 2, 29),)]
    assert fay.execute("EXECUTE q(0)").fetchall() == []


@pytest.mark.parametrize(
    ("sql", "value", "message"),
    [
        (FIND.format("%(v)s") + " OR country = %(v)s", "eva@example.com", "cannot be used elsewhere"),
        (FIND.format("%(v)s"), 5, "must be text"),
    ],
)
def test_a_parameter_that_the_engine_would_get_is_refused(fay, sql, value, message):
    with pytest.raises(psycopg.errors.FeatureNotSupported, match=message):
        fay.execute(sql, {"v": value})


@pytest.mark.parametrize("binary", [False, True], ids=["text", "binary"])
def test_a_long_result(fay, everyone, binary):
    cursor = fay.execute(everyone, binary=binary)
    assert (cursor.fetchall(), cursor.rowcount) == (tuples(MANY), len(MANY))


def test_a_cursor(fay, everyone):
    with fay.transaction(), fay.cursor("c") as cursor:
        cursor.execute(everyone)
        assert cursor.fetchmany(2) + cursor.fetchmany(5000) + cursor.fetchall() == tuples(MANY)
        assert cursor.fetchall() == []


def test_a_cursor_that_skips_rows(fay, everyone):
    fay.execute(f"BEGIN; DECLARE c CURSOR FOR {everyone}; MOVE 4000 c")
    assert fay.execute("FETCH 1 c").fetchall() == tuples(MANY[4000:4001])


def test_suspended_portals_side_by_side(with_asyncpg, everyone):
    async def work(connection):
        async with connection.transaction():
            first, second = await connection.cursor(everyone), await connection.cursor(FIND.format("$1"), "nobody")
            head, none = await first.fetch(3), await second.fetch(3)
            return list(map(tuple, head + none + await first.fetch(10_000)))

    assert with_asyncpg(work) == tuples(MANY)


def test_a_cancel_ends_the_rows_and_not_the_connection(fay, many):
    rows = fay.cursor().stream(f"SELECT detokenize(a.last_name) FROM {many} a, {many} b")
    assert next(rows)[0].startswith("Surname")
    fay.cancel_safe()
    with pytest.raises(psycopg.errors.QueryCanceled):
        all(rows)
    assert fay.execute(FIND.format("'eva@example.com'")).fetchall() == [(1,)]


def test_an_engines_failure_midway_is_passed_on(fay, many):
    last = MANY["customer_id"][-1]
    sql = f"SELECT detokenize(email), CAST(CASE WHEN customer_id = {last} THEN 'x' ELSE '1' END AS int) FROM {many}"
    with pytest.raises(psycopg.DataError):
        fay.execute(sql)
    assert fay.execute(FIND.format("'eva@example.com'")).fetchall() == [(1,)]
