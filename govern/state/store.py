"""Opens a project's state, and offers what is kept in it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sqlalchemy import delete, insert, select

from govern.state.columns import ColumnHistory, remember_columns
from govern.state.database import Database, storable
from govern.state.files import make_private_folder
from govern.state.keys import KeyName, load_key
from govern.state.migrations import migrate
from govern.state.postgres import Postgres
from govern.state.schema import verifiers
from govern.state.sqlite import Sqlite
from proxy.catalog import Catalog, TableName

if TYPE_CHECKING:
    from govern.config import Config


class State:
    """May be shared between threads. Every method blocks, and raises GovernError if the store fails."""

    def __init__(self, database: Database, folder: Path) -> None:
        self.database = database
        self.folder = folder  # on this machine, wherever the database is

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def key(self, name: KeyName) -> bytes:
        return load_key(self.database, self.folder / "keys", name)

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

    def remember_columns(self, source: str, catalog: Catalog) -> Mapping[TableName, ColumnHistory]:
        """Notes the columns of each base table. Gives the history of the tables that have renamed or lost one."""
        return remember_columns(self.database, source, catalog)


def open_state(config: Config) -> State:
    """Makes the state on first use, and brings an older one up to date."""
    folder = config.state if isinstance(config.state, Path) else config.folder / ".govern"
    make_private_folder(folder)
    database: Database
    if isinstance(config.state, Path):
        database = Sqlite(folder / "state.db")
    else:
        database = Postgres(config.state.get_secret_value(), config.folder)
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return State(database, folder)
