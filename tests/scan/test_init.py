"""`govern init`: one command gives a project that is private, usable and proven so."""

import os
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from govern.policy import load_policies
from govern.policy.erasing import ROLES
from tests.servers import running_postgres

SHOP = """
    CREATE TABLE customer (id INT PRIMARY KEY, name TEXT, email TEXT, born DATE, country TEXT, password TEXT);
    INSERT INTO customer VALUES (1, 'Ann Berg', 'ann@example.com', '1990-05-06', 'DE', 'hunter2');
    CREATE TABLE product (id INT, name TEXT); INSERT INTO product VALUES (1, 'Mug');
    CREATE TABLE orders (id INT, customer_id INT, data JSON);
    INSERT INTO orders VALUES (1, 1, '{"phone": "+44 7700 900123", "n": 1}')"""


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows(govern, sql, *caller):
    return govern("query", "--as", *(caller or ["analyst"]), sql, "--format", "json").json["rows"]


def assert_sound(govern):
    report = govern("check", "--format", "json").json
    assert (report["mistakes"], report["unread_sources"]) == ([], {})
    assert {each["code"] for each in report["warnings"]} <= {"no-owner", "no-subject-path", "unclassified-column"}
    done = govern("test")
    assert done.code == 0 and " 0 failed" in done.out, done.out


def test_a_sale_is_the_customers_whoever_made_it(govern, shop, tmp_path):
    shop(f"""{SHOP}; CREATE TABLE staff AS SELECT 1 AS id, 'bob@example.com' AS email;
        CREATE TABLE sale AS SELECT 1 AS customer_id, 1 AS staff_id""")
    govern("init", "shop.duckdb")
    written = (tmp_path / "policies" / "tables.yaml").read_text()
    assert "customer_id: [id.customer]\n      staff_id: []" in written and "id: [id.staff]" in written


def test_the_project_is_private_and_usable(govern, shop, tmp_path):
    shop(SHOP)
    assert "govern test" in govern("init", "shop.duckdb").out
    written = b"".join(files(tmp_path / "policies").values())
    assert not any(value in written for value in (b"Ann", b"ann@", b"1990", b"hunter2", b"7700"))
    assert b"customer_id: [id.customer]" in written and ".govern" in (tmp_path / ".gitignore").read_text()
    assert_sound(govern)
    assert "No file was changed" in govern("scan", "--write").out
    shop("ALTER TABLE customer ADD fresh TEXT DEFAULT 'x'; CREATE TABLE later AS SELECT 1 AS a")
    [[key, name, email, *rest]] = rows(govern, "SELECT * FROM customer")
    assert (key, name, len(email), rest) == (1, None, 64, ["1990-01-01", "DE", None, None])
    assert rows(govern, "SELECT name, data FROM product, orders") == [["Mug", {"phone": None, "n": 1}]]
    steward = "steward", "--purpose", "privacy-request"
    assert rows(govern, "SELECT email, password FROM customer", *steward) == [["ann@example.com", None]]
    assert govern("query", "--as", "analyst", "SELECT a FROM later").code == 5


@pytest.mark.parametrize(
    ("file", "old", "new", "failing"),
    [
        ("masks", "unclassified: {mask: nullify}", "", "new columns are private"),
        ("masks", "mask: hash", "mask: clear", "analysts see nothing personal in main.customer"),
        ("tables", "name: [pii.name]", "name: []", "analysts see nothing personal in main.customer"),
        ("people", "groups: []", "groups: [staff]", "strangers cannot read main.customer"),
    ],
)
def test_its_tests_notice_a_loosened_policy(govern, shop, tmp_path, file, old, new, failing):
    shop(SHOP)
    govern("init", "shop.duckdb")
    path = tmp_path / "policies" / f"{file}.yaml"
    path.write_text(path.read_text().replace(old, new))
    assert failing in [test["name"] for test in govern("test", "--format", "json").json["tests"] if not test["passed"]]


def test_it_says_how_the_console_gets_its_first_user(govern, shop, tmp_path):
    shop(SHOP)
    assert "govern passwd steward" in govern("init", "shop.duckdb").out
    policies = load_policies(tmp_path / "policies", tmp_path)
    for role in ROLES:
        holders = [user for user in policies.users if policies.has_role(policies.caller(user), role, date.min)]
        assert holders == ["steward"], role


def test_doubtful_columns_are_left_for_review(govern, shop):
    shop("""CREATE TABLE orders AS SELECT 'a1' AS order_id, 'paid' AS status, 5 AS total, 'for my ill aunt' AS why,
                '{"k": "v"}'::JSON AS extra, 'x'::BLOB AS scan;
            CREATE TABLE product AS SELECT 'Mug' AS name, 'red' AS finish""")
    left = govern("init", "shop.duckdb", "--format", "json").json["left_for_review"]
    assert left == ["main.orders.why", "main.orders.extra", "main.orders.scan"]
    assert rows(govern, "SELECT * FROM orders, product") == [["a1", "paid", 5, None, None, None, "Mug", "red"]]
    assert_sound(govern)


def test_reading_values_is_audited(govern, shop):
    shop(SHOP)
    for command in (["init", "shop.duckdb"], ["scan"], ["scan", "--no-values"]):
        assert govern(*command).code == 0
    log = govern("audit", "--format", "json").out
    assert log.count('"SCAN"') == 2 and "shop.main.customer" in log and "ann@" not in log
    assert govern("audit", "verify").code == 0


