"""A bank in which every hidden name and value has `secret` in it, on both versions of PostgreSQL and on DuckDB."""

import secrets
import subprocess

import duckdb

from tests.projects import Project

SOURCES = ("pg15", "pg18", "duckdb")
TABLES = """
CREATE TYPE standing AS ENUM ('good', 'poor');
CREATE TYPE secret_grade AS ENUM ('secret-a', 'secret-b');
CREATE TABLE branch (id int PRIMARY KEY, code varchar(8) NOT NULL UNIQUE, floors int DEFAULT 1 CHECK (floors > 0));
CREATE TABLE secret_staff (id int PRIMARY KEY, secret_pay int, branch int REFERENCES branch (id));
CREATE TABLE client (
    id int PRIMARY KEY, secret_note text UNIQUE, name varchar(12) NOT NULL UNIQUE, email varchar(30) NOT NULL UNIQUE,
    born date NOT NULL DEFAULT '1999-09-09', country text DEFAULT 'secret-default' CHECK (country <> 'secret-check'),
    secret_grade secret_grade, standing standing, branch int REFERENCES branch (id),
    adviser int REFERENCES secret_staff (id), CHECK (length(secret_note) > id - id));
CREATE TABLE account (
    client int REFERENCES client (id), number int, balance numeric(12, 2), marks int[], PRIMARY KEY (client, number));
CREATE INDEX account_by_balance ON account (balance, number);
CREATE INDEX client_by_secret ON client (secret_note, id);
CREATE INDEX client_by_sign ON client ((country || 'secret-index'));
CREATE VIEW offices AS SELECT id, code FROM branch;
CREATE VIEW notes AS SELECT id, secret_note FROM client;
CREATE VIEW others AS SELECT id FROM branch WHERE code <> 'secret-view';
CREATE VIEW secret_wages AS SELECT secret_pay FROM secret_staff;
CREATE SCHEMA secret_schema;
CREATE TABLE secret_schema.branch (secret_id int);
CREATE SCHEMA archive;
CREATE TABLE archive."Old Loan" ("Id" int PRIMARY KEY, "order" text);
COMMENT ON TABLE client IS 'Who banks here';
COMMENT ON COLUMN client.email IS 'Where to write';
COMMENT ON COLUMN client.secret_note IS 'secret-comment';
COMMENT ON TABLE secret_staff IS 'secret-comment';
INSERT INTO branch VALUES (1, 'north', 2);
INSERT INTO secret_staff VALUES (1, 5000, 1);
INSERT INTO client VALUES
    (1, 'secret-1', 'secret-ada', 'secret-1@a.de', '1980-01-02', 'Germany', 'secret-a', 'good', 1, 1),
    (2, 'secret-2', 'secret-bo', 'secret-2@a.de', '1981-01-02', 'Germany', 'secret-b', 'poor', 1, 1),
    (3, 'secret-3', 'secret-cy', 'secret-3@a.no', '1982-01-02', 'secret-land', 'secret-b', 'poor', 1, 1);
INSERT INTO account VALUES (1, 1, 10.50, ARRAY[1, 2]), (3, 1, 20, NULL);
"""
ON_POSTGRES = """
CREATE DOMAIN secret_text AS text CHECK (VALUE <> 'secret-domain');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE archive.place AS (street text, number positive);
CREATE FUNCTION secret_sum(x int DEFAULT 7) RETURNS bigint IMMUTABLE RETURN x;
CREATE SEQUENCE secret_counter;
CREATE TABLE event (
    id serial, kind text, at archive.place, size positive, twice int GENERATED ALWAYS AS (id + id) STORED,
    secret_note secret_text, scored bigint DEFAULT secret_sum()) PARTITION BY LIST (kind);
CREATE TABLE event_one PARTITION OF event FOR VALUES IN ('one', 'secret-bound');
INSERT INTO event (kind, at, size) VALUES ('one', ('High St', 3), 4);
CREATE VIEW archive.ones AS SELECT id FROM event_one;
CREATE TABLE archive.paper AS SELECT 1 AS id;
CREATE TABLE archive.deed () INHERITS (archive.paper);
INSERT INTO archive.deed VALUES (2);
CREATE VIEW archive.papers AS SELECT id FROM archive.paper;
CREATE DOMAIN secret_ranking AS secret_grade;
CREATE INDEX client_partly ON client (id) WHERE country = 'secret-partial';
CREATE INDEX branch_lower ON branch (lower(code));
CREATE MATERIALIZED VIEW totals AS SELECT client, sum(balance) FROM account GROUP BY client;
CREATE POLICY secret_policy ON client USING (country <> 'secret-policy');
CREATE STATISTICS secret_statistics ON id, country FROM client;
CREATE TRIGGER secret_trigger BEFORE UPDATE ON branch
    FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE RULE secret_rule AS ON DELETE TO account DO ALSO DELETE FROM secret_staff;
CREATE ROLE {role};
GRANT SELECT ON client TO {role};
ALTER TABLE secret_staff OWNER TO {role};
ALTER TABLE account OWNER TO {role};
ALTER TABLE client ADD secret_later text DEFAULT 'secret-missing';
ANALYZE;
"""
ON_DUCKDB = """
CREATE MACRO secret_sum(x) AS x;
CREATE TYPE secret_ranking AS STRUCT(standing standing, grade secret_grade);
CREATE TABLE kinds (
    a boolean, b tinyint, c utinyint, d smallint, e usmallint, f uinteger, g bigint, h ubigint, i hugeint, j uhugeint,
    k bignum, l float, m double, n decimal(7, 3), o json, p blob, q bit, r uuid, s date, t time, u time_ns, v timetz,
    w timestamp_s, x timestamp_ns, y timestamptz, z interval, aa text[], ab int[3], ac int[][], ad struct(x int),
    ae map(text, int), af union(x int), ag standing[], ah decimal(5, 1)[], ai json[], aj struct(x int)[], ak uuid[]);
"""
OPEN = {"tags": ["open"], "columns": {"*": []}}
DENIED = {name: ["denied"] for name in ("secret_note", "secret_grade", "secret_later")}
CLIENT = {"name": ["redacted"], "email": ["hashed"], "born": ["nulled"], "country": ["country"]}


