"""After a shred, the store's files hold nothing of the subject; if they still do, the shred says so."""

import io
import subprocess

import psycopg
import pytest

from tests.vault.core.people import EMAIL, NAME, enrol, read, shred, tokenize
from tests.vault.core.sites import InPostgres, InSqlite, Site, facts_of, on_postgres, rows_of
from vault.backup import backup
from vault.errors import VaultError
from vault.rotation import rotate
from vault.store import backends

STILL_THERE = "the keys are deleted, but still in the store's files"


@pytest.fixture
def search(request, site):
    """Gives those of the texts that some file holds. By another process: to close a file drops SQLite's locks."""

    def search(texts):
        if isinstance(site.place, InSqlite):
            folder = site.place.folder
        else:
            server = request.getfixturevalue("own_postgres")
            with server.connect("postgres") as admin:
                admin.execute("CHECKPOINT")
            folder = server.data
        command = ["grep", "-raohsF", "--exclude-dir=pg_wal", "-f", "-", folder]
        done = subprocess.run(command, input="\n".join(texts), capture_output=True, text=True, env={"LC_ALL": "C"})
        return set(done.stdout.splitlines())

    return search


@pytest.fixture
def impatient(monkeypatch):
    """For a shred that is bound to be held up."""

    def shred_impatiently(vault, customer):
        with monkeypatch.context() as patch:
            patch.setattr(backends, "_PURGE_SECONDS", 0.3)
            shred(vault, customer)

    return shred_impatiently


def traces(rows):
    """The wrapped keys, the digests and the start of the sealed values, since a long one spans pages."""
    found = {text for _, _, subject, wrapped in rows["vault_keys"] for text in (subject, wrapped)}
    return found | {text for _, digest, _, _, _, sealed in rows["vault_holdings"] for text in (digest, sealed[:60])}


def paused_backup(vault, during):
    """Calls `during` once the backup has read its first keys."""

    class Paused(io.BytesIO):
        def write(self, line):
            if self.getvalue().count(b"\n") == 2:
                during()
            return super().write(line)

    backup(vault, file := Paused())
    return file.getvalue()


def test_no_file_holds_a_trace_of_the_shredded(site, vault, search):
    for start in range(0, 600, 100):  # pages split, and leave copies behind
        enrol(vault, range(start, start + 100))
    tokenize(vault, EMAIL, ["long" * 10_000, "guest@example.com"], [7, 7])
    tokenize(vault, EMAIL, ["guest@example.com"])
    if isinstance(site.place, InPostgres):
        with psycopg.connect(site.place.url, autocommit=True) as autovacuum:
            autovacuum.execute("ANALYZE vault_keys, vault_holdings")
    before = traces(rows_of(vault.store))
    assert search([*before, "Name 7", "guest@example.com"]) == before
    assert shred(vault, *range(0, 600, 7)).keys == 87
    after = traces(rows_of(vault.store))
    assert len(before - after) == 86 * 4 + 6
    assert search(before) == after


@on_postgres
def test_postgres_keeps_no_statistics_of_keys_or_values(site, vault):
    enrol(vault, range(300))
    sampled = "SELECT DISTINCT tablename FROM pg_stats WHERE schemaname = current_schema ORDER BY 1"
    with psycopg.connect(site.place.url, autocommit=True) as connection:
        for customer in (1, 2):  # the rewrite must not bring the default back
            connection.execute("ANALYZE vault_facts, vault_keys, vault_holdings")
            assert connection.execute(sampled).fetchall() == [("vault_facts",)]
            shred(vault, customer)


def test_a_running_backup_holds_the_purge_up_and_a_later_shred_finishes_it(site, vault, new_site, search, impatient):
    stored, names = enrol(vault, [1, 2])
    before = traces(rows_of(vault.store))

    def shred_meanwhile():
        with pytest.raises(VaultError, match=f"{STILL_THERE}: (another process is still reading|a backup)"):
            impatient(site.open(lock_seconds=0.2 if isinstance(site.place, InSqlite) else 10), 1)
        assert read(site.open(), NAME, stored) == ["<shredded>", "Name 2"] * 2

    saved = paused_backup(vault, shred_meanwhile)
    assert facts_of(vault.store)["unpurged"]
    assert search(before) == before
    assert shred(vault).keys == 0
    assert search(before) == traces(rows_of(vault.store)) < before
    assert not facts_of(vault.store)["unpurged"]
    (elsewhere := new_site()).restore(saved)
    assert read(elsewhere.open(), NAME, stored) == names


@on_postgres
@pytest.mark.parametrize("finish", [lambda vault: shred(vault, 9), rotate], ids=["shred", "rotate"])
def test_an_old_transaction_holds_the_purge_up(site, vault, search, impatient, finish):
    enrol(vault, [1, 2])
    before = traces(rows_of(vault.store))
    with psycopg.connect(site.place.url, autocommit=True) as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        with pytest.raises(VaultError, match=f"{STILL_THERE}: an older transaction"):
            impatient(vault, 1)
        gone = before - traces(rows_of(vault.store))
        assert len(search(gone)) == 4
    finish(vault)
    assert search(gone) == set()


@on_postgres
def test_a_role_that_does_not_own_the_tables_cannot_purge_and_says_so(site, vault, search, impatient):
    enrol(vault, [1])
    before = traces(rows_of(vault.store))
    with psycopg.connect(site.place.url, autocommit=True) as admin:
        admin.execute("CREATE ROLE clerk LOGIN IN ROLE pg_read_all_data, pg_write_all_data")
    clerk = Site(InPostgres(site.place.url.replace("owner@", "clerk@")), site.root).open()
    with pytest.raises(VaultError, match=f"{STILL_THERE}.*another role"):
        impatient(clerk, 1)
    assert search(before) == before
    shred(vault)
    assert search(before) == set()


def test_a_rewrite_that_the_database_refuses_says_that_the_keys_are_deleted(site, vault, monkeypatch):
    stored, _ = enrol(vault, [1])
    with monkeypatch.context() as patch:
        for backend in backends.BACKENDS.values():
            patch.setattr(backend, "purge", lambda connection: connection.exec_driver_sql("DELETE FROM no_such_table"))
        with pytest.raises(VaultError, match=f"{STILL_THERE}.*no_such_table"):
            shred(vault, 1)
    assert read(vault, NAME, stored) == ["<shredded>"] * 2
    assert facts_of(vault.store)["unpurged"]
