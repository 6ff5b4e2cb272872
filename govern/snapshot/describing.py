"""Turns a snapshot into the file's entries, less all that differs between two databases with one schema."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from govern.lineage.graph import Graph
from govern.lineage.records import full_name
from govern.policy import NO_HISTORY, ColumnHistory
from govern.snapshot.describing_lineage import describe_lineage, dialect_of, key_entries, renamed_columns, stand_in_id
from govern.snapshot.entries import VERSION, Document, Names, SourceEntry, TableEntry
from govern.snapshot.literals import blank
from govern.snapshot.model import Snapshot
from govern.snapshot.names import spell_table
from proxy.catalog import TEMPORARY, Catalog, Column, Kind, Table, TableName


def describe(snapshot: Snapshot, with_literals: Collection[str] = (), key: bytes | None = None) -> Document:
    """The sources `with_literals` keep their views' strings. The key seals those that are blanked."""
    sources = {name: _source(snapshot, name, name in with_literals, key) for name in sorted(snapshot.catalogs)}
    return Document(version=VERSION, sources=sources, lineage=describe_lineage(snapshot))


def in_order(table: Table) -> Table:
    """PostgreSQL lists these by age, which a restore changes."""
    if len(table.descendants) < 2 and len(table.foreign_keys) < 2 and len(table.reads) < 2:
        return table
    keys = tuple(sorted(table.foreign_keys, key=repr))
    return replace(table, descendants=_sorted(table.descendants), foreign_keys=keys, reads=_sorted(table.reads))


def _source(snapshot: Snapshot, source: str, keep_literals: bool, key: bytes | None) -> SourceEntry:
    catalog, histories = snapshot.catalogs[source], snapshot.histories.get(source, {})
    dialect, tables = dialect_of(snapshot.dialects[source]), {}
    for name in _sorted(name for name in catalog.tables if name.schema != TEMPORARY):
        table = in_order(catalog.tables[name])
        tables[name] = _table(source, table, histories.get(name, NO_HISTORY), snapshot.graph)
        if table.definition is not None:
            text, seal = (table.definition, None) if keep_literals else blank(table.definition, key)
            tables[name] = replace(tables[name], definition=tuple(text.split("\n")), blanked=seal)
    return SourceEntry(
        dialect=dialect,
        database=catalog.database if dialect != "postgres" and _needs_own_name(source, catalog) else None,
        is_lake=catalog.is_lake,
        is_read_only=catalog.is_read_only and dialect != "postgres",  # there it only tells of a standby
        keeps_literals=keep_literals,
        search_path=catalog.search_path,
        schemas=tuple(sorted(catalog.schemas)),
        functions=_by_name(catalog.functions),
        types=_by_name(catalog.types),
        aggregates=tuple(sorted(catalog.aggregates)),
        tables=tables,
    )


def _needs_own_name(source: str, catalog: Catalog) -> bool:
    """A view may have been written with the name of DuckDB's file, or of Trino's catalog."""
    if catalog.database == source:
        return False
    mention = re.compile(rf'(?<!\w){re.escape(catalog.database)}"?\.', re.IGNORECASE)
    is_reserved = source.lower() in ("main", "system", "temp")
    return is_reserved or any(mention.search(table.definition or "") for table in catalog.tables.values())


def _table(source: str, table: Table, history: ColumnHistory, graph: Graph) -> TableEntry:
    name = full_name(source, table.name)
    renamed = renamed_columns(graph, name)
    return TableEntry(
        columns=tuple(_column(column, renamed) for column in history.recalled(table).columns),
        primary_key=table.primary_key,
        foreign_keys=key_entries(table.foreign_keys),
        ancestors=table.ancestors,
        descendants=table.descendants,
        has_triggers=table.has_triggers,
        reads=table.reads,
        is_materialized=table.is_materialized,
        former_names=_by_name(history.former_names),
        lost=tuple(sorted(history.lost)),
        former_tables=_sorted(history.former_tables),
        id=stand_in_id(graph, name),
    )


def _column(column: Column, renamed: Collection[str] = ()) -> Column:
    """A policy's `id:` counts only where it settles which name a column goes by."""
    if column.id is None and not (column.comparable or column.parts):
        return column
    return replace(
        column,
        id=column.id if column.name_is_reused or column.name in renamed else None,
        comparable=column.comparable and column.kind is Kind.OTHER,
        parts=tuple(map(_column, column.parts)),
    )


def _by_name(listed: Mapping[str, Iterable[str]]) -> dict[str, Names]:
    return {name: tuple(sorted(listed[name])) for name in sorted(listed)}


def _sorted(names: Iterable[TableName]) -> tuple[TableName, ...]:
    return tuple(sorted(names, key=spell_table))