def test_an_empty_database(govern, shop):
    shop("")
    assert govern("init", "shop.duckdb", "--format", "json").json["tables"] == 0
    assert_sound(govern)


def test_odd_names(govern, postgres18):
    with postgres18.create("Odd.ö") as database:
        database.execute("""
            CREATE SCHEMA "a.b";
            CREATE TABLE "a.b"."x""y: #z" ("NO" int, "*" text, "e*" text, "Straße" text,
                "<<" int, "a\nb" text, " " int);
            INSERT INTO "a.b"."x""y: #z" VALUES (1, 'ann@example.com', 'x', 'x', 1, 'ann@example.com', 2);
            CREATE TABLE twins ("C" text, c int, d int); INSERT INTO twins VALUES ('ann@example.com', 1, 2);
            CREATE TABLE "T" (email text, n int); INSERT INTO "T" VALUES ('ann@example.com', 1);
            CREATE TABLE t (n int); CREATE TABLE "t*" (email text); CREATE TABLE nothing ();
            CREATE TABLE switches AS SELECT 'Y' AS email FROM generate_series(1, 9)""")
    assert govern("init", postgres18.url("Odd.%C3%B6"), "--format", "json").json["source"] == "odd_o"
    assert_sound(govern)
    assert rows(govern, 'SELECT "NO", "*", "Straße", " " FROM "a.b"."x""y: #z"') == [[1, None, None, 2]]
    assert rows(govern, 'SELECT * FROM twins, "T" LEFT JOIN t USING (n)') == [[None, None, 2, 1, None]]
    assert rows(govern, "SELECT count(email) FROM switches") == [[0]]
    assert govern("query", "--as", "analyst", 'SELECT * FROM "t*"').code == 5


def test_a_password_is_in_no_file_and_no_output(govern, tmp_path, tmp_path_factory, monkeypatch):
    with running_postgres(18, tmp_path_factory.mktemp("pg"), hba="host all all 127.0.0.1/32 scram-sha-256\n") as server:
        with server.create("crm") as database:
            database.execute(f"{SHOP}; CREATE ROLE app LOGIN PASSWORD 'tops@cret'; GRANT SELECT ON customer TO app")
        wrong = govern("init", server.url("crm", "app:topsy"))
        assert wrong.code == 1 and "topsy" not in wrong.err and not files(tmp_path)
        done = govern("init", server.url("crm", "app:tops%40cret"))
        govern("init", f"{server.url('crm', 'app')}?password=tops%40cret", "--project", "second")
        assert "export CRM_PASSWORD=" in done.out and "crm.public.product" in done.err
        assert b"tops" not in b"".join([*files(tmp_path).values(), (done.out + done.err).encode()])
        assert "CRM_PASSWORD" not in os.environ
        monkeypatch.setenv("CRM_PASSWORD", "tops%40cret")
        assert_sound(govern)
        assert govern("test", "--project", "second").code == 0


def test_a_folder_of_parquet(govern, tmp_path, monkeypatch):
    (tmp_path / "archive/cold/people").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1], "c": ["ann@example.com"]}), tmp_path / "archive/cold/people/1.parquet")
    assert govern("init", "archive", "--project", "new/project").code == 0
    monkeypatch.chdir("new/project")
    assert_sound(govern)
    assert rows(govern, "SELECT id, c LIKE '%@%' FROM cold.people") == [[1, False]]


@pytest.mark.parametrize("taken", ["govern.yaml", "policies/mine.yaml"])
def test_nothing_is_overwritten(govern, shop, tmp_path, taken):
    shop(SHOP)
    (tmp_path / "policies").mkdir()
    (tmp_path / taken).write_text("mine")
    before, done = files(tmp_path), govern("init", "shop.duckdb")
    assert done.code == 1 and "exists already" in done.err and files(tmp_path) == before


@pytest.mark.parametrize(("location", "code"), [("missing", 1), ("junk", 1), (".", 1), ("mysql://a:tops@h/d", 2)])
def test_a_bad_location_leaves_nothing(govern, tmp_path, location, code):
    (tmp_path / "junk").write_text("not a database")
    done = govern("init", location, "--project", "new")
    assert done.code == code and "tops" not in done.err
    assert [path.name for path in tmp_path.iterdir()] == ["junk"]


def test_a_failed_write_leaves_nothing(govern, shop, tmp_path, monkeypatch):
    shop(SHOP)
    real_open = Path.open

    def full_disk(path, mode="r", *arguments, **options):
        if (path.name, mode) == ("govern.yaml", "x"):
            raise OSError(28, "No space left on device")
        return real_open(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", full_disk)
    assert govern("init", "shop.duckdb", "--project", "new/project").code == 1
    assert not (tmp_path / "new").exists()


def test_a_folder_of_delta_tables(govern, tmp_path):
    path = tmp_path / "events/raw/people"
    write_deltalake(path, pa.table({"id": [1, 2], "c": ["ann@example.com"] * 2, "s": [{"ip": "192.0.2.1"}] * 2}))
    DeltaTable(path).delete("id = 2")
    assert govern("init", "events").code == 0
    assert_sound(govern)
    assert rows(govern, "SELECT id, c LIKE '%@%', s.ip FROM raw.people") == [[1, False, None]]
