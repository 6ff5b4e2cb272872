"""No write through the proxy brings an erased subject back, and every other write works as before."""

from contextlib import ExitStack
from functools import cache

import duckdb
import psycopg
import pyarrow as pa
import pytest

from govern.erasure.requests import erasing
from tests.erasure.suppression.shop import EMAIL, MARK, PHONE, POLICY, SCHEMA, govern, holds_mark, load, suppress
from tests.lake.conftest import SOURCES as LAKES
from tests.lake.lakes import Delta, Iceberg
from tests.projects import Project

DATABASES = ("pg18", "pg15", "duck")
MERGE = "MERGE INTO {} t USING (VALUES ({})) s (id, email) ON t.id = s.id"
UPSERT = (
    " WHEN MATCHED THEN UPDATE SET email = s.email"
    " WHEN NOT MATCHED THEN INSERT (id, name, email) VALUES (s.id, 'N', s.email)"
)

REFUSED = [
    f"INSERT INTO signup (email) VALUES ('new@example.org'), (' {EMAIL.upper()} ')",
    f"INSERT INTO signup (email) VALUES (lower('{EMAIL}'))",
    f"INSERT INTO signup (work) VALUES ('{EMAIL}')",
    f"INSERT INTO signup (phone) VALUES ('{PHONE}')",
    "INSERT INTO signup (customer_id) VALUES (59.6)",
    "INSERT INTO signup (email) SELECT address FROM import RETURNING note",
    "INSERT INTO signup (customer_id) SELECT id FROM import",
    "INSERT INTO signup (customer_id) SELECT customer_id FROM invoice UNION ALL SELECT 60",
    "INSERT INTO signup (customer_id, phone) SELECT customer_id, '12345' FROM invoice",
    "INSERT INTO signup (email) SELECT email FROM contract",
    "INSERT INTO ticket VALUES (1, 30 + 30, 'by a foreign key alone')",
    f"INSERT INTO customer (id, name, email) VALUES (61, 'Again', '{EMAIL}')",
    "INSERT INTO customer (id, name) SELECT 60, 'Again' ON CONFLICT (id) DO UPDATE SET name = excluded.name",
    f"INSERT INTO customer (id, name) VALUES (1, 'A') ON CONFLICT (id) DO UPDATE SET email = '{EMAIL}'",
    "INSERT INTO invoice VALUES (3, 60, 'Their Street', 1)",
    f"INSERT INTO contract VALUES (2, NULL, '{EMAIL}', 1)",
    f"UPDATE customer SET email = '{EMAIL}' WHERE id = 1",
    "UPDATE customer c SET email = i.address FROM import i WHERE c.id = 1",
    "UPDATE customer SET name = 'Again' WHERE id = 60",
    "UPDATE invoice SET address = 'Their Street'",
    "UPDATE signup SET customer_id = customer_id + 59",
    f"UPDATE signup SET email = '{EMAIL}' WHERE customer_id IS NULL",
    MERGE.format("customer", f"1, '{EMAIL}'") + UPSERT,
    MERGE.format("customer", f"62, '{EMAIL}'") + UPSERT,
    "CREATE TABLE signup_new AS SELECT address AS email FROM import",
    "CREATE TABLE model AS SELECT upper(email) AS contact FROM contract",
    "CREATE TEMPORARY TABLE staged AS SELECT 60 AS id; INSERT INTO signup (customer_id) SELECT id FROM staged",
]
ALLOWED = [
    ("INSERT INTO signup (customer_id, email) VALUES (6, 'new@example.org'), (NULL, NULL)", 2),
    (f"INSERT INTO signup (customer_id, email) VALUES (1, '{EMAIL}')", 1),
    (f"INSERT INTO signup (customer_id, email) VALUES (0 + 1, '{EMAIL}')", 1),
    (f"INSERT INTO signup (email, phone) VALUES ('spouse@example.org', '{PHONE}')", 1),
    (f"INSERT INTO signup (note) VALUES ('{EMAIL}')", 1),
    ("INSERT INTO signup (customer_id) SELECT customer_id FROM invoice", 2),
    ("INSERT INTO customer (id, name, referred_by, rep) VALUES (2, 'Bo', 60, 60)", 1),
    (f"INSERT INTO employee VALUES (61, '{EMAIL}')", 1),
    ("INSERT INTO invoice VALUES (3, 60, NULL, -20)", 1),
    ("INSERT INTO contract VALUES (2, 60, NULL, 1)", 1),
    ("INSERT INTO contract (id, pages) VALUES (1, 9) ON CONFLICT (id) DO UPDATE SET pages = excluded.pages", 1),
    ("UPDATE invoice SET total = total + 1", 2),
    ("UPDATE invoice SET customer_id = 60, address = NULL, total = 1 WHERE id = 2", 1),
    ("UPDATE contract SET pages = 4", 1),
    ("UPDATE customer SET rep = 1, name = upper(name), email = lower(email)", 2),
    ("UPDATE customer SET email = 'new@example.org' WHERE id = 1", 1),
    (MERGE.format("customer", "1, 'new@example.org'") + UPSERT, 1),
    ("DELETE FROM invoice", 2),
    ("CREATE TABLE model AS SELECT i.*, name || '!' AS who FROM invoice i JOIN customer c ON c.id = customer_id", 2),
    ("CREATE TABLE signup_new AS SELECT CAST(customer_id AS bigint) AS customer_id FROM invoice", 2),
    ("CREATE TABLE contract_new AS SELECT * FROM contract", 1),
    ("CREATE TABLE staff AS SELECT email FROM employee", 1),
    ("CREATE TEMP TABLE staged AS SELECT customer_id FROM invoice; INSERT INTO signup (customer_id) TABLE staged", 2),
]  # fmt: skip


