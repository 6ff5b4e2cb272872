"""Errors have a SQLSTATE and a place, and show neither the statement nor the catalog."""

import duckdb
import pytest

from proxy.engines.duckdb import runner
from proxy.engines.duckdb.failures import translate
from tests.engines.duckdb.client import answer, failure, on_file, texts

LATE = "CASE WHEN range < 20000 THEN '1' ELSE 'x' END"


@pytest.mark.parametrize(
    ("sql", "sqlstate", "place"),
    [
        ("SELECT 'é漢', $1, nope FROM shop.main.person", "42703", "nope"),
        ("SELECT p.nope FROM shop.main.person AS p", "42703", "p.nope"),
        ("SELECT id FROM shop.main.person, shop.main.person AS b", "42702", None),
        ("SELECT id, count(*) FROM shop.main.person", "42803", "id"),
        ("FROM payrol", "42P01", "payrol"),
        ("FROM shop.main.payrol", "42P01", "shop"),
        ("SELECT peeq()", "42883", "peeq"),
        ("SELECT upper(1, 2)", "42883", "upper"),
        ("SELECT 'é' FROM FROM x", "42601", "FROM x"),
        ("SELECT 'é', {'a': $1}, CAST('x' AS INT)", "22P02", "CAST"),
        (f"SELECT 'é', CAST({LATE} AS INT) FROM range(4000000)", "22P02", "CAST"),
        ("SELECT CAST(300 AS TINYINT)", "22003", "CAST"),
        ("SELECT 2147483647 + id FROM shop.main.person", "22003", None),
        ("SELECT 1 // 0", "22012", None),
        ("SELECT (FROM range(2))", "21000", None),
        ("FROM read_text('payroll.txt')", "42501", None),
    ],
)
def test_failure(shop, sql, sqlstate, place):
    async def scenario(_, connection):
        error = await failure(answer(connection, f"/* policy text */ {sql}", (23,), [b"1"]))
        assert await texts(connection, "SELECT 1") == [("1",)]
        return error

    error = on_file(shop, scenario)
    assert error.sqlstate == sqlstate
    if place:
        assert error.offset == len("/* policy text */ ") + sql.index(place)
    said = f"{error.message} {error.hint} {error.detail}"
    assert not [text for text in ("policy", "LINE", "Did you", "payroll", "peek", "exception_") if text in said]


@pytest.mark.parametrize(
    ("text", "sqlstate"),
    [
        ("Out of Memory Error: could not write to /secret", "53200"),
        ('IO Error: Could not read "/secret"', "58030"),
        ("INTERNAL Error: assertion failed\nStack Trace: secret", "XX000"),
        ("Binder Error: bad\n\nLINE 1: SELECT secret", "42000"),
    ],
)
def test_withheld_text(text, sqlstate):
    error = translate(duckdb.Error(text), None)
    assert error.sqlstate == sqlstate
    assert "secret" not in error.message


def test_a_fatal_error_retires_the_instance(shop, monkeypatch, caplog):
    def fail(*_):
        raise duckdb.FatalException("FATAL Error: database has been invalidated by 'secret'")

    async def scenario(engine, connection):
        instance = "SELECT current_setting('temp_directory')"
        catalog, before = await engine.catalog(), await texts(connection, instance)
        with monkeypatch.context() as patch:
            patch.setattr(runner, "bind", fail)
            assert (await failure(answer(connection, "SELECT 1"))).sqlstate == "XX000"
        assert await texts(connection, instance) != before
        assert await engine.catalog() is catalog

    on_file(shop, scenario)
    assert "FatalException" in caplog.text
    assert "secret" not in caplog.text
