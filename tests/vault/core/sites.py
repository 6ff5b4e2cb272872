"""Where a test's vault lives: its store and its root key, which any process can open."""

import io
from dataclasses import dataclass
from pathlib import Path

import pytest

from govern.state.postgres import Postgres
from govern.state.sqlite import Sqlite
from tests.vault.transit_server import RETRY_SECONDS
from vault.backup import backup, restore
from vault.providers.file import KeyFile
from vault.providers.transit import Transit
from vault.providers.transit_link import Server
from vault.providers.transit_login import Token
from vault.store import Store, schema
from vault.vault import Vault

LOCK_SECONDS = 60
opened = []  # closed after each test
on_both_roots = pytest.mark.parametrize("root_kind", ["file", "transit"])
on_transit = pytest.mark.parametrize("root_kind", ["transit"])
on_postgres = pytest.mark.parametrize("store_kind", ["postgres"])


@dataclass(frozen=True)
class InSqlite:
    folder: Path

    def database(self, lock_seconds):
        return Sqlite(self.folder / "vault.db", lock_seconds)


@dataclass(frozen=True)
class InPostgres:
    url: str

    def database(self, lock_seconds):
        return Postgres(self.url, Path(), lock_seconds)


@dataclass(frozen=True)
class FileRoot:
    path: Path

    def provider(self):
        return KeyFile(self.path)


@dataclass(frozen=True)
class TransitRoot:
    url: str
    token: str
    key: str

    def provider(self):
        return Transit(Server(self.url, retry_seconds=RETRY_SECONDS), Token(self.token), self.key)


@dataclass(frozen=True)
class Site:
    place: InSqlite | InPostgres
    root: FileRoot | TransitRoot

    def database(self, lock_seconds=LOCK_SECONDS):
        opened.append(database := self.place.database(lock_seconds))
        return database

    def store(self):
        return Store(self.database())

    def open(self, lock_seconds=LOCK_SECONDS):
        """As one more process would: with connections of its own, and no key in memory."""
        return Vault(Store(self.database(lock_seconds)), self.root.provider())

    def restore(self, saved, shreds=()):
        return restore(self.store(), self.root.provider(), None if saved is None else io.BytesIO(saved), shreds)


def backed_up(vault):
    backup(vault, file := io.BytesIO())
    return file.getvalue()


def rows_of(store):
    with store.reading() as tables:
        return {name: tables.page(table, None, 10**6) for name, table in schema.metadata.tables.items()}


def facts_of(store):
    with store.reading() as tables:
        return tables.facts()


def set_back(store, rows):
    """Does what restoring a dump of the database would."""
    with store._database.writing(schema.keys) as connection:
        for table in schema.metadata.tables.values():
            connection.execute(table.delete())
    with store.writing() as tables:
        for name, table in schema.metadata.tables.items():
            tables.add(table, rows[name])
