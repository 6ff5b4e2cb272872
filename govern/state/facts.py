"""What a state knows of its own move from SQLite to PostgreSQL. At no moment are both in service."""

from __future__ import annotations

from typing import Literal

from sqlalchemy import Connection, select

from govern.errors import GovernError
from govern.state.database import Database
from govern.state.schema import state_facts

Fact = Literal[
    "id",  # of a SQLite state, from its first attempt to move
    "retired",  # the ticket of the copy that took this state's place
    "arriving",  # this copy's ticket, until the original is retired
    "arrived",  # and from then on
    "leftovers",  # present until the original's files are wiped
]


def read_facts(connection: Connection) -> dict[Fact, str]:
    return {row.name: row.content for row in connection.execute(select(state_facts))}


def require_in_service(database: Database) -> None:
    with database.reading() as connection:
        facts = read_facts(connection)
    if "retired" in facts:
        raise GovernError("this state has moved to PostgreSQL; set `state` in govern.yaml to that database's URL")
    if "arriving" in facts:
        raise GovernError("the move of the state to this database was cut short; run `govern state migrate` again")
