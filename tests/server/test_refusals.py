"""Each refusal that docs/sql.md lists has its SQLSTATE, in both protocols, and leaves the session usable."""

import pytest

from tests.server.raw import SYNC, bind, execute, kinds, message, parse, query, rows, run, sqlstates
from tests.server.shop import FAILING, FIRST_EMAIL, MASKED, column, failure

REFUSED = {
    "0A000": [
        "WITH gone AS (DELETE FROM customer RETURNING id) SELECT * FROM gone",
        "GRANT SELECT ON payroll TO ana",
        "SELECT * INTO copied FROM customer",
        "SELECT * FROM customer FOR UPDATE",
        "EXPLAIN ANALYZE SELECT * FROM customer",
        "CALL nothing()",
        "DO $$ BEGIN END $$",
        "LISTEN news",
        "PRAGMA version",
        "ATTACH ':memory:' AS other",
        "DECLARE c SCROLL CURSOR FOR SELECT 1",
        "FETCH BACKWARD 1 FROM c",
        r"SELECT U&'\0041'",
    ],
    "42501": [
        "INSERT INTO customer VALUES (7)",
        "UPDATE customer SET name = 'x'",
        "DELETE FROM customer",
        "MERGE INTO customer USING customer c ON true WHEN MATCHED THEN DELETE",
        "TRUNCATE customer",
        "WITH one AS (SELECT 1) DELETE FROM customer",
        "COPY customer FROM STDIN",
        "CREATE TEMP TABLE t AS SELECT 1",
        "ALTER TABLE customer ADD x int",
        "DROP TABLE customer",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT * FROM read_csv('govern.yaml')",
        "SELECT current_query()",
        "SELECT set_config('govern.purpose', 'fraud-review', false)",
        "SET ROLE owner",
        "SET SESSION AUTHORIZATION owner",
        "SET work_mem = '1GB'",
        "SHOW data_directory",
        "SHOW govern.hash_inner",
    ],
    "42P01": ["SELECT * FROM payroll", "TABLE payroll", "SELECT (SELECT max(salary) FROM payroll)"],
    "42703": ["SELECT ctid FROM customer", "SELECT rowid FROM customer"],
    "42601": ["SELEC 1", "SELECT 1 +", "SELECT 'open"],
    "22023": ["SET DateStyle = 'German'", "SET client_encoding = 'LATIN1'"],
}


@pytest.mark.parametrize("sqlstate", REFUSED)
def test_sqlstates(client, sqlstate):
    for send in (query, lambda sql: run(sql) + SYNC):
        got = {sql: sqlstates(client.ask(send(sql))) for sql in REFUSED[sqlstate]}
        assert got == {sql: [sqlstate] for sql in REFUSED[sqlstate]}
    assert rows(client.ask(query(FIRST_EMAIL))) == [[MASKED.encode()]]


def test_a_write_without_a_grant_is_refused_in_a_transaction_that_asks_to_write(ana):
    ana.execute("SET default_transaction_read_only = off; BEGIN READ WRITE")
    error = failure(ana, "DELETE FROM customer")
    assert error.sqlstate == "42501"
    assert "delete" in error.message_primary
    ana.execute("COMMIT")
    assert column(ana, "SELECT count(*) FROM customer") == [4]


def test_a_write_ends_the_message_that_holds_it(client):
    answers = client.ask(query("SELECT 1; DELETE FROM customer; SELECT 2"))
    assert (rows(answers), sqlstates(answers)) == ([[b"1"]], ["42501"])


def test_a_table_without_a_grant_is_like_one_that_does_not_exist(client):
    hidden, missing = (repr(client.ask(query(f"SELECT * FROM {name}"))) for name in ("payroll", "payrole"))
    assert hidden.replace("payroll", "?") == missing.replace("payrole", "?")


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("EXPLAIN ANALYZE SELECT 1", "hidden rows"),
        ("COPY customer TO 'out.csv'", "STDOUT"),
        ("SHOW work_mem", "govern.purpose"),
    ],
)
def test_hints(ana, sql, hint):
    assert hint in failure(ana, sql).message_hint


def test_an_engines_error_shows_nothing_of_the_rewritten_sql(client):
    answers = client.ask(query(FAILING)) + client.ask(query("SELECT lower(id, id) FROM customer"))
    assert sqlstates(answers) == ["22P02", "42883"]
    assert not [word for word in ("Germany", "***", "LINE") if word in repr(answers)]


@pytest.mark.parametrize("type_id", [2205, 2210, 4096], ids=["regclass", "regclass[]", "regrole"])
def test_a_parameter_cannot_have_a_refused_type(shop, type_id):
    """Their input and output functions would name what the catalog hides."""
    with shop.client("ana", "postgres") as client:
        answers = client.ask(parse("SELECT $1", "", [type_id]), bind(values=[None]), execute(), SYNC)
    assert sqlstates(answers) == ["42501"]


def test_a_function_call_message(client):
    answers = client.ask(message(b"F", bytes(10)))
    assert (kinds(answers), sqlstates(answers)) == ("EZ", ["0A000"])
