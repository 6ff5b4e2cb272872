"""PostgreSQL's clients on a Trino source."""

import asyncio
import hashlib
import hmac
import subprocess
import threading
from datetime import date
from pathlib import Path

import asyncpg
import psycopg
import pyarrow as pa
import pytest
import sqlalchemy

from tests.clients import programs
from tests.engines.trino.cluster import states
from tests.engines.trino.conftest import CUSTOMERS
from tests.erasure.suppression.shop import answer, govern, opened
from tests.projects import PASSWORD, Project, eventually
from tests.servers import postgres_bin
from tests.trino_server import unique
from vault.tags import Tag

ENDLESS = (
    "SELECT max(a * b % (c + 1)) AS {} FROM UNNEST(sequence(1, 9999)) x (a), UNNEST(sequence(1, 9999)) y (b),"
    " UNNEST(sequence(1, 9999)) z (c)"
)


def test_psycopg_with_untyped_parameters_and_a_named_cursor(warehouse):
    with warehouse.connect("ana", "shop", autocommit=False) as ana:
        sql = "SELECT id, email, born FROM customer WHERE born > %s AND id < %s AND country = %s LIMIT %s"
        assert ana.execute(sql, ["1970-01-01", "9", "DE", 5]).fetchall() == [(1, "a***@example.de", date(1980, 5, 6))]
        with ana.cursor("slowly") as cursor:
            cursor.execute("SELECT id FROM customer ORDER BY id")
            assert (cursor.fetchone(), cursor.fetchall()) == ((1,), [(3,)])


def test_asyncpg_gets_the_keyed_hash(warehouse):
    async def ask():
        connection = await asyncpg.connect(warehouse.url("hal", "shop"))
        try:
            return await connection.fetchval("SELECT email FROM customer WHERE id = $1 AND born < $2", 2, date.today())
        finally:
            await connection.close()

    assert asyncio.run(ask()) == hmac.new(warehouse.key("hash"), b"bo@example.fr", hashlib.sha256).hexdigest()


def test_jdbc(warehouse):
    url = programs.jdbc_url(warehouse.port, "shop", "ana", PASSWORD)
    assert programs.java(Path(__file__).with_name("Ask.java"), url).splitlines() == ["a***@example.de", "born date"]


def test_psql_lists_describes_and_copies(warehouse):
    script = "\\dt *mer\n\\dt secret\n\\d customer\n\\copy (SELECT id, email FROM customer ORDER BY 1) to stdout csv\n"
    command = [postgres_bin(18) / "psql", "-XAtq", warehouse.url("ana", "shop")]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert "ERROR" not in done.stderr
    assert [line.split("|")[:2] for line in done.stdout.splitlines()] == [
        [warehouse.schemas["shop"], "customer"],
        *(["id", "integer"], ["email", "text"], ["country", "text"], ["born", "date"]),
        *(["1,a***@example.de"], ["3,c***@example.de"]),
    ]


def test_sqlalchemy_reflects(warehouse):
    engine = sqlalchemy.create_engine(warehouse.url("ana", "shop").replace(":", "+psycopg:", 1))
    with engine.connect() as connection:
        customer = sqlalchemy.Table("customer", sqlalchemy.MetaData(), autoload_with=connection)
        assert connection.scalars(sqlalchemy.select(customer.c.country).where(customer.c.id == 3)).all() == ["DE"]
    engine.dispose()


def test_a_cancel_request_reaches_the_cluster(warehouse):
    def cancel():
        eventually(lambda: states(warehouse.trino, mark))
        ana.cancel()

    with warehouse.connect("ana", "shop") as ana, pytest.raises(psycopg.errors.QueryCanceled):
        mark = unique("canceled")
        threading.Thread(target=cancel).start()
        ana.execute(ENDLESS.format(mark))
    eventually(lambda: states(warehouse.trino, mark) == ["USER_CANCELED"])


