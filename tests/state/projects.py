"""Project folders whose state is in SQLite or in a new PostgreSQL database."""

import json
import uuid

from sqlalchemy import text

from govern.config import load_config
from govern.state.schema import audit_records


def new_project(folder, state=".govern"):
    sources = {"shop": {"type": "duckdb", "path": "shop.duckdb"}}
    (folder / "policies").mkdir(parents=True, exist_ok=True)
    (folder / "policies" / "users.yaml").write_text("users: {ana: {}, fay: {}}\n")
    (folder / "govern.yaml").write_text(json.dumps({"sources": sources, "state": state}))
    return load_config(folder)


def new_database(server):
    name = f"state_{uuid.uuid4().hex}"
    server.create(name).close()
    return server.url(name)


def project_on(request, folder):
    """For a fixture with STORES as its parameters."""
    if request.param == "sqlite":
        return new_project(folder)
    return new_project(folder, new_database(request.getfixturevalue(request.param)))


def execute(state, *statements):
    """Does what someone with access to the database could."""
    with state.database.writing(audit_records) as connection:
        for statement in statements:
            connection.execute(text(statement))


STORES = ("sqlite", "postgres18")