def policy():
    homes = [f"{source}.{'main' if source == 'duckdb' else 'public'}" for source in SOURCES]
    tables = {f"{home}.{name}": OPEN for home in homes for name in ("branch", "account")}
    tables |= {"*.archive.*": OPEN, "duckdb.main.kinds": OPEN}
    for home in homes:
        denied = {name: tags for name, tags in DENIED.items() if name != "secret_later" or "pg" in home}
        tables[f"{home}.client"] = {"tags": ["open"], "columns": {"*": [], **denied, **CLIENT}}
    tables["pg*.public.event"] = {"tags": ["open"], "columns": {"*": [], "secret_note": ["denied"]}}
    masks = {"denied": "deny", "redacted": "redact", "hashed": "hash", "nulled": "nullify"}
    return {
        "tags": dict.fromkeys([*masks, "open", "country"], ""),
        "tables": tables,
        "users": {"ana": {"groups": ["staff"]}, "out": {}},
        "grants": {"open": [{"allow": ["select", "create"], "for": {"groups": "staff"}}]},
        "masks": {tag: {"mask": mask} for tag, mask in masks.items()},
        "filters": {"country": {"where": ":column = 'Germany'"}},
    }


class Bank(Project):
    def __init__(self, folder, servers):
        self.servers, self.database = servers, f"secret_{secrets.token_hex(6)}"
        sources = {name: {"type": "postgres", "url": server.url(self.database)} for name, server in servers.items()}
        super().__init__(folder, sources | {"duckdb": {"type": "duckdb", "path": "bank.duckdb"}}, policy())
        for server in servers.values():
            with server.create(self.database) as owner:
                owner.execute(TABLES + ON_POSTGRES.format(role=self.database))
        with duckdb.connect(folder / "bank.duckdb") as file:
            file.execute(TABLES + ON_DUCKDB)

    def program(self, source, name, *arguments, stdin=""):
        """Runs psql or pg_dump as ana, and gives what it printed."""
        command = [self.servers.get(source, self.servers["pg18"]).bin / name, *arguments, self.url("ana", source)]
        done = subprocess.run(command, input=stdin, env={"PGCLIENTENCODING": "UTF8"}, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout
