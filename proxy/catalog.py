"""What an engine holds, as an immutable snapshot."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

TEMPORARY = "pg_temp"  # the schema of a session's temporary tables, whatever the engine calls it
# Starts a catalog statement in DuckDB's dialect, for an engine that has no catalog in PostgreSQL's form.
EMBEDDED = "/*embedded*/ "


class Kind(StrEnum):
    """The families of types that masks and the fence tell apart."""

    TEXT = "text"
    INTEGER = "integer"  # signed, of at most 64 bits
    DECIMAL = "decimal"  # also the wider and the unsigned integers
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIMESTAMPTZ = "timestamptz"
    UUID = "uuid"
    OTHER = "other"


class Nesting(StrEnum):
    """The families of types whose values hold other values."""

    STRUCT = "struct"
    LIST = "list"
    MAP = "map"
    JSON = "json"


@dataclass(frozen=True, slots=True)
class FieldNames:
    """What a field of a struct is and was called. A list counts as its element."""

    names: tuple[str, ...]  # the present one first; none for a map's value, which any key names
    parts: tuple[FieldNames, ...] = ()
    is_text: bool = False  # and so may hold JSON


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str  # SQL for a cast to this column's type, less any domain and any limit on a text's length
    kind: Kind
    id: int | None = None  # survives a rename, on engines that have one
    collation: str | None = None  # SQL, where it is not the default
    groupable: bool = True  # whether the type has an equality
    comparable: bool = False  # for a type of no known kind: whether comparing two of its values never fails
    width: int | None = None  # to which the engine pads a value with spaces
    computed: bool = False  # when it is read, which can fail
    generated: bool = False  # from the row's other columns, so that it cannot be written
    former_names: tuple[str, ...] = ()  # where the table itself keeps its history
    name_is_reused: bool = False  # by that history, it has shared one of its names with another column
    nesting: Nesting | None = None
    parts: tuple[Column, ...] = ()  # a struct's fields, a list's element, or a map's key and value
    limit: int | None = None  # on the length of a text that is such a part
    constrained: bool = False  # of such a part: whether its type is a domain, which may refuse a masked value
    made_from: tuple[str, ...] = ()  # of a generated column: the others that it reads


@dataclass(frozen=True, slots=True)
class TableName:
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]
    on_delete: str | None = None  # CASCADE, SET NULL or SET DEFAULT; None if the child's rows are left alone
    on_update: str | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """A table or a view."""

    name: TableName
    columns: tuple[Column, ...]
    definition: str | None = None  # a view's query; empty while a lock keeps it from being read
    primary_key: tuple[str, ...] = ()
    ancestors: tuple[TableName, ...] = ()  # every table that this one is a partition or a child of
    descendants: tuple[TableName, ...] = ()
    id: int | None = None
    foreign_keys: tuple[ForeignKey, ...] = ()
    reads: tuple[TableName, ...] = ()  # of a view or materialized view, where the engine ties it to its tables
    has_triggers: bool = False  # or rules: the database's own code, which runs on a write and sees raw rows
    is_materialized: bool = False
    is_partitioned: bool = False  # and so has no rows but those of its descendants


@dataclass(frozen=True, eq=False)
class Catalog:
    """Compared by identity: an engine hands out the same object until something changes."""

    database: str  # the engine's own name for it
    tables: Mapping[TableName, Table]
    search_path: tuple[str, ...]  # the schemas that a new session searches
    system_tables: Mapping[TableName, Table] = field(default_factory=dict)  # pg_catalog and information_schema
    functions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # not built in: name -> schemas
    aggregates: frozenset[str] = frozenset()
    field_functions: frozenset[str] = frozenset()  # names that PostgreSQL would call when written as `value.name`
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # not built in, safe to cast to: name -> schemas
    # Where a parameter's type reaches the engine: id -> a built-in type's name, or its element's; None for `types`.
    type_ids: Mapping[int, str | None] | None = None
    # Each type that shows an enum's labels, by name and by id -> for each such enum, the `Column.type`s that show it.
    enums: Mapping[TableName | int, tuple[frozenset[str], ...]] = field(default_factory=dict)
    schemas: frozenset[str] = frozenset()  # the empty ones too
    searched: frozenset[str] = frozenset()  # schemas that the engine's login would search if they existed
    version: int = 0  # the engine's major version, where statements depend on it
    is_lake: bool = False  # Iceberg or Delta, which take only some kinds of write
    is_read_only: bool = False
    has_field_ids: bool = False  # Iceberg's, where another engine than the lake's reads it
