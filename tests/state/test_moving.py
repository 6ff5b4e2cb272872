"""`govern state migrate`."""

import random
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import insert

from govern.arrow import open_vault
from govern.config import load_config
from govern.state import moving, open_database, open_state
from govern.state.moving import copying
from govern.state.moving.original import Original
from govern.state.schema import metadata, state_facts
from tests.replicas.replica import CRM, Replica, email
from tests.state.projects import new_database
from vault.store import Store
from vault.store import schema as vault_schema


@pytest.fixture
def project(postgres18, tmp_path):
    return Replica(tmp_path / "project", new_database(postgres18))


@pytest.fixture
def target(postgres18):
    return new_database(postgres18)


@pytest.fixture
def used(project):
    """With a key, an audit record and a token."""
    with open_vault(project.folder, "fay") as vault:
        project.tokens = vault.tokenize([email(1)], "pii.email")
    return project


def revealed(project):
    with open_vault(project.folder, "fay") as vault:
        return vault.detokenize(project.tokens, "pii.email").texts


def in_sqlite(path):
    with closing(sqlite3.connect(path)) as file:
        names = file.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name: set(file.execute(f"SELECT * FROM {name}")) for (name,) in names}


def test_every_row_of_every_table_arrives(project, postgres, monkeypatch):
    monkeypatch.setattr(copying, "_BATCH_BYTES", 200)
    monkeypatch.setattr(copying, "_BATCH_ROWS", 3)
    config, chance, target = load_config(project.folder), random.Random(1), new_database(postgres)

    def cell(column, number):
        if column.nullable and not column.primary_key and chance.random() < 0.3:
            return None
        if column.type.python_type is int:
            return number + (chance.randrange(2**62) if "BIG" in str(column.type) else 0)
        return "".join(chance.choices("aZ '\"\\%\n\té日😀", k=9)) + str(number)

    with open_state(config) as state, closing(open_database(config, "vault.db")) as vault:
        Store(vault)
        for database, schema in ((state.database, metadata), (vault, vault_schema.metadata)):
            for table in schema.sorted_tables:
                with database.writing(table) as connection:
                    rows = [[cell(column, number) for column in table.columns] for number in range(10)]
                    connection.execute(insert(table).values(rows))
    before = in_sqlite(config.state / "state.db") | in_sqlite(config.state / "vault.db")
    monkeypatch.setattr(moving.State, "share_keys", lambda _: None)  # these rows hold no keys
    project.do("state", "migrate", target)
    with psycopg.connect(target) as moved:
        after = {name: set(moved.execute(f"SELECT * FROM {name}")) for name in before}
    assert before.pop(state_facts.name) < after.pop(state_facts.name)
    assert after == before and all(before.values())


def test_a_project_goes_on_where_it_left_off(project, target, tmp_path):
    project.configure(folder := "elsewhere")
    with psycopg.connect(project.source, autocommit=True) as crm:
        crm.execute(CRM)
    with open_vault(project.folder, "fay") as vault:
        project.tokens = vault.tokenize([email(1)], "pii.email")
    project.do("query", "--as", "fay", "CREATE TABLE copied AS SELECT id, email AS note FROM customer")
    project.do("erase", "customer", "id.customer=2", "--purge", "--receipt", receipt := tmp_path / "receipt.json")
    query = "query", "--as", "ana", "SELECT note FROM copied ORDER BY id"
    masked, key, head = project.do(*query), project.do("key"), project.do("audit", "verify")

    done = project.attempt("state", "migrate", target.replace("@", ":hunter2@"))
    assert (done.code, "--wipe" in done.out, "hunter2" in done.out + done.err) == (0, True, False)
    assert "has moved to PostgreSQL" in project.attempt(*query).err
    project.configure(target)
    other = Replica(tmp_path / "other", project.source, state=target)
    other.configure(target, root_key={"type": "file", "path": str(project.folder / ".govern/keys/root.key")})
    other.tokens = project.tokens
    assert project.do("audit", "verify", "--against", receipt) == head
    assert (other.do(*query), other.do("key"), revealed(other)) == (masked, key, [email(1)])
    back = other.attempt("query", "--as", "fay", f"INSERT INTO customer VALUES (2, '{email(2)}')")
    assert "somebody who was erased" in back.err

    def names_old_files(number):
        other.do("erase", "customer", f"id.customer={number}", "--receipt", path := tmp_path / f"{number}.json")
        return "SQLite files" in path.read_text()

    assert names_old_files(3)
    old, record = project.folder / folder, head["head"].partition(":")[2].encode()
    assert record in (old / "state.db").read_bytes()
    assert project.do("state", "migrate", "--from", old, "--wipe") == {"copied": False, "tables": {}, "wiped": True}
    assert not names_old_files(4) and revealed(project) == [email(1)]
    assert not list(old.glob("vault.db*")) and not any(record in path.read_bytes() for path in old.glob("state.db*"))
    project.configure(folder)
    assert "has moved to PostgreSQL" in project.attempt(*query).err


