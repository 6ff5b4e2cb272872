"""Turns the lineage graph into the file's entries, less its ids, its addresses and what the tables themselves tell."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from govern.lineage.facts import FullName
from govern.lineage.graph import Graph
from govern.lineage.records import Fill, Node, Record, Ref, Shape, full_name, key_of
from govern.snapshot.addresses import without_addresses
from govern.snapshot.entries import (
    Dialect,
    EdgeEntry,
    FillEntry,
    KeyEntry,
    LineageEntry,
    Names,
    PastEntry,
    RecordEntry,
    ShapeColumnEntry,
    ShapeEntry,
)
from govern.snapshot.model import Snapshot
from proxy.catalog import ForeignKey

STAND_IN_ID = 1


def describe_lineage(snapshot: Snapshot) -> dict[FullName, LineageEntry]:
    graph, catalogs = without_addresses(snapshot.graph), snapshot.catalogs.items()
    nodes = {key: graph.at(key) for key in graph.keys()}  # noqa: SIM118 - a graph is no dict
    has_columns = {
        full_name(source, name): bool(table.columns) for source, each in catalogs for name, table in each.tables.items()
    }
    records, spellings = defaultdict(set), defaultdict(set)
    for record in (record for node in nodes.values() for record in node.records):
        records[record.name].add(_record(record, graph))
        for name in (record.name, *record.former, *(ref.name for ref in record.refs())):
            spellings[key_of(name)].add(name)
    shapes = {
        shape.name: _shape(shape, renamed_columns(graph, shape.name), stand_in_id(graph, shape.name))
        for key, node in nodes.items()
        for shape in node.shapes
        if not has_columns.get(shape.name) and (shape.name in has_columns or key in spellings)
    }
    noted = {min(names): _noted(nodes.get(key, Node()), names) for key, names in spellings.items()}
    return {
        name: LineageEntry(
            records=tuple(sorted(records.get(name, ()), key=repr)), shape=shapes.get(name), noted=noted.get(name, {})
        )
        for name in sorted({*records, *shapes, *(name for name, tags in noted.items() if tags)})
    }


def renamed_columns(graph: Graph, name: FullName) -> set[str]:
    """Through the proxy, or on another tool's word."""
    shape = graph.shape(name)
    relatives = (full_name(name.source, each) for each in (*shape.ancestors, *shape.descendants)) if shape else ()
    records = (record for each in (name, *relatives) for record in graph.records(Ref(each)))
    return {past.name for record in records for past in record.columns if past.former}


def stand_in_id(graph: Graph, name: FullName) -> int | None:
    """Without an id, it is the columns that tell whether a table is the one that the proxy made."""
    shape, made = graph.shape(name), (record for record in graph.records(Ref(name)) if record.author)
    is_needed = shape and any(record.fits(shape) != record.fits(replace(shape, id=None)) for record in made)
    return STAND_IN_ID if is_needed else None


def key_entries(keys: Iterable[ForeignKey]) -> tuple[KeyEntry, ...]:
    entries = (KeyEntry(key.columns, key.parent, key.parent_columns, key.on_delete, key.on_update) for key in keys)
    return tuple(sorted(entries, key=repr))


def dialect_of(name: str) -> Dialect:
    return "postgres" if name == "postgres" else "trino" if name == "trino" else "duckdb"


def _record(record: Record, graph: Graph) -> RecordEntry:
    shape = None if record.era else graph.shape(record.name)
    renamed = {past.name for past in record.columns if past.former}
    return RecordEntry(
        era=record.era,
        is_unsettled=bool(record.intent),
        is_usurped=bool(shape and shape.id is not None and not record.fits(shape)),
        author=record.author,
        is_view=record.is_view,
        former=record.former,
        columns=tuple(PastEntry(*past) for past in sorted(record.columns)),
        dropped=tuple(sorted(record.dropped)),
        fills=tuple(sorted(map(_fill, record.fills), key=repr)),
        shape=_shape(record.shape, renamed, None) if record.shape else None,
    )


def _fill(fill: Fill) -> FillEntry:
    return FillEntry(
        witness=fill.witness,
        writer=fill.writer,
        is_whole=fill.is_whole,
        read=tuple(sorted(fill.read)),
        blended=tuple(sorted(fill.blended)),
        written=None if fill.written == {edge.column for edge in fill.edges} else tuple(sorted(fill.written)),
        given=tuple(sorted(fill.given)),
        edges=tuple(sorted((EdgeEntry(*edge) for edge in fill.edges), key=_edge_order)),
    )


def _edge_order(edge: EdgeEntry) -> tuple[object, ...]:
    return edge.column, edge.origin, edge.origin_column, edge.flow, edge.mask, edge.fields, edge.through or ()


def _shape(shape: Shape, renamed: Collection[str], table_id: int | None) -> ShapeEntry:
    """Without the digest of a view's definition, from which a literal could be guessed."""
    columns = (
        each if each.name_is_reused or each.name in renamed else each._replace(id=None) for each in shape.columns
    )
    return ShapeEntry(
        dialect=dialect_of(shape.dialect),
        columns=tuple(ShapeColumnEntry(*each) for each in columns),
        is_view=shape.definition is not None,
        primary_key=shape.primary_key,
        foreign_keys=key_entries(shape.foreign_keys),
        ancestors=shape.ancestors,
        descendants=shape.descendants,
        former=shape.former,
        id=table_id,
    )


def _noted(node: Node, spellings: Collection[FullName]) -> Mapping[str, Names]:
    """Only the tags of what is gone. Those of what is there come from the policies of the day."""
    shapes = {shape.name: shape for shape in node.shapes}
    present = [
        {"", *(column.name.casefold() for column in shapes[name].columns)} if name in shapes else set()
        for name in {*spellings, *shapes}
    ]
    return {
        column: tuple(sorted(node.noted[column])) for column in sorted(node.noted.keys() - set.intersection(*present))
    }
