"""Requests and retention in sources that Trino runs, from the command to the receipt."""

import hashlib
import json

import pyarrow as pa
import pytest

from govern.erasure.stores.lake.reading import Reader
from proxy.engines.trino.client import Client, Unreachable
from tests.erasure.requests.shop import counts
from tests.erasure.stores.residue import places_of
from tests.projects import Project

MARK, PEOPLE = "aaqzxk", 5000
EMAIL = f"{MARK}@example.org"
POLICY = """
tags: {data: A, finance: A, summary: A, zone: A, id.customer: A, pii: A, pii.email: A, time: A, time.lead: A}
users: {fay: {}}
grants: {data: [{allow: [select], for: {user: fay}}]}
subjects: {customer: {table: lake.main.customer, key: id.customer, identifiers: [pii.email]}}
erasure: {finance: {action: anonymize, reason: Tax law}, summary: {action: rebuild}}
retention: {time: {keep: 30d}, time.lead: {keep: 30d, action: anonymize}}
protection: {zone: {pii.email: token}}
tables:
  "*.*.*": {tags: [data], columns: {"*": [], id: [id.customer], email: [pii.email], street: [pii], seen: [time]}}
  lake.main.invoice: {tags: [finance], columns: {profile: {tags: [], fields: {mail: [pii.email]}}}}
  lake.main.vaulted: {tags: [zone]}
  lake.main.click: {columns: {paid: [time]}}
  lake.main.lead: {columns: {day: [time.lead]}}
  lake.main.hashed: {derived: SELECT to_hex(sha256(to_utf8(upper(email)))) AS digest FROM lake.main.customer}
  lake.main.roll:
    tags: [summary]
    derived: SELECT min(email) AS first, count_if(id > 0) AS n FROM lake.main.customer
"""
JSON = "--format", "json"
EVERYONE = f"(SELECT id, IF(id = 7, '{EMAIL}', 'p' || CAST(id AS varchar) || '@x.org') AS email"
EVERYONE += f" FROM UNNEST(sequence(1, {PEOPLE})) AS t(id))"


@pytest.fixture
def no_embedded_reading(monkeypatch):
    def refuse():
        monkeypatch.setattr(Reader, "viewing", lambda *_, **__: pytest.fail("Govern read a table's files itself"))

    return refuse


def test_an_erasure_leaves_no_residue_and_no_table_passes_through_govern(
    warehouse, govern, traffic, no_embedded_reading
):
    warehouse.sql(
        f"CREATE TABLE customer AS SELECT * FROM {EVERYONE}",
        "CREATE TABLE invoice (id bigint, street varchar NOT NULL, total int, profile row(mail varchar, born date))",
        "INSERT INTO invoice SELECT id, email || ' Road', 5, ROW(email, DATE '1990-01-02') FROM customer",
        "CREATE TABLE hashed WITH (partitioning = ARRAY['digest']) "
        "AS SELECT to_hex(sha256(to_utf8(upper(email)))) AS digest FROM customer WHERE id BETWEEN 6 AND 8",
        "CREATE TABLE roll AS SELECT min(email) AS first, count(*) AS n FROM customer",
    )
    project = warehouse.project(warehouse.engined, POLICY)
    upload, receipt = project.folder.parent / "upload.csv", project.folder.parent / "receipt.json"
    upload.write_text(f"id,email\n7,{EMAIL}\n" + "".join(f"{at},p{at}@x.org\n" for at in range(8, 1000)))
    assert govern(project, "load", "lake.main.vaulted", upload).code == 0
    before = {name: set(warehouse.lake.rows(f"main.{name}")) for name in ("customer", "vaulted", "hashed")}
    assert {place.rpartition(".")[2] for place in warehouse.residue(MARK)} >= {"parquet", "avro"}
    assert list(warehouse.folder.rglob("*.stats"))
    no_embedded_reading()
    traffic.rows.clear()

    done = govern(project, "erase", "customer", f"pii.email={EMAIL}", "--purge", "--receipt", receipt, *JSON).json
    assert (done["status"], done["obstacles"]) == ("completed", [])
    deleted = {(f"lake.main.{name}", "delete"): 1 for name in before}
    assert counts(done) == deleted | {("lake.main.invoice", "anonymize"): 1}

    assert warehouse.residue(MARK) == places_of(MARK, project.folder) == list(warehouse.folder.rglob("*.stats")) == []
    assert warehouse.residue(hashlib.sha256(EMAIL.upper().encode()).hexdigest()[:16]) == []
    assert MARK not in traffic and "expire_snapshots" not in traffic and len(traffic.rows) < PEOPLE / 20
    for name, rows in before.items():
        after = set(warehouse.lake.rows(f"main.{name}"))
        assert after < rows and len(rows - after) == 1
    assert warehouse.sql("SELECT * FROM invoice WHERE street NOT LIKE 'p%'") == [(7, "[erased]", 5, None)]
    assert warehouse.lake.rows("main.roll") == [("p1000@x.org", PEOPLE - 1)]
    statement = json.loads(receipt.read_text())["statement"]
    assert all(each["purged"] for each in statement["tables"]) and "query history" in str(statement["out_of_reach"])