def test_a_client_that_vanishes_ends_its_statement(warehouse):
    mark = unique("vanished")
    with warehouse.connect("ana", "shop") as ana:
        ana.pgconn.send_query(ENDLESS.format(mark).encode())
        eventually(lambda: states(warehouse.trino, mark))
        ana.close()
    eventually(lambda: states(warehouse.trino, mark) == ["USER_CANCELED"])


@pytest.mark.parametrize(
    ("sql", "sqlstate", "said"),
    [
        ("SELECT id, nothing FROM customer", "42703", "LINE 1: SELECT id, nothing"),
        ("SELECT CAST(email AS integer) FROM customer WHERE id = 1", "22P02", "a***@example.de"),
        ("SET timezone = 'EST'; SELECT 1", "22023", "time zone"),
        ("INSERT INTO customer (born) VALUES ('1980-05-06')", "42804", "converts no text"),
        ("SET timezone = 'SystemV/EST5'", "22023", "not known"),
        ("EXPLAIN SELECT 1", "0A000", "EXPLAIN is not supported"),
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", "0A000", "isolation level"),
        ("SET timezone = 'Nowhere'", "22023", "On a Trino source"),
    ],
)
def test_an_error_says_what_is_wrong(warehouse, sql, sqlstate, said):
    with warehouse.connect("ana", "shop") as ana, pytest.raises(psycopg.Error) as caught:
        ana.execute(sql)
    assert (caught.value.sqlstate, said in str(caught.value), "govern_" in str(caught.value)) == (sqlstate, True, False)


def test_tokens_are_revealed(warehouse):
    with warehouse.connect("eng", "shop") as eng:
        with opened(warehouse) as (_, _, _, vault):
            [token] = vault.open().tokenize(pa.array(["di@example.org"]), Tag("pii.email")).to_pylist()
        warehouse.direct(f"CREATE TABLE cold AS SELECT CAST('{token}' AS varchar) AS email")
        sql = "SELECT email, detokenize(email) FROM cold WHERE email = tokenize(%s, 'pii.email')"
        assert eng.execute(sql, ["di@example.org"]).fetchall() == [(token, "di@example.org")]


def test_a_changed_table_is_noticed_by_the_next_statement(warehouse):
    warehouse.direct(CUSTOMERS.replace("customer", "customer_card"), "ice")
    with warehouse.connect("ana", "ice") as ana:
        assert len(ana.execute("SELECT * FROM customer_card").description) == 4
        warehouse.direct("ALTER TABLE customer_card ADD COLUMN phone varchar", "ice")
        warehouse.direct("INSERT INTO customer_card (id, country, phone) VALUES (4, 'DE', '555')", "ice")
        assert ana.execute("SELECT * FROM customer_card WHERE id = 4").fetchall() == [(4, None, "DE", None, None)]
        warehouse.direct("ALTER TABLE customer_card RENAME COLUMN email TO contact", "ice")
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="tags a column that it does not have"):
            ana.execute("SELECT id FROM customer_card")


def test_init_makes_a_project_that_works(warehouse, tmp_path, monkeypatch):
    trino, project = warehouse.trino, Project.__new__(Project)
    project.folder, schema = tmp_path, warehouse.schemas["shop"]
    place = f"127.0.0.1:{trino.tls_port}/memory/{schema}?ca_file={trino.ca_file}"
    made = answer(project, "init", f"trino://govern:{PASSWORD.replace(' ', '%20')}@{place}")
    assert made["variables"] == ["MEMORY_PASSWORD"] and "for tests" not in (tmp_path / "govern.yaml").read_text()
    monkeypatch.setenv("MEMORY_PASSWORD", PASSWORD)
    assert govern(project, "test")[0] == 0
    [[email]] = answer(project, "query", "--as", "analyst", "SELECT email FROM customer WHERE id = 1")["rows"]
    assert "ada" not in email
