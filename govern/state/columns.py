"""Remembers the columns that each table has had, so that a tag can follow a rename and a loss is noticed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypedDict

import orjson
from sqlalchemy import Connection, select

from govern.state.database import Database
from govern.state.schema import known_tables
from proxy.catalog import Catalog, Table, TableName


class ColumnHistory(NamedTuple):
    former_names: Mapping[str, frozenset[str]]  # by the column's present name
    lost: frozenset[str]  # names that the table has no more, those of renamed columns among them


class _Memory(TypedDict):
    id: int | None
    columns: dict[str, int | None]
    former_names: dict[str, list[str]]
    lost: list[str]


_Memories = dict[TableName, _Memory]


def remember_columns(database: Database, source: str, catalog: Catalog) -> dict[TableName, ColumnHistory]:
    tables = [table for table in catalog.tables.values() if table.definition is None]
    with database.reading() as connection:
        memories = _recall(connection, source)
    if _changes(memories, tables):
        with database.writing(known_tables) as connection:
            memories = _recall(connection, source)
            changes = _changes(memories, tables)
            rows = [(source, name.schema, name.name, orjson.dumps(new).decode()) for name, new in changes.items()]
            database.insert(connection, known_tables, orjson.dumps(rows), "replace")
        memories |= changes
    present = ((table.name, memories[table.name]) for table in tables)
    return {name: _history(memory) for name, memory in present if memory["former_names"] or memory["lost"]}


def _recall(connection: Connection, source: str) -> _Memories:
    rows = connection.execute(select(known_tables).where(known_tables.c.source == source))
    return {TableName(schema, name): orjson.loads(memory) for _, schema, name, memory in rows.all()}


def _changes(memories: _Memories, tables: Iterable[Table]) -> _Memories:
    by_id: dict[int | None, list[_Memory]] = {}
    for memory in memories.values():
        if memory["id"] is not None:
            by_id.setdefault(memory["id"], []).append(memory)
    changes = {}
    for table in tables:
        before = memories.get(table.name)
        columns = {column.name: column.id for column in table.columns}
        if before and before["id"] == table.id and before["columns"] == columns:
            continue
        # An id seen under another name is a renamed table only if the columns bear it out: a restore deals ids anew.
        same = [
            each for each in by_id.get(table.id, ()) if each is before or each["columns"].items() <= columns.items()
        ]
        lost = {*before["columns"], *before["lost"]} - columns.keys() if before else set()
        former_names = _former_names(columns, same)
        changes[table.name] = _Memory(id=table.id, columns=columns, former_names=former_names, lost=sorted(lost))
    return changes


def _former_names(columns: Mapping[str, int | None], earlier: Iterable[_Memory]) -> dict[str, list[str]]:
    names: dict[int | None, set[str]] = {}
    for memory in earlier:
        for name, column_id in memory["columns"].items():
            if column_id is not None:
                names.setdefault(column_id, set()).update([name], memory["former_names"].get(name, ()))
    return {
        name: sorted(former) for name, column_id in columns.items() if (former := names.get(column_id, set()) - {name})
    }


def _history(memory: _Memory) -> ColumnHistory:
    former_names = {name: frozenset(former) for name, former in memory["former_names"].items()}
    return ColumnHistory(former_names, frozenset(memory["lost"]))