def test_retention_is_counted_and_carried_out_by_trino(warehouse, govern, traffic, no_embedded_reading):
    old = "TIMESTAMP '2001-01-01 00:00:00' + id * INTERVAL '1' SECOND"
    warehouse.sql(
        f"CREATE TABLE click AS SELECT email, {old} AS seen, IF(id > 6, {old}, now()) AS paid FROM {EVERYONE}",
        f"CREATE TABLE lead AS SELECT email, IF(id > 6, DATE '2001-01-01', current_date) AS day FROM {EVERYONE}",
    )
    no_embedded_reading()
    done = govern(warehouse.project(warehouse.engined, POLICY), "retain", "--purge", *JSON).json
    assert done["status"] == "completed"
    assert counts(done) == {("lake.main.click", "delete"): PEOPLE - 6, ("lake.main.lead", "anonymize"): PEOPLE - 6}
    assert warehouse.residue(MARK) == [] and len(traffic.rows) < 100
    assert warehouse.sql("SELECT (SELECT count(*) FROM click), count(*), count(email) FROM lead") == [(6, PEOPLE, 6)]


def test_a_bare_source_erases_and_says_what_it_could_not_purge(warehouse, govern):
    rows = f"(VALUES (7, '{EMAIL}'), (8, 'bo@x.org')) AS t(id, email)"
    warehouse.sql(
        f"CREATE TABLE customer AS SELECT * FROM {rows}",
        f"CREATE TABLE signup WITH (partitioning = ARRAY['email']) AS SELECT email FROM {rows}",
    )
    project = warehouse.project(warehouse.bare, POLICY)
    receipt, upload = project.folder.parent / "receipt.json", project.folder.parent / "upload.csv"
    done = govern(project, "erase", "customer", "id.customer=7", "--purge", "--receipt", receipt, *JSON).json
    assert [each["table"] for each in done["tables"] if each["state"] == "purged"] == ["lake.main.customer"]
    statement = json.loads(receipt.read_text())["statement"]
    purged = {each["table"]: each["purged"] for each in statement["tables"]}
    assert purged == {"lake.main.customer": True, "lake.main.signup": False}
    [gap] = statement["not_reached"]
    assert gap["place"] == "lake.main.signup" and "empty folder" in gap["reason"]
    assert "NOT reached" in statement["summary"] and "The files were purged" not in statement["summary"]
    assert [place.rpartition("/")[2] for place in warehouse.residue(MARK)] == [f"email={MARK}%40example.org"]
    assert warehouse.sql("SELECT email FROM customer UNION ALL SELECT email FROM signup") == [("bo@x.org",)] * 2

    upload.write_text("email\ncy@x.org\n")
    refused = govern(project, "load", "lake.main.signup", upload)
    assert refused.code == 1 and "nothing was written" in refused.err


