"""Remembers the columns that each table has had, so that a tag can follow a rename and a loss is noticed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, NotRequired, TypedDict

import orjson
from sqlalchemy import Connection, select

from govern.state.database import Database
from govern.state.schema import known_tables
from proxy.catalog import Catalog, Table, TableName
from proxy.namings import Naming, namings


class ColumnHistory(NamedTuple):
    former_names: Mapping[str, frozenset[str]]  # by the column's present name
    lost: frozenset[str]  # names that the table has no more, those of renamed columns among them
    former_tables: frozenset[TableName] = frozenset()  # the table's own earlier names
    namings: frozenset[Naming] = frozenset()  # on a lake, once a column or a field has been renamed


class _Memory(TypedDict):
    id: int | None
    columns: dict[str, int | None]
    former_names: dict[str, list[str]]
    lost: list[str]
    former_tables: NotRequired[list[tuple[str, str]]]
    namings: NotRequired[list[Naming]]


_Memories = dict[TableName, _Memory]


def remember_columns(database: Database, source: str, catalog: Catalog) -> dict[TableName, ColumnHistory]:
    tables = [table for table in catalog.tables.values() if table.definition is None and table.columns]
    is_lake = catalog.is_lake or catalog.has_field_ids
    with database.reading() as connection:
        memories = _recall(connection, source)
    if _changes(memories, tables, is_lake):
        with database.writing(known_tables) as connection:
            memories = _recall(connection, source)
            changes = _changes(memories, tables, is_lake)
            rows = [(source, name.schema, name.name, orjson.dumps(new).decode()) for name, new in changes.items()]
            database.insert(connection, known_tables, orjson.dumps(rows), "replace")
        memories |= changes
    present = ((table.name, memories[table.name]) for table in tables)
    return {name: history for name, memory in present if any(history := _history(memory))}


def _recall(connection: Connection, source: str) -> _Memories:
    rows = connection.execute(select(known_tables).where(known_tables.c.source == source))
    return {TableName(schema, name): orjson.loads(memory) for _, schema, name, memory in rows.all()}


def _changes(memories: _Memories, tables: Iterable[Table], is_lake: bool) -> _Memories:
    by_id: dict[int | None, _Memories] = {}
    for name, memory in memories.items():
        if memory["id"] is not None:
            by_id.setdefault(memory["id"], {})[name] = memory
    changes = {}
    for table in tables:
        before = memories.get(table.name)
        columns = {column.name: column.id for column in table.columns}
        named = set(namings(table.columns)) if is_lake else set()
        if before and before["id"] == table.id and before["columns"] == columns and named <= _namings(before):
            continue
        # An id seen under another name is a renamed table only if the columns bear it out: a restore deals ids anew.
        alike = by_id.get(table.id, {}).items()
        same = {name: each for name, each in alike if each is before or _bears_out(each["columns"], columns)}
        lost = {*before["columns"], *before["lost"]} - columns.keys() if before else set()
        former_tables = set(same).union(*(_history(each).former_tables for each in same.values())) - {table.name}
        changes[table.name] = _Memory(
            id=table.id,
            columns=columns,
            former_names=_former_names(columns, same.values()),
            lost=sorted(lost),
            former_tables=sorted((name.schema, name.name) for name in former_tables),
        )
        if named:
            changes[table.name]["namings"] = sorted(named.union(*map(_namings, same.values())))
    return changes


def _bears_out(before: Mapping[str, int | None], now: Mapping[str, int | None]) -> bool:
    """Whether most columns have kept both their name and their id."""
    return 2 * len(before.items() & now.items()) > len(before)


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
    former_tables = frozenset(TableName(*name) for name in memory.get("former_tables", ()))
    named = _namings(memory)
    has_renames = len(named) > len({number for _, number, _ in named})
    return ColumnHistory(former_names, frozenset(memory["lost"]), former_tables, named if has_renames else frozenset())


def _namings(memory: _Memory) -> frozenset[Naming]:
    return frozenset((holder, number, name) for holder, number, name in memory.get("namings", ()))
