"""The layout of the file. A field that has its default is left out. To change the layout, raise VERSION."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, with_config

from govern.lineage.facts import Witness
from govern.snapshot.names import SpeltName, SpeltRef, SpeltTable
from proxy.catalog import Column, FieldNames, Kind
from proxy.changes import Flow

FILE = "govern.snapshot.json"  # beside govern.yaml
VERSION = 1

Names = tuple[str, ...]
Dialect = Literal["postgres", "duckdb", "trino"]


@dataclass(frozen=True, slots=True)
class KeyEntry:
    columns: Names
    parent: SpeltTable
    parent_columns: Names
    on_delete: str | None = None
    on_update: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class TableEntry:
    columns: tuple[Column, ...]
    primary_key: Names = ()
    foreign_keys: tuple[KeyEntry, ...] = ()
    ancestors: tuple[SpeltTable, ...] = ()
    descendants: tuple[SpeltTable, ...] = ()
    has_triggers: bool = False
    definition: Names | None = None  # by line
    blanked: Annotated[str, Field(pattern=r"^(unsealed|[0-9a-f]+:[0-9a-f]+)$")] | None = None  # the literals' seal
    reads: tuple[SpeltTable, ...] = ()
    is_materialized: bool = False
    former_names: Mapping[str, Names] = field(default_factory=dict)
    lost: Names = ()
    former_tables: tuple[SpeltTable, ...] = ()
    id: int | None = None  # a stand-in, where the columns alone would not tell whether the proxy made this table


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceEntry:
    dialect: Dialect
    database: str | None = None  # where the source's name will not do
    is_lake: bool = False
    is_read_only: bool = False
    keeps_literals: bool = False
    search_path: Names = ()
    schemas: Names = ()
    functions: Mapping[str, Names] = field(default_factory=dict)
    types: Mapping[str, Names] = field(default_factory=dict)
    aggregates: Names = ()
    tables: Mapping[SpeltTable, TableEntry]


@dataclass(frozen=True, slots=True)
class EdgeEntry:
    column: str
    origin: SpeltRef
    origin_column: str
    flow: Flow = Flow.COPY
    mask: str = ""
    fields: tuple[tuple[Names, str], ...] = ()
    through: SpeltName | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FillEntry:
    witness: Witness
    writer: str | None = None
    is_whole: bool = False
    read: tuple[SpeltRef, ...] = ()
    blended: tuple[SpeltRef, ...] = ()
    written: Names | None = None  # unless they are just the columns of the edges
    given: Names = ()
    edges: tuple[EdgeEntry, ...] = ()


@dataclass(frozen=True, slots=True)
class PastEntry:
    name: str
    former: Names = ()
    is_made: bool = False
    is_literal: bool = False


@dataclass(frozen=True, slots=True)
class ShapeColumnEntry:
    name: str
    type: str
    kind: Kind
    id: int | None = None
    former: Names = ()
    name_is_reused: bool = False
    field_names: tuple[FieldNames, ...] = ()
    made_from: Names = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ShapeEntry:
    """A table as it was last seen, which no source in the file shows."""

    dialect: Dialect
    columns: tuple[ShapeColumnEntry, ...]
    is_view: bool = False
    primary_key: Names = ()
    foreign_keys: tuple[KeyEntry, ...] = ()
    ancestors: tuple[SpeltTable, ...] = ()
    descendants: tuple[SpeltTable, ...] = ()
    former: tuple[SpeltTable, ...] = ()
    id: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordEntry:
    era: str = ""
    is_unsettled: bool = False
    is_usurped: bool = False  # by its id, the table that now has the name is another
    author: str | None = None
    is_view: bool = False
    former: tuple[SpeltName, ...] = ()
    columns: tuple[PastEntry, ...] = ()
    dropped: Names = ()
    fills: tuple[FillEntry, ...] = ()
    shape: ShapeEntry | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class LineageEntry:
    records: tuple[RecordEntry, ...] = ()
    shape: ShapeEntry | None = None
    noted: Mapping[str, Names] = field(default_factory=dict)


@with_config(ConfigDict(extra="forbid", hide_input_in_errors=True))
@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    version: int
    sources: Mapping[str, SourceEntry]
    lineage: Mapping[SpeltName, LineageEntry] = field(default_factory=dict)


@cache
def codec() -> TypeAdapter[Document]:
    return TypeAdapter(Document)