def test_a_materialized_view_is_a_copy_and_a_minimum_retention_stands(
    trino, metastore_catalog, govern, traffic, tmp_path
):
    for statement in (
        "CREATE SCHEMA main",
        f"CREATE TABLE customer AS SELECT * FROM (VALUES (7, '{EMAIL}'), (8, 'bo@x.org')) AS t(id, email)",
        "CREATE MATERIALIZED VIEW mailing AS SELECT email AS address FROM customer",
        "REFRESH MATERIALIZED VIEW mailing",
    ):
        trino.sql(statement, metastore_catalog, "main")
    policy = POLICY + "  lake.main.mailing: {tags: [summary]}"
    project = Project(tmp_path / "project", {"lake": trino.source(metastore_catalog)}, policy)
    done = govern(project, "erase", "customer", "id.customer=7", "--purge", *JSON).json
    assert done["status"] == "deleted" and "expire_snapshots.min-retention" in done["obstacles"][0]
    assert "optimize" not in traffic
    stored = 'SELECT * FROM "mailing$materialized_view_storage"'
    assert trino.sql(stored, metastore_catalog, "main") == [("bo@x.org",)]


def test_a_delete_whose_answer_is_lost_resumes_and_nobody_comes_back(warehouse, govern, monkeypatch):
    warehouse.lake.create(pa.table({"id": [7, 8], "email": [EMAIL, "bo@x.org"]}), "main.customer")
    project = warehouse.project(warehouse.engined, POLICY)
    erase, execute = ("erase", "customer", "id.customer=7", *JSON), Client.execute

    def lose_the_answer(*arguments, **options):
        execute(*arguments, **options)
        raise Unreachable("Trino cannot be reached")

    with monkeypatch.context() as patches:
        patches.setattr(Client, "execute", lose_the_answer)
        first = govern(project, *erase).json
    assert first["status"] == "running" and "cannot be reached" in first["obstacles"][0]
    done = govern(project, *erase).json
    assert (done["id"], done["status"], counts(done)) == (first["id"], "deleted", {("lake.main.customer", "delete"): 1})
    assert warehouse.lake.table("main.customer").current_snapshot().summary["total-position-deletes"] == "1"
    (upload := project.folder.parent / "upload.csv").write_text(f"id,email\n7,{EMAIL.upper()}\n9,cy@x.org\n")
    assert govern(project, "load", "lake.main.customer", upload).code == 0
    query = "query", "--as", "fay", "SELECT id FROM customer ORDER BY 1", *JSON
    assert govern(warehouse.project(warehouse.embedded, POLICY), *query).json["rows"] == [[8], [9]]

    warehouse.lake.append("main.customer", pa.table({"id": [7], "email": [EMAIL]}))
    assert govern(project, "erase", "--recheck").code == 0
    assert warehouse.lake.rows("main.customer") == [(8, "bo@x.org"), (9, "cy@x.org")]


def test_a_scan_reads_values_of_every_shape(warehouse, govern):
    inner = (
        "CAST(ROW(email, now(), X'00', uuid()) AS row(x varchar, y timestamp(6) with time zone, z varbinary, u uuid))"
    )
    cells = f"email AS a, ARRAY[email] AS b, {inner} AS c, MAP(ARRAY[1], ARRAY[{inner}]) AS d, X'00' AS e, id AS f"
    warehouse.sql(f"CREATE TABLE things AS SELECT {cells} FROM {EVERYONE} WHERE id < 50")
    found = govern(warehouse.project(warehouse.bare), "scan", *JSON).json["columns"]
    assert {each["column"][0] for each in found if each["tag"] == "pii.email"} == set("abcd")