def test_the_target_may_be_named_in_the_configuration_first(used, target, tmp_path):
    assert used.attempt("state", "migrate").code == 2
    used.configure(target)
    assert "run `govern state migrate`" in used.attempt("apikey", "issue", "fay").err
    assert used.do("state", "migrate")["tables"]["vault_holdings"] == 1
    keyless, old = Replica(tmp_path / "keyless", used.source, state=target), used.folder / ".govern"
    assert "root.key is missing" in keyless.attempt("state", "migrate", "--from", old, "--wipe").err
    assert used.do("state", "migrate", "--wipe")["wiped"] and not list(old.glob("vault.db*"))
    assert revealed(used) == [email(1)]


@pytest.mark.parametrize("kept", ["named", "linked"])
def test_a_root_key_that_has_a_place_of_its_own_is_neither_copied_nor_wiped(project, target, kept):
    root = project.folder / "old/keys/root.key"
    settings = {"root_key": {"type": "file", "path": str(root)}} if kept == "named" else {}
    project.configure("old", **settings)
    with open_vault(project.folder, "fay") as vault:
        project.tokens = vault.tokenize([email(1)], "pii.email")
    if kept == "linked":
        root.symlink_to(root.rename(project.folder / "safe.key"))
    place = root.resolve()
    project.do("state", "migrate", target, "--wipe")
    project.configure(target, **settings)
    assert {path.resolve() for path in project.folder.rglob("root.key")} == {place}
    assert revealed(project) == [email(1)]


def test_it_refuses_and_changes_nothing(used, target, postgres18, tmp_path, monkeypatch):
    def refusal(url):
        done = used.attempt("state", "migrate", "--to", url)
        assert done.code and "hunter2" not in done.out + done.err
        return done.err

    with open_state(load_config(used.folder)):
        assert "is in use" in refusal(target)
    with psycopg.connect(used.source, autocommit=True) as crm:
        crm.execute(CRM)
        assert "not empty (see its table customer)" in refusal(used.source)
        assert crm.execute("SELECT to_regclass('govern_version')").fetchone() == (None,)
    Replica(tmp_path / "other", used.source, state=(taken := new_database(postgres18))).do("key")
    assert "not empty" in refusal(taken)
    assert "does not exist" in refusal(target.replace("@", ":hunter2@") + "x")
    assert "%40" in refusal(target.replace("@", ":a@hunter2@"))
    assert "postgresql://" in refusal("mysql://me:hunter2@localhost/state")
    with monkeypatch.context() as patch:
        patch.setattr(copying, "_stored", lambda *given, read=copying._stored: list(read(*given))[1:])
        assert "differs from the original" in refusal(target)
    with closing(sqlite3.connect(used.folder / ".govern" / "state.db")) as file:
        file.execute("CREATE TABLE added (note)")
    assert "not Govern's: added" in refusal(target)
    assert revealed(used) == [email(1)]


class Cut(BaseException):
    pass


def cut_after(owner, name, project, target):
    act = getattr(owner, name)

    def cutting(*arguments):
        act(*arguments)
        raise Cut

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Cut):
        patch.setattr(owner, name, cutting)
        project.attempt("state", "migrate", target)


# Really killed, so that the mark is left in SQLite's log, under an exclusive lock.
KILLED_ONCE_RETIRED = """
import signal, sys, govern.cli, govern.state.moving
govern.state.moving._arrive = lambda *_: signal.raise_signal(signal.SIGKILL)
govern.cli.main(sys.argv[1:])
"""


def test_cut_short_after_any_act_at_most_one_state_serves_and_a_rerun_loses_nothing(used, target, postgres18):
    issued = []

    def serving():
        for state in (target, ".govern"):
            used.configure(state)
            if used.attempt("apikey", "issue", "fay").code == 0:
                issued.append(state)
                yield state

    for act in (Original, "note"), (copying, "Store"), (moving, "copy"):
        cut_after(*act, used, target)
        assert list(serving()) == [".govern"]
    killed = subprocess.run([sys.executable, "-c", KILLED_ONCE_RETIRED, "state", "migrate", target], cwd=used.folder)
    assert (killed.returncode, list(serving())) == (-signal.SIGKILL, [])
    assert "would fork it" in used.attempt("state", "migrate", new_database(postgres18)).err
    cut_after(moving, "_arrive", used, target)
    assert list(serving()) == [target]
    used.do("state", "migrate", target)
    used.configure(target)
    assert len(used.do("apikey", "list")["keys"]) == len(issued)
    assert revealed(used) == [email(1)] and used.do("audit", "verify")["intact"]
