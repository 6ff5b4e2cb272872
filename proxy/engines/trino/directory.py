"""Keeps the catalog of a Trino source, from its information_schema. Every call blocks."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Collection, Iterable
from typing import Protocol

from proxy.catalog import Catalog, Column, Table, TableName
from proxy.engines.duckdb.quoting import identifier, string
from proxy.engines.trino.client import Client, TrinoFailure, Unreachable
from proxy.engines.trino.staging import is_stage
from proxy.engines.trino.types import column_of, from_signature, from_text

# For so long a table is not looked at again, since a statement fails by itself once its columns are others.
_TRUST_SECONDS = 10
# psql's \d asks for everything ten times. A listing this slow is therefore kept for ten times as long as it took.
SLOW_SECONDS = 3
_USUAL_SCHEMAS = ("default", "main", "public")
# A table whose metadata is broken is in `tables` alone, and so gets no columns.
_LISTING = """
    SELECT 'table', table_schema, table_name, table_type, NULL, 0 FROM information_schema.tables WHERE {0}
    UNION ALL SELECT 'view', table_schema, table_name, view_definition, NULL, 0 FROM information_schema.views WHERE {0}
    UNION ALL SELECT 'materialized', table_schema, table_name, definition, NULL, 0
        FROM (SELECT schema_name AS table_schema, name AS table_name, definition
            FROM system.metadata.materialized_views WHERE catalog_name = {1}) WHERE {0}
    UNION ALL SELECT 'column', table_schema, table_name, column_name, data_type, ordinal_position
        FROM information_schema.columns WHERE {0}
    UNION ALL SELECT 'schema', schema_name, NULL, NULL, NULL, 0 FROM information_schema.schemata"""

_log = logging.getLogger(__name__)


class Listing(Protocol):
    """Where the engine learns of the tables."""

    has_ids: bool  # and so can tell two columns apart that have swapped their names

    def catalog(self, names: frozenset[str] | None) -> Catalog:
        """As of now, as far as the tables of these bare names go, or all."""

    def recent(self, names: frozenset[str] | None) -> Catalog | None:
        """The last one, if it will do for planning a statement. This does not block."""

    def fault(self, table: Table) -> str | None:
        """Why it cannot be read."""

    def close(self) -> None: ...


class Directory:
    has_ids = False

    def __init__(self, client: Client) -> None:
        self._client, self._address = client, client.address
        self._catalog: Catalog | None = None
        self._trusted: dict[str, float] = {}  # the bare names of tables, with when they were looked at
        self._listed = -1.0  # when the last look at everything began
        self._kept_until = -1.0
        self._lock = threading.Lock()  # one look at a time, so that a slow one cannot undo a later one

    def recent(self, names: frozenset[str] | None) -> Catalog | None:
        if names is None:
            return self._catalog if time.monotonic() < self._kept_until else None
        since = time.monotonic() - _TRUST_SECONDS
        return self._catalog if all(self._trusted.get(name.lower(), since) > since for name in names) else None

    def catalog(self, names: frozenset[str] | None) -> Catalog:
        asked, wanted = time.monotonic(), None if names is None else {name.lower() for name in names}
        with self._lock:
            if not self._catalog or self._listed < asked:
                self._catalog = self._look(wanted if self._catalog else None)
            return self._catalog

    def fault(self, table: Table) -> str | None:
        return None if table.columns else "Trino lists no columns for it"

    def close(self) -> None:
        """The client is the engine's."""

    def _look(self, names: Collection[str] | None) -> Catalog:
        begun, before, address = time.monotonic(), self._catalog, self._address
        found, schemas = self._read(names)
        known = before.tables if before else {}
        # A new table may be one that was renamed. Lineage can only tell if it sees the old name go at the same time.
        newcomers = {table.columns for name, table in found.items() if name not in known}
        if names is not None and (alike := {name.name for name in known if known[name].columns in newcomers}):
            found, schemas = self._read(names := {*names, *alike})
        tables = {name: table for name, table in known.items() if names is not None and name.name not in names}
        tables |= {name: known[name] if known.get(name) == table else table for name, table in found.items()}
        trusted = {name: at for name, at in self._trusted.items() if names is not None and name not in names}
        doubted = {name.name for name, table in found.items() if table.definition is not None or not table.columns}
        self._trusted = trusted | {name.name: begun for name in found if name.name not in doubted}
        if names is None:
            took = time.monotonic() - begun
            self._listed, self._kept_until = begun, begun + 11 * took if took > SLOW_SECONDS else begun
        if before and (before.tables, before.schemas) == (tables, schemas):
            return before
        path = (address.default_schema,) if address.default_schema else address.schemas or _USUAL_SCHEMAS
        return Catalog(address.catalog, tables, path, schemas=schemas)

    def _read(self, names: Collection[str] | None) -> tuple[dict[TableName, Table], frozenset[str]]:
        served = self._address.schemas
        condition = _among("table_schema", served) if served else "table_schema <> 'information_schema'"
        if names is not None:
            condition += f" AND {_among('table_name', names or [''])}"
        definitions: dict[TableName, str | None] = {}
        columns: dict[TableName, list[tuple[int, str, str]]] = {}
        schemas, materialized = set(), set()
        listing = _LISTING.format(condition, string(self._address.catalog))
        for what, schema, bare, text, type_text, position in self._client.rows(listing):
            name = TableName(schema, bare)
            if what == "schema":
                schemas.add(schema)
            elif what == "column":
                columns.setdefault(name, []).append((position, text, type_text))
            elif what == "view":
                definitions[name] = text or ""
            elif what == "materialized":  # which information_schema calls a base table
                definitions[name] = text or ""
                materialized.add(name)
            elif definitions.get(name) is None:
                definitions[name] = "" if text == "VIEW" else None
        tables = {
            name: Table(
                name,
                self._columns(name, sorted(columns[name])),
                definitions[name],
                is_materialized=name in materialized,
            )
            if name in columns
            else Table(name, ())
            for name in sorted(definitions, key=str)
            if not is_stage(name.name)
        }
        return tables, frozenset(schemas.intersection(served) if served else schemas - {"information_schema"})

    def _columns(self, table: TableName, listed: list[tuple[int, str, str]]) -> tuple[Column, ...]:
        columns = tuple(column_of(name, kind) for _, name, text in listed if (kind := from_text(text)))
        if len(columns) == len(listed):
            return columns
        try:
            return described_columns(self._client, identifier(table.schema, table.name))
        except Unreachable:
            raise
        except TrinoFailure as failure:
            _log.warning("table %r is refused: %s", str(table), failure)
            return ()


def described_columns(client: Client, table_sql: str) -> tuple[Column, ...]:
    with client.statement(f"SELECT * FROM {table_sql} LIMIT 0") as statement:
        statement.finish()
    return tuple(column_of(each["name"], from_signature(each["typeSignature"])) for each in statement.columns)


def _among(column: str, names: Iterable[str]) -> str:
    return f"{column} IN ({', '.join(map(string, sorted(names)))})"
