"""The SQLite files of a state that is being moved, which no other process can open meanwhile."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Table

from govern.errors import GovernError
from govern.state.facts import Fact
from govern.state.files import reporting, sync_folder
from govern.state.schema import metadata, schema_version, state_facts
from vault.store import schema as vault_schema

STATE_FILE, VAULT_FILE = "state.db", "vault.db"
_PATIENCE = 1.0  # seconds, for a command that is just ending
_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"


class Original:
    def __init__(self, folder: Path, state: sqlite3.Connection, vault: sqlite3.Connection | None) -> None:
        self._folder, self._state, self._vault = folder, state, vault

    def facts(self) -> dict[Fact, str]:
        is_new_enough = state_facts.name in _table_names(self._state)
        return dict(self._state.execute(f"SELECT name, content FROM {state_facts.name}")) if is_new_enough else {}

    def note(self, fact: Fact, content: str) -> None:
        self._state.execute(f"INSERT INTO {state_facts.name} VALUES (?, ?)", (fact, content))

    def tables(self) -> list[Table]:
        """All that the files hold. Raises rather than leave one out."""
        found = []
        for file, connection, schema in (
            (STATE_FILE, self._state, metadata),
            (VAULT_FILE, self._vault, vault_schema.metadata),
        ):
            names = _table_names(connection) - {schema_version.name} if connection else set()
            if unknown := sorted(names - schema.tables.keys()):
                raise GovernError(f"{self._folder / file} holds tables that are not Govern's: {', '.join(unknown)}")
            found += [table for table in schema.sorted_tables if table.name in names]
        return found

    def rows(self, table: Table) -> Iterator[tuple[Any, ...]]:
        connection = self._state if table.metadata is metadata else self._vault
        assert connection
        return connection.execute(f"SELECT {', '.join(table.columns.keys())} FROM {table.name}")

    def wipe(self) -> None:
        """The facts stay, or a process with the old setting would begin a new state here."""
        if self._vault:
            self._vault.close()
        for suffix in ("-wal", "-shm", ""):
            with reporting(path := self._folder / f"{VAULT_FILE}{suffix}"):
                path.unlink(missing_ok=True)
        sync_folder(self._folder)
        for table in metadata.sorted_tables:
            if table is not state_facts:
                self._state.execute(f"DELETE FROM {table.name}")
        self._state.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def seized(folder: Path) -> Iterator[Original]:
    if not (folder / STATE_FILE).exists():
        raise GovernError(f"there is no SQLite state in {folder}; if it is elsewhere, name its folder with --from")
    try:
        with ExitStack() as stack:
            state = stack.enter_context(_alone_in(folder / STATE_FILE))
            vault = stack.enter_context(_alone_in(folder / VAULT_FILE)) if (folder / VAULT_FILE).exists() else None
            yield Original(folder, state, vault)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise GovernError(f"the state in {folder} is in use; stop `govern serve` and any other command") from None
        raise GovernError(f"cannot use the state in {folder}: {error}") from None


@contextmanager
def _alone_in(path: Path) -> Iterator[sqlite3.Connection]:
    """Whoever has a file in WAL mode open, of whichever release, holds a shared lock on it until they close it."""
    address = f"{path.absolute().as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, _PATIENCE, isolation_level=None, uri=True)) as connection:
        connection.text_factory = lambda stored: stored.decode(errors="surrogateescape")  # the error would quote it
        connection.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            " BEGIN EXCLUSIVE; COMMIT"
        )
        yield connection


def _table_names(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute(_TABLES)}
