"""Each limit in docs/sql.md admits its figure and refuses more, and the session lives on."""

import pytest

from tests.server.raw import SYNC, bind, parse, query, rows, run, sqlstates
from tests.server.shop import FIRST_EMAIL, MASKED

MIB = 1 << 20
NESTINGS = {
    "parentheses": lambda depth: "SELECT " + "(" * depth + "1" + ")" * depth,
    "calls": lambda depth: "SELECT " + "abs(" * depth + "1" + ")" * depth,
    "subqueries": lambda depth: "SELECT * FROM (" * depth + "SELECT 1" + ") t" * depth,
    "case": lambda depth: "SELECT " + "CASE WHEN true THEN " * depth + "1" + " END" * depth,
    "with": lambda depth: "WITH t AS (" * depth + "SELECT 1" + ") SELECT * FROM t" * depth,
}
CHAINS = {
    "sums": "SELECT 1" + " + 1" * 2000,
    "alternatives": "SELECT 1 FROM customer WHERE id = 0" + " OR id = 1" * 2000,
    "signs": "SELECT " + "- " * 2000 + "1",
    "casts": "SELECT 1" + "::int" * 2000,
    "negations": "SELECT " + "NOT " * 2000 + "true",
}


@pytest.fixture
def client(client):
    yield client
    assert rows(client.ask(query(f"ROLLBACK; {FIRST_EMAIL}"))) == [[MASKED.encode()]]


def statement_of(size, filler="x"):
    room = size - len("SELECT length('')")
    count, rest = divmod(room, len(filler.encode()))
    return f"SELECT length('{filler * count}')" + " " * rest, b"%d" % count


@pytest.mark.parametrize("filler", ["x", "é"])
@pytest.mark.parametrize("send", [query, lambda sql: run(sql) + SYNC], ids=["simple", "extended"])
def test_the_size_of_a_statement(client, send, filler):
    sql, length = statement_of(MIB, filler)
    assert rows(client.ask(send(sql))) == [[length]]
    for size in (MIB + 1, 17 * MIB):
        error = dict(client.ask(send(statement_of(size, filler)[0])))["E"]
        assert error["C"] == "54000"
        assert "1 MiB" in error["M"]
        assert error["H"]


def test_the_size_of_a_message(client):
    def measured(size):
        return client.ask(run("SELECT length(CAST($1 AS text))", values=[b"x" * size]), SYNC)

    fitting = 16 * MIB - len(bind(values=[b""]))
    assert rows(measured(fitting)) == [[b"%d" % fitting]]
    assert sqlstates(measured(16 * MIB)) == ["54000"]


@pytest.mark.parametrize("kind", NESTINGS)
def test_nesting(client, kind):
    nested, deepest = NESTINGS[kind], 99 if kind == "subqueries" else 198
    assert rows(client.ask(query(nested(deepest)))) == [[b"1"]]
    for depth in (201, 5000):
        assert sqlstates(client.ask(query(nested(depth)))) == ["54001"]


@pytest.mark.parametrize("sql", CHAINS.values(), ids=CHAINS)
def test_a_long_chain_is_answered_or_called_too_complex(client, sql):
    assert sqlstates(client.ask(query(sql))) in ([], ["54001"])


@pytest.mark.parametrize("source", ["postgres"])  # it is refused before any engine is asked
def test_references_to_tables(client):
    answers = client.ask(query("VALUES " + ", ".join(["((SELECT 1 FROM contact))"] * 2501)))
    assert sqlstates(answers) == ["54001"]
    assert "5000" in dict(answers)["E"]["M"]


def test_prepared_statements(client):
    for start in range(0, 10_000, 1000):
        assert sqlstates(client.ask(*(parse("BEGIN", f"s{start + each}") for each in range(1000)), SYNC)) == []
    assert sqlstates(client.ask(parse("BEGIN", "more"), SYNC)) == ["54000"]
    client.ask(query("DEALLOCATE s0"))
    assert sqlstates(client.ask(parse("BEGIN", "more"), SYNC)) == []


def test_cursors(client):
    declared = "".join(f"DECLARE c{number} CURSOR FOR SELECT 1;" for number in range(100))
    assert sqlstates(client.ask(query(f"BEGIN; {declared}"))) == []
    assert sqlstates(client.ask(query("DECLARE more CURSOR FOR SELECT 1"))) == ["54000"]
