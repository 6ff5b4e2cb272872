"""Writes through a Trino source: staged, checked, given their lineage, and only then shown."""

from datetime import date
from pathlib import Path
from unittest.mock import Mock

import psycopg
import pytest

from proxy.catalog import Catalog
from proxy.engines.trino.client import Client, TrinoFailure
from proxy.engines.trino.staging import drop_stages, is_stage
from proxy.engines.trino.transaction import Transaction
from proxy.errors import SqlError
from tests.engines.trino.cluster import address
from tests.erasure.suppression.shop import EMAIL, suppress


def stages(warehouse):
    return list(filter(is_stage, warehouse.tables()))


@pytest.fixture(scope="module")
def signup(warehouse):
    warehouse.direct("CREATE TABLE signup (id integer, email varchar, country varchar, born date)")


def test_a_copy_inherits_its_masks_and_shows_only_with_them(warehouse):
    with warehouse.connect("eng", "shop", autocommit=False) as eng, warehouse.connect("ana", "shop") as ana:
        made = eng.execute("CREATE TABLE Mailing AS SELECT upper(email) AS Contact, country FROM customer")
        assert made.statusmessage == "SELECT 3"
        assert eng.execute("SELECT min(contact) FROM mailing").fetchone() == ("ADA@EXAMPLE.DE",)
        for name in ("mailing", *stages(warehouse)):
            with pytest.raises(psycopg.errors.UndefinedTable):
                ana.execute(f"SELECT * FROM {name}")
        eng.commit()
        assert ana.execute("SELECT contact FROM mailing ORDER BY 1").fetchall() == [
            ("A***@EXAMPLE.DE",),
            ("C***@EXAMPLE.DE",),
        ]
        warehouse.direct("ALTER TABLE mailing RENAME TO list")
        assert ana.execute("SELECT count(*) FROM list").fetchone() == (2,)
        eng.execute("DROP TABLE list")
    assert "list" not in warehouse.tables()


def test_an_insert_brings_its_tags_along(warehouse):
    with warehouse.connect("eng", "shop") as eng, warehouse.connect("ana", "shop") as ana:
        eng.execute("CREATE TABLE notes (Body varchar, country varchar)")
        eng.execute(
            "INSERT INTO notes WITH one AS (SELECT * FROM customer WHERE id < 3) SELECT email, country FROM one"
        )
        assert "ada@" not in str(rows := ana.execute("SELECT body FROM notes").fetchall()) and len(rows) == 1
    assert len(warehouse.direct("SELECT * FROM notes")) == 2


def test_written_rows_must_pass_the_filter(warehouse, signup):
    insert = "INSERT INTO signup (id, country, born) VALUES (%s, %s, %s)"
    with warehouse.connect("ana", "shop") as ana:
        ana.execute(insert, ["1", "DE", "2000-01-02"])
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="row filter"):
            ana.execute(insert, [2, None, None])
    assert warehouse.direct("SELECT * FROM signup WHERE id < 3") == [(1, None, "DE", date(2000, 1, 2))]


def test_a_transaction_has_one_table_and_leaves_nothing_if_it_is_not_committed(warehouse):
    with warehouse.connect("eng", "shop", autocommit=False) as eng:
        eng.execute("CREATE TABLE draft AS SELECT id FROM customer")
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="one table"):
            eng.execute("CREATE TABLE second AS SELECT 1 AS id")
        eng.rollback()
        assert not stages(warehouse)
        eng.execute("CREATE TABLE draft AS SELECT id FROM customer")
        with Client(address(warehouse.trino, "memory", warehouse.schemas["shop"])) as client:
            assert drop_stages(client) == 1
        with pytest.raises(psycopg.OperationalError, match="nothing was written"):
            eng.commit()
    assert not {"draft", "second"} & warehouse.tables()


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE customer SET born = NULL",
        "DELETE FROM customer",
        "TRUNCATE customer",
        "ALTER TABLE customer RENAME TO other",
        "CREATE VIEW other AS SELECT 1 AS id",
        "CREATE TEMPORARY TABLE other AS SELECT 1 AS id",
        "CREATE OR REPLACE TABLE customer AS SELECT 1 AS id",
        'CREATE TABLE "customer$files" AS SELECT 1 AS id',
        "CREATE TABLE govern_staged_1_0123456789abcdef AS SELECT 1 AS id",
        "INSERT INTO customer (id) VALUES (9) RETURNING email",
        "COPY customer FROM STDIN",
    ],
)
def test_other_writes_are_refused(warehouse, sql):
    with warehouse.connect("eng", "shop") as eng, pytest.raises(psycopg.errors.FeatureNotSupported):
        eng.execute(sql)


