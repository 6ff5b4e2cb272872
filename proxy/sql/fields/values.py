"""Masks the fields of a column by following its declared type: structs, lists and maps, down to any JSON in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from proxy.access import Mask, MaskKind, Snippet
from proxy.catalog import Column, Nesting
from proxy.sql.dialects import Dialect
from proxy.sql.fields.documents import Documents
from proxy.sql.fields.duckdb import DuckDBSpelling
from proxy.sql.fields.paths import Paths, beginnings, beneath, ends, fits, has_text_keys, holds_json, mask_at, paths_of
from proxy.sql.fields.postgres import PostgresSpelling
from proxy.sql.fields.spelling import Member, Spelling, is_among
from proxy.sql.fields.trino import TrinoSpelling
from proxy.sql.masks import mask_sql
from proxy.sql.shape import quote
from proxy.sql.trino.masks import widened

_SPELLINGS: dict[str, type[Spelling]] = {"postgres": PostgresSpelling, "duckdb": DuckDBSpelling, "trino": TrinoSpelling}


def fields_sql(
    mask: Mask, raw: str, column: Column, dialect: Dialect, snippet_sql: Callable[[Snippet, str], str]
) -> str:
    """`raw` is the column's SQL. `snippet_sql` gives an SQL mask, with the SQL of a field in place of `:column`."""
    paths, column = paths_of(mask), widened(column) if dialect.is_trino else column
    if not all(list(ends(column, path)) for path in paths):  # the field may live on under another name
        return "NULL"
    return _Values(_SPELLINGS[dialect.name](paths), dialect, snippet_sql).inside(raw, column, paths) or "NULL"


@dataclass(frozen=True)
class _Values:
    """Where a method gives None, the value is always NULL."""

    sql: Spelling
    dialect: Dialect
    snippet_sql: Callable[[Snippet, str], str]

    def inside(self, raw: str, column: Column, paths: Paths) -> str | None:
        if column.constrained:
            return None
        if holds_json(column):
            document = Documents(self.sql, self._plain, paths).masked(raw, column)
            return self._typed(self.sql.stored(document, column), column)
        if column.nesting is Nesting.STRUCT:
            masked = [each for each in column.parts if mask_at(paths, each.name) or beneath(paths, each.name)]
            fields = {each.name: self._named(self.sql.field(raw, each.name), each, each.name, paths) for each in masked}
            return self.sql.struct(raw, column, fields)
        if column.nesting is Nesting.LIST and not column.parts[0].constrained:
            elements = self.sql.each_element(raw, column, lambda it: self.inside(it, column.parts[0], paths) or "NULL")
            return self._typed(elements, column)
        if has_text_keys(column) and isinstance(self.sql, DuckDBSpelling | TrinoSpelling):
            return self._typed(self._map(self.sql, raw, column.parts[1], paths), column)
        return None

    def _named(self, raw: str, column: Column, name: str, paths: Paths) -> str | None:
        if mask := mask_at(paths, name):
            return self._typed(self._plain(mask, raw, column), column) if _gives_values(mask, column) else None
        below = beneath(paths, name)
        return self.inside(raw, column, below) if all(list(ends(column, path)) for path in below) else None

    def _map(self, sql: DuckDBSpelling | TrinoSpelling, raw: str, value: Column, paths: Paths) -> str:
        def replaced(entry: Member) -> str:
            keys = dict.fromkeys(key for path in paths for key in (*beginnings(path), path))
            branches = [
                f"WHEN {entry.path} = {quote(key)} THEN {self._named(entry.value, value, key, paths) or 'NULL'}"
                for key in keys
            ]
            branches += [f"WHEN starts_with({entry.path}, {quote(f'{path}.')}) THEN NULL" for path in paths]
            return f"CASE {' '.join(branches)} ELSE {entry.value} END"

        denied = [path for path, mask in paths.items() if mask.kind is MaskKind.DENY]
        return sql.each_entry(raw, lambda key: f"NOT {is_among(key, denied)}" if denied else "TRUE", replaced)

    def _plain(self, mask: Mask, raw: str, column: Column) -> str:
        if mask.snippet:
            return f"CASE WHEN {raw} IS DISTINCT FROM NULL THEN {self.snippet_sql(mask.snippet, raw)} END"
        return mask_sql(mask, raw, column, self.dialect)

    def _typed(self, value: str, column: Column) -> str:
        """A composite type would cut a text that is too long for its field, and so spoil a hash or a document."""
        typed = f"CAST({value} AS {column.type})"
        if column.limit is None:
            return typed
        row = self.sql.new_name()
        short_enough = f"{self.sql.call('length', f'{row}.whole')} <= {column.limit}"
        return f"(SELECT {row}.whole FROM (SELECT {typed} OFFSET 0) AS {row}(whole) WHERE {short_enough})"


def _gives_values(mask: Mask, column: Column) -> bool:
    return mask.kind not in (MaskKind.NULLIFY, MaskKind.DENY) and fits(mask.kind, column)
