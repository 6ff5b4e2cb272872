"""Opens a project's state, and offers what is kept in it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, get_args

from sqlalchemy import delete, insert, select

from govern.errors import GovernError
from govern.state.api_keys import ApiKeys
from govern.state.bells import Bell, FileBell, LeaseBell
from govern.state.columns import ColumnHistory, remember_columns
from govern.state.database import LOCK_SECONDS, Database, storable
from govern.state.escrow import Escrow
from govern.state.facts import read_facts, require_in_service
from govern.state.files import make_private_folder
from govern.state.keys import KeyName, load_key
from govern.state.migrations import migrate
from govern.state.postgres import Postgres
from govern.state.schema import clear_types, key_fingerprints, verifiers
from govern.state.sqlite import Sqlite
from proxy.catalog import Catalog, TableName

if TYPE_CHECKING:
    from govern.config import Config
    from vault.providers import KeyProvider

_IS_VAULT = key_fingerprints.c.name == "vault"


class State:
    """May be shared between threads. Every method blocks, and raises GovernError if the store fails."""

    def __init__(self, database: Database, folder: Path, escrow: Escrow | None = None) -> None:
        self.database, self.escrow = database, escrow
        self.folder = folder  # on this machine, wherever the database is
        self.api_keys = ApiKeys(database)
        self.lineage_bell, self.suppression_bell = self._bell("lineage"), self._bell("suppression")

    def _bell(self, name: str) -> Bell:
        return FileBell(self.folder / f"{name}.bell") if isinstance(self.database, Sqlite) else LeaseBell()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def key(self, name: KeyName) -> bytes:
        return load_key(self.database, self.folder / "keys", name, self.escrow)

    def share_keys(self) -> None:
        """In PostgreSQL, wraps every key anew for other replicas. Raises unless all keys are this state's own."""
        if self.escrow:
            keys = {name: self.key(name) for name in get_args(KeyName)}
            with self.database.writing(key_fingerprints) as connection:
                self.escrow.deposit(connection, keys)

    @cached_property
    def has_leftovers(self) -> bool:
        """Whether it was moved here from SQLite files that may still exist."""
        with self.database.reading() as connection:
            return "leftovers" in read_facts(connection)

    def set_verifier(self, user: str, verifier: str) -> None:
        with self.database.writing(verifiers) as connection:
            connection.execute(delete(verifiers).where(verifiers.c.user_name == user))
            connection.execute(insert(verifiers).values(user_name=user, verifier=verifier))

    def verifier(self, user: str) -> str | None:
        if storable(user) != user:
            return None
        with self.database.reading() as connection:
            verifier: str | None = connection.scalar(select(verifiers.c.verifier).where(verifiers.c.user_name == user))
        return verifier

    def verifiers(self, users: Collection[str]) -> dict[str, str]:
        query = select(verifiers).where(verifiers.c.user_name.in_(list(map(storable, users))))
        with self.database.reading() as connection:
            return {row.user_name: row.verifier for row in connection.execute(query)}

    def remember_columns(self, source: str, catalog: Catalog) -> Mapping[TableName, ColumnHistory]:
        """Notes the columns of each base table. Gives the history of the tables that have renamed or lost one."""
        return remember_columns(self.database, source, catalog)

    def clear_types(self, table: str) -> dict[str, str]:
        """By folded name, the types that a table's protected columns were loaded with."""
        query = select(clear_types).where(clear_types.c.table_name == table.casefold())
        with self.database.reading() as connection:
            return {row.column_name: row.type_name for row in connection.execute(query)}

    def set_clear_types(self, table: str, types: Mapping[str, str]) -> None:
        with self.database.writing(clear_types) as connection:
            connection.execute(delete(clear_types).where(clear_types.c.table_name == table.casefold()))
            connection.execute(insert(clear_types).values([(table.casefold(), *each) for each in types.items()]))

    def vault_id(self) -> str | None:
        with self.database.reading() as connection:
            found: str | None = connection.scalar(select(key_fingerprints.c.fingerprint).where(_IS_VAULT))
        return found

    def set_vault_id(self, vault_id: str) -> None:
        with self.database.writing(key_fingerprints) as connection:
            connection.execute(delete(key_fingerprints).where(_IS_VAULT))
            connection.execute(insert(key_fingerprints).values(name="vault", fingerprint=vault_id))


def open_database(config: Config, file: str, lock_seconds: int = LOCK_SECONDS) -> Database:
    """That SQLite file in the state's folder, or the state's PostgreSQL database."""
    if isinstance(config.state, Path):
        return Sqlite(config.state / file, lock_seconds)
    return Postgres(config.state.get_secret_value(), config.folder, lock_seconds)


def open_state(config: Config) -> State:
    """Makes the state on first use, and brings an older one up to date."""
    folder = state_folder(config)
    make_private_folder(folder)
    database = open_database(config, "state.db")
    try:
        migrate(database)
        require_in_service(database)
        if isinstance(database, Postgres):
            _require_moved(database, folder)
    except BaseException:
        database.close()
        raise
    return State(database, folder, escrow_of(config, database))


def _require_moved(database: Database, folder: Path) -> None:
    """A new state beside a used one would begin without its lineage, its suppressions and its holds."""
    if (folder / "state.db").exists() and (folder / "audit.head").exists():
        with database.reading() as connection:
            if connection.scalar(select(key_fingerprints.c.name).limit(1)) is None:
                advice = "run `govern state migrate`, or move that folder away to begin anew"
                raise GovernError(f"the PostgreSQL state is empty, and {folder} holds a SQLite one; {advice}")


def state_folder(config: Config) -> Path:
    return config.state if isinstance(config.state, Path) else config.folder / ".govern"


def escrow_of(config: Config, database: Database) -> Escrow | None:
    def provider() -> KeyProvider:
        from govern.root_key import open_provider  # slow to import, and seldom needed

        return open_provider(config, state_folder(config))

    return Escrow(database, provider) if isinstance(database, Postgres) else None
