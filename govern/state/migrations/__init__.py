"""Brings a state's tables to this release's version."""

from __future__ import annotations

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.schema import VERSION, schema_version

_ALEMBIC = threading.Lock()  # it keeps the running migration in globals


def migrate(database: Database) -> None:
    with database.reading() as connection:
        if _is_current(connection):
            return
    # Slow to import, and seldom needed.
    from alembic.command import upgrade
    from alembic.config import Config

    with _ALEMBIC, database.writing(schema_version) as connection:
        if not _is_current(connection):
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            upgrade(config, str(VERSION))


def _is_current(connection: Connection) -> bool:
    if not inspect(connection).has_table(schema_version.name):
        return False
    found = str(connection.scalar(select(schema_version.c.version_num)))
    if not found.isdecimal():
        raise GovernError("the state's schema version is damaged; restore the state from a backup")
    if int(found) > VERSION:
        raise GovernError(
            f"the state is from a newer release (schema {found}; this one knows {VERSION}); upgrade Govern"
        )
    return int(found) == VERSION
