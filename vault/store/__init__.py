"""The vault's rows, in a database that its owner opens. Nothing in them is readable without the root key."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from sqlalchemy import Connection, Table, inspect

from vault.errors import VaultError
from vault.store import schema
from vault.store.backends import BACKENDS
from vault.store.tables import Tables


class Database(Protocol):
    """SQLite or PostgreSQL. Its errors pass through the vault as they are, so they must quote no row."""

    def reading(self) -> AbstractContextManager[Connection]:
        """Each statement sees what was committed when it began."""

    def writing(self, table: Table) -> AbstractContextManager[Connection]:
        """A durable transaction, during which nobody else holds one for the same table."""


class Store:
    def __init__(self, database: Database) -> None:
        """Makes the tables if they are not there."""
        self._database = database
        with database.reading() as connection:
            self._backend = BACKENDS[connection.dialect.name]
            exists = inspect(connection).has_table(schema.facts.name)
        if not exists:
            self._create()
        with self.reading() as tables:
            if (found := tables.facts().get("format")) != str(schema.FORMAT):
                raise VaultError(f"the vault's store has format {found}, and this release reads {schema.FORMAT}")

    @contextmanager
    def reading(self, *, snapshot: bool = False) -> Iterator[Tables]:
        with self._database.reading() as connection:
            if snapshot:
                connection.exec_driver_sql(self._backend.snapshot)
            yield self._tables(connection)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with self._database.writing(schema.keys) as connection:
            yield self._tables(connection)

    def vault_id(self) -> str | None:
        """None until a vault is made in it."""
        with self.reading() as tables:
            return tables.facts().get("id")

    def purge(self) -> None:
        with self._database.reading() as connection:
            self._backend.purge(connection)

    def _create(self) -> None:
        with self._database.writing(schema.keys) as connection:
            if not inspect(connection).has_table(schema.facts.name):
                schema.metadata.create_all(connection)
                self._backend.harden(connection)
                self._tables(connection).note({"format": str(schema.FORMAT)})

    def _tables(self, connection: Connection) -> Tables:
        self._backend.tune(connection)
        return Tables(connection, self._backend)
