"""psql's commands, each version against its own server, and pg_dump."""

import subprocess

import pytest

from tests.server.shop import column


def listed(bank, source, command, place=1):
    return [line.split("|")[place] for line in bank.program(source, "psql", "-XAt", "-c", command).splitlines()]


def test_lists(bank, source):
    own = ["kinds"] if source == "duckdb" else ["event", "event_one"]
    assert listed(bank, source, r"\l", 0) == [source]
    assert listed(bank, source, r"\dn", 0) == ["archive", "main" if source == "duckdb" else "public"]
    assert listed(bank, source, r"\dt+") == ["account", "branch", "client", *own]
    assert listed(bank, source, r"\dv") == ["notes", "offices", "others"]
    assert listed(bank, source, r"\di a*")[0] == "account_by_balance"


def test_describing(bank, source):
    commands = (r"\d+ client", r"\d branch", r"\d+ offices", r"\d+ others", r"\d account_by_balance", r"\du", r"\dT")
    printed = " ".join(bank.program(source, "psql", "-X", stdin="\n".join(commands)).split())
    assert "secret" not in printed
    assert "id | integer | | not null |" in printed
    assert "born | date | | | |" in printed
    assert "Where to write" in printed
    assert "PRIMARY KEY, btree (id)" in printed
    assert "CHECK ((floors > 0))" in printed or "CHECK (floors > 0)" in printed
    assert 'Referenced by: TABLE "client" CONSTRAINT' in printed
    assert "FOREIGN KEY (branch) REFERENCES branch(id)" in printed
    assert "code FROM branch" in printed
    assert "the definition is withheld" in printed


@pytest.mark.parametrize("source", ["pg15", "pg18"])
def test_a_dump_restores_to_the_twin(bank, source, ana):
    dump, server = bank.program(source, "pg_dump", "--no-owner"), bank.servers[source]
    assert "secret" not in dump
    with server.create(f"{bank.database}_twin") as twin:
        restore = [server.bin / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", server.url(f"{bank.database}_twin")]
        done = subprocess.run(restore, input=dump, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        for table in ("branch", "client", "account", "event", "offices", "notes", "others", "totals", "archive.ones"):
            rows = f"SELECT * FROM {table} ORDER BY 1"
            assert twin.execute(rows).fetchall() == ana.execute(rows).fetchall() != []
        assert column(twin, "SELECT viewname FROM pg_views WHERE schemaname = 'public'") == ["offices"]
        keys = "SELECT conname FROM pg_constraint WHERE contype IN ('u', 'f') AND oid >= 16384 ORDER BY 1"
        assert twin.execute(keys).fetchall() == [("branch_code_key",), ("client_branch_fkey",), ("client_email_key",)]


@pytest.mark.parametrize("source", ["pg18"])
def test_a_dump_of_inserts_has_each_row_once(bank, source):
    dump = bank.program(source, "pg_dump", "--no-owner", "--inserts")
    tables = ("public.event", "public.others", "archive.paper", "archive.deed", "archive.papers")
    assert [dump.count(f"INSERT INTO {table} VALUES") for table in tables] == [1, 1, 1, 1, 2]