def sources_in(folder, servers, database):
    folder.mkdir()
    for connection in (duckdb.connect(folder / "shop.duckdb"), *(each.create(database) for each in servers.values())):
        with connection:
            connection.execute(SCHEMA)
    postgres = {name: {"type": "postgres", "url": server.url(database)} for name, server in servers.items()}
    return {"duck": {"type": "duckdb", "path": str(folder / "shop.duckdb")}, **postgres}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, postgres18, postgres15):
    folder = tmp_path_factory.mktemp("suppressed")
    sources = sources_in(folder / "data", {"pg18": postgres18, "pg15": postgres15}, "suppressed_writes")
    project = Project(folder / "project", {**sources, **LAKES}, POLICY)
    for lake in (Iceberg.local("iceberg", project.folder), Delta("delta", project.folder)):
        lake.create(pa.table({"customer_id": [1], "email": ["ada@example.org"]}), "main.signup")
        lake.create(pa.table({"customer_id": [1, 60], "total": [10, 20]}), "main.invoice")
    suppress(project)
    with project.serving("eng", "ana", "hal"), ExitStack() as stack:
        project.session = cache(lambda user, source: stack.enter_context(project.connect(user, source)))
        yield project
    assert MARK not in project.log.read_text()


def refusal(connection, sql, *parameters, **options):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="somebody who was erased") as caught:
        connection.execute(sql, parameters or None, **options)
    assert MARK not in str(caught.value).lower()


def contents(connection):
    tables = ("customer", "invoice", "contract", "signup", "ticket")
    return [sorted(connection.execute(f"SELECT * FROM {table}").fetchall(), key=repr) for table in tables]


@pytest.mark.parametrize("source", DATABASES)
def test_a_write_that_brings_the_subject_back_is_refused_whole(shop, source):
    eng = shop.session("eng", source)
    before = contents(eng)
    for sql in REFUSED if source != "pg15" else [each for each in REFUSED if each.startswith("MERGE")]:
        print(sql)
        refusal(eng, sql)
    assert contents(eng) == before
    with pytest.raises(psycopg.errors.UndefinedTable):
        eng.execute("SELECT * FROM model")


@pytest.mark.parametrize("source", DATABASES)
def test_every_other_write_goes_through(shop, source):
    eng = shop.session("eng", source)
    for sql, count in ALLOWED if source != "pg15" else [each for each in ALLOWED if each[0].startswith("MERGE")]:
        print(sql)
        with eng.transaction(force_rollback=True):
            *_, last = (eng.execute(statement) for statement in sql.split("; "))
            assert (last.rowcount, last.description) == (count, None)


@pytest.mark.parametrize("source", ["pg18", "duck"])
@pytest.mark.parametrize("user", ["eng", "ana"])
def test_parameters_count_and_the_caller_gets_only_their_own_columns(shop, source, user):
    session = shop.session(user, source)
    insert = "INSERT INTO customer (id, name, email, country) VALUES ({0}, 'N', {1}, 'DE') RETURNING id, country"
    for place, email in (("%t", "%t"), ("%b", "%b"), ("%b", "lower(%b)")):
        sql = insert.format(place, email)
        refusal(session, sql, 7, EMAIL, prepare=True)
        with session.transaction(force_rollback=True):
            rows = session.execute(sql, (7, "new@example.org"), prepare=True, binary=True)
            assert (rows.fetchall(), rows.statusmessage) == ([(7, "DE")], "INSERT 0 1")
    refusal(session, "UPDATE signup SET customer_id = customer_id + %s", 59)
    with session.transaction(force_rollback=True):
        assert session.execute("UPDATE signup SET customer_id = customer_id + %s", [1]).rowcount == 2
        assert session.execute("UPDATE customer SET referred_by = 60, name = name").rowcount == 2


@pytest.mark.parametrize("source", ["pg18", "duck"])
def test_the_filter_is_still_checked_beside_the_list(shop, source):
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="row filter"):
        shop.session("ana", source).execute("INSERT INTO customer (id, name, country) VALUES (7, 'N', 'FR')")


@pytest.mark.parametrize("source", ["pg18", "duck"])
def test_a_hashed_copy_counts(shop, source):
    refusal(shop.session("hal", source), "CREATE TABLE hashed AS SELECT email FROM contract")


@pytest.mark.parametrize("source", ["pg18", "duck"])
def test_copy_is_refused_for_one_row_among_many(shop, source):
    eng, rows = shop.session("eng", source), "".join(f"someone{number}@example.org\n" for number in range(45_000))

    def copy(text):
        with eng.cursor() as cursor:
            with cursor.copy("COPY signup (email) FROM STDIN") as stream:
                stream.write(text)
            return cursor.rowcount

    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="erased"):
        copy(f"{EMAIL}\n{rows}")
    with eng.transaction(force_rollback=True):
        assert copy("new@example.org\n") == 1
    assert eng.execute("SELECT count(*) FROM signup").fetchone() == (2,)


def test_a_load_is_sifted_while_the_server_has_the_file(shop):
    eng = shop.session("eng", "duck")
    assert eng.execute("INSERT INTO ticket VALUES (1, 1, 'first')").rowcount == 1
    assert load(shop, "duck.main.ticket", "id,raised_by\n2,60\n3,1\n")["suppressed"] == 1
    assert eng.execute("DELETE FROM ticket").rowcount == 2


def test_values_that_are_spelled_out_never_reach_the_files(shop, postgres18):
    eng = shop.session("eng", "pg18")
    eng.execute("CREATE TABLE signup_clean (customer_id int, email text)")
    refusal(eng, f"INSERT INTO signup_clean VALUES (NULL, '{EMAIL}')")
    refusal(eng, "INSERT INTO signup_clean VALUES (%b::integer, %s)", 60, "other@example.org")
    with (
        pytest.raises(psycopg.errors.InsufficientPrivilege),
        eng.cursor().copy("COPY signup_clean FROM STDIN") as stream,
    ):
        stream.write_row((None, EMAIL))
    with postgres18.connect("suppressed_writes") as directly:
        assert directly.execute("SELECT pg_relation_size('signup_clean')").fetchone() == (0,)


@pytest.mark.parametrize("source", LAKES)
def test_a_lake_takes_everybody_else_and_keeps_no_file_of_a_refusal(shop, source):
    eng = shop.session("eng", source)
    refusal(eng, "INSERT INTO main.signup VALUES (2, 'bo@example.org'), (NULL, %s)", EMAIL)
    refusal(eng, "INSERT INTO main.signup SELECT NULL, upper(%s)", EMAIL)
    refusal(eng, "CREATE TABLE main.signup_new AS SELECT CAST(%s AS text) AS email", EMAIL)
    assert eng.execute("INSERT INTO main.signup VALUES (3, 'cy@example.org')").rowcount == 1
    assert eng.execute("INSERT INTO main.signup VALUES (4, 'di@example.org') RETURNING customer_id").fetchall() == [
        (4,)
    ]
    assert eng.execute("CREATE TABLE main.signup_new AS SELECT email FROM main.signup").rowcount == 3
    assert eng.execute("CREATE TABLE main.model AS SELECT * FROM main.invoice").rowcount == 2
    assert not holds_mark(shop.folder)


@pytest.mark.parametrize("source", ["pg18", "duck"])
def test_a_change_of_the_list_counts_at_the_next_statement_and_at_an_open_transactions_commit(shop, source):
    eng, email = shop.session("eng", source), f"late@{source}.example.org"
    insert = "INSERT INTO signup (email) VALUES (lower(%s))"
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="erased"), eng.transaction():
        eng.execute(insert, [email], prepare=True)
        suppress(shop, f"late-{source}", None, email, None)
    refusal(eng, insert, email, prepare=True)
    assert govern(shop, "readmit", "customer", f"pii.email={email}")[0] == 0
    with eng.transaction():
        eng.execute(insert, [email], prepare=True)
        suppress(shop, f"other-{source}", None, "other@example.net", None)
    assert eng.execute("DELETE FROM signup WHERE email = %s", [email]).rowcount == 1


def test_the_first_erasure_reaches_a_running_server_whose_state_is_in_postgresql(tmp_path, postgres18):
    sources = sources_in(tmp_path / "data", {"pg18": postgres18}, "suppressed_first")
    postgres18.create("suppressed_state").close()
    project = Project(tmp_path / "project", sources, POLICY)
    config = project.folder / "govern.yaml"
    config.write_text(f'{config.read_text()[:-1]}, "state": "{postgres18.url("suppressed_state")}"}}')
    insert = f"INSERT INTO signup (email) VALUES ('{EMAIL}')"
    with project.serving("eng"), ExitStack() as stack:
        first, second = (stack.enter_context(project.connect("eng", "pg18", autocommit=False)) for _ in range(2))
        first.execute(insert)
        second.execute("INSERT INTO import VALUES (1, 'names nobody')")
        suppress(project)
        with pytest.raises(psycopg.errors.SerializationFailure, match="erased while"):
            first.commit()
        second.commit()
        refusal(first, insert)


def test_no_cursor_holds_a_subjects_rows_past_the_erasure(tmp_path, postgres18, monkeypatch):
    sources = sources_in(tmp_path / "data", {"pg18": postgres18}, "suppressed_held")
    project = Project(tmp_path / "project", sources, POLICY)
    declare, apply_plans = "DECLARE {} CURSOR WITH HOLD FOR SELECT email FROM signup".format, erasing.apply_plans
    with project.serving("eng"), project.connect("eng", "pg18") as eng:
        eng.execute(declare("before"))
        monkeypatch.setattr(
            erasing, "apply_plans", lambda *given: eng.execute(declare("during")) and apply_plans(*given)
        )
        assert govern(project, "erase", "customer", "id.customer=1")[0] == 0
        eng.execute(declare("after"))
        for cursor in ("before", "during"):
            with pytest.raises(psycopg.errors.SerializationFailure, match="erased"):
                eng.execute(f"FETCH ALL {cursor}")
        assert eng.execute("FETCH ALL after").fetchall() == [("bo@example.org",)]