def test_the_files_of_a_copy_that_fails_go_with_its_stage(warehouse):
    lake = Path(warehouse.trino.lake("iceberg")["warehouse"].removeprefix("file://"))
    rows = "SELECT TIMESTAMP '2020-01-02 03:04:05', 1 / n FROM UNNEST(ARRAY[1, 0]) t (n)"
    made = f'CREATE TABLE "made AS" (a, "b) AS ""x") AS WITH w (a, b) AS ({rows}) SELECT * FROM w'
    with warehouse.connect("eng", "ice", autocommit=False) as eng:
        with pytest.raises(psycopg.errors.DivisionByZero):
            eng.execute(made)
        [stage] = filter(is_stage, warehouse.tables("ice"))
        [folder] = lake.glob(f"{warehouse.schemas['ice']}/{stage}*")
        (folder / "left-by-a-worker.parquet").touch()
        eng.rollback()
        assert not folder.exists()
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="cast it"):
            eng.execute("CREATE TABLE small AS SELECT SMALLINT '1' AS n")


@pytest.mark.parametrize(
    ("name", "is_certain"),
    [
        ("SCHEMA_NOT_EMPTY", True),
        ("ADMINISTRATIVELY_KILLED", False),
        ("USER_CANCELED", False),
        ("ABANDONED_QUERY", False),
    ],
)
def test_a_commit_that_is_killed_may_have_landed_and_so_keeps_its_lineage(name, is_certain):
    client = Mock(address=Mock(schemas=()), execute=Mock(side_effect=TrinoFailure(name, kind="USER_ERROR")))
    transaction = Transaction(client, Mock())
    transaction.run("BEGIN READ WRITE")
    transaction.defer("DROP SCHEMA s", None, Catalog("c", {}, ()))
    with pytest.raises(SqlError) as caught:
        transaction.run("COMMIT")
    assert caught.value.sqlstate.startswith("40") is ("nothing was written" in caught.value.message) is is_certain


def test_nothing_is_made_outside_the_served_schemas(warehouse):
    with warehouse.connect("eng", "shop") as eng:
        for sql in ("CREATE TABLE default.other (id integer)", "CREATE SCHEMA other"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="serves only"):
                eng.execute(sql)


def test_an_erased_subject_is_kept_out(warehouse, signup):
    suppress(warehouse, phone=None)
    with warehouse.connect("eng", "shop") as eng:
        for opening in ("INSERT INTO signup (id, email)", "CREATE TABLE customer_again AS"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="erased"):
                rest = ", 'DE' AS country, DATE '2000-01-01' AS born" * opening.startswith("CREATE")
                eng.execute(f"{opening} SELECT 60 AS id, lower('{EMAIL.upper()}') AS email{rest}")
        eng.execute("INSERT INTO signup (id, email) VALUES (8, lower('NEW@example.org'))")
    assert warehouse.direct("SELECT id FROM signup WHERE id > 6") == [(8,)]
    assert "customer_again" not in warehouse.tables() and not stages(warehouse)


def test_a_copy_is_traced_to_the_column_that_trino_reads(warehouse):
    rows = "(SELECT CAST(ROW(email) AS ROW(born varchar)) AS t, email AS value FROM customer)"
    items = "SELECT t.born AS field, json_object('a': value) AS document"
    with warehouse.connect("eng", "shop") as eng, warehouse.connect("hal", "shop") as hal:
        eng.execute(f"CREATE TABLE traced AS SELECT l.* FROM customer t, {rows} CROSS JOIN LATERAL ({items}) l")
        assert ("ada@example.de", '{"a":"ada@example.de"}') in warehouse.direct("SELECT * FROM traced")
        seen = hal.execute("SELECT * FROM traced").fetchall()
    assert len(seen) == 9
    assert "@" not in str(seen)
